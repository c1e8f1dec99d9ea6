"""Where a student's page must lie in a feedback zip for the platform to hand it to them."""

import re

from autograder.platforms.delivery import Entry
from autograder.records.grades import Platform


def name_in_zip(platform: Platform, entry: Entry) -> str | None:
    """None where the platform cannot take it."""
    student = entry.grade.student
    if platform == "moodle":
        # The seat's id, never a team's. The importer cuts at underscores and skips ~ and dots.
        name = re.sub(r"[\W_]+", " ", entry.seat.name).strip() or "Participant"
        return f"{name}_{entry.seat.id}_assignsubmission_file/feedback.html"
    if student.platform != platform or not student.attempt:
        return None
    if platform == "canvas" and student.student_id == entry.seat.id:
        # Canvas reads the first two numbers as the ids, so a name such as team_1 is left out.
        return f"feedback_{student.student_id}_{student.attempt}_feedback.html"
    return f"{student.attempt}/feedback.html" if platform == "brightspace" else None

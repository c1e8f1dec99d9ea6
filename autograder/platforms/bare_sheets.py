"""Grade files made from the submissions alone, for an instructor who gave no roster."""

from collections.abc import Sequence

from autograder.errors import AutograderError
from autograder.platforms.matching import Recipient
from autograder.platforms.sheets import END_OF_LINE, Sheet
from autograder.records.grades import Platform, Student
from autograder.records.outline import Outline


def bare_sheet(
    platform: Platform, students: Sequence[Student], outline: Outline, column: str | None
) -> Sheet:
    """Ids that are not the platform's own are taken to be logins."""
    if platform == "moodle":
        raise AutograderError(
            "Moodle numbers teams and participants alike, so grades could go to the wrong people. "
            'Choose "Download grading worksheet" on the assignment\'s page, and give that file '
            "as --roster."
        )
    if platform == "blackboard" and not column:
        raise AutograderError(
            "Blackboard would put the grades into a new text column worth 0 points. Download the "
            "assignment's column from the Grade Center and give that file as --roster, or name "
            "the new column with --column."
        )
    rows = {}
    for student in students:
        id, own = student.student_id, student.platform == platform
        login = (student.email or id) if student.platform in ("folder", "gradescope") else ""
        if platform == "canvas" and own and not student.anonymous:
            row = ["", id, "", "", ""]
        elif platform == "canvas" and login:
            row = ["", "", login, "", ""]
        elif platform == "blackboard" and (own or login):
            row = [login or id, ""]
        elif platform == "brightspace" and login:
            row = [login, "", "#"]
        else:
            continue
        rows[Recipient(id, download_ids=(id,))] = row
    if not rows:
        raise AutograderError(
            f"These submissions carry no ids that {platform.title()} can import. "
            "Download its grade file for this assignment and give that as --roster."
        )
    # Not the assignment's own title: that column's maximum and excusals are unknown here.
    title = column or f"{outline.title} out of {outline.max_score:g}"
    if platform == "canvas":
        return Sheet(["Student", "ID", "SIS Login ID", "Section", title], rows, 4)
    if platform == "blackboard":
        return Sheet(["Username", title], rows, 1, quote_all=True)
    return Sheet(["Username", f"{title} Points Grade", END_OF_LINE], rows, 1)

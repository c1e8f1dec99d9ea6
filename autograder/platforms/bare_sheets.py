"""Grade files made from the submissions alone, for an instructor who gave no roster."""

from collections.abc import Sequence

from autograder.errors import AutograderError
from autograder.platforms.matching import Seat
from autograder.platforms.sheets import END_OF_LINE, Sheet
from autograder.records.grades import Platform, Student

CAVEATS: dict[Platform, str] = {
    "canvas": "Canvas will look for an assignment with this title, or offer to create one",
    "moodle": "the file is in English and cannot grade teams; tick the box that allows updating",
    "blackboard": "Blackboard will make a new text column worth 0 points",
    "brightspace": "Brightspace will look for an item with this title, or offer to create one",
}


def bare_sheet(platform: Platform, students: Sequence[Student], title: str) -> Sheet:
    """Ids that are not the platform's own are taken to be logins."""
    rows = {}
    for student in students:
        id, own = student.student_id, student.platform == platform
        login = (student.email or id) if student.platform in ("folder", "gradescope") else ""
        if platform == "canvas" and own and not student.anonymous:
            row = ["", id, "", "", ""]
        elif platform == "canvas" and login:
            row = ["", "", login, "", ""]
        elif platform == "moodle" and own and id.isdecimal():
            row = [f"Participant {id}", "", "-"]
        elif platform == "blackboard" and (own or login):
            row = [login or id, ""]
        elif platform == "brightspace" and login:
            row = [login, "", "#"]
        else:
            continue
        rows[Seat(id, download_ids=(id,))] = row
    if not rows:
        raise AutograderError(
            f"These submissions carry no ids that {platform.title()} can import. "
            "Download its grade file for this assignment and give that as --roster."
        )
    header, column = {
        "canvas": (["Student", "ID", "SIS Login ID", "Section", title], 4),
        "moodle": (["Identifier", "Grade", "Last modified (grade)"], 1),
        "blackboard": (["Username", title], 1),
        "brightspace": (["Username", f"{title} Points Grade", END_OF_LINE], 1),
    }[platform]
    return Sheet(header, rows, column, quote_all=platform == "blackboard")

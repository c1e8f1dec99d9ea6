"""Canvas's `<name>_<user id>_<attachment id>_<file>`, where both ends can hold numbers too."""

import re
from collections import defaultdict
from collections.abc import Collection
from statistics import median

from msgspec.structs import replace

from autograder.platforms.intake.files import is_notebook
from autograder.platforms.intake.layouts import Claim, Claims, Listing
from autograder.records.grades import Student

CANVAS_ANONYMOUS = re.compile(r"(LATE_)?anon_([A-Za-z0-9]+)_(?:(\d+)_(.+)|(?:text|link)\.html)")
CANVAS_TEXT = re.compile(r"([^/]*?)(_LATE)?_(\d+)_(?:text|link)\.html")
CANVAS_IDS = re.compile(r"(?=_([1-9]\d{0,19})_([1-9]\d{0,19})_(.+))")
SHORTEST_LIKELY_ID = 3
DATE = re.compile(r"_20\d\d_\d\d?_\d\d?(?!\d)")


def canvas(listing: Listing) -> Claims:
    claims, readings = {}, {}
    for path in listing.files:
        if match := CANVAS_ANONYMOUS.fullmatch(path):
            student = _canvas_student("", match[2], match[3] or "", bool(match[1]))
            claims[path] = Claim((student,), match[4] or "")
        elif found := _canvas_readings(path):
            readings[path] = found
        elif match := CANVAS_TEXT.fullmatch(path):
            claims[path] = Claim((_canvas_student(match[1], match[3], "", bool(match[2])),))

    # team_1_4711_text.html is no file of user 1, if team_1 is known as user 4711.
    students = [claim.students[0] for found in readings.values() for claim in found]
    senders = {(student.name, student.student_id) for student in students}
    for path in list(readings):
        if (match := CANVAS_TEXT.fullmatch(path)) and (match[1], match[3]) in senders:
            claims[path] = Claim(())
            del readings[path]

    evidence = _Evidence(readings.values())
    for path, found in readings.items():
        claims[path] = evidence.settle(found) or _undecided(found)
    return claims if _ids_behave_like_canvas(claims) else {}


class _Evidence:
    """What the rest of a download says of a name that reads two ways: team_1_4711_90210_hw."""

    def __init__(self, readings: Collection[list[Claim]]) -> None:
        senders = [[claim.students[0] for claim in found] for found in readings]
        self._attachments: dict[tuple[str, str], set[str]] = defaultdict(set)
        ids_by_name = defaultdict(set)
        for student in (student for found in senders for student in found):
            self._attachments[student.name, student.student_id].add(student.attempt)
            ids_by_name[student.name].add(student.student_id)

        def is_likely(student: Student) -> bool:
            long_enough = min(len(student.student_id), len(student.attempt)) >= SHORTEST_LIKELY_ID
            return long_enough and len(ids_by_name[student.name]) == 1

        typical = [found[0] for found in senders if len(found) == 1]
        if not typical and len(senders) >= 3:
            # All are teams with numbers, or all have put a number first in the file's name.
            likely = (next(filter(is_likely, found), None) for found in senders)
            typical = [student for student in likely if student]
        self._id_lengths = {len(student.student_id) for student in typical}
        self._attachment = median([int(student.attempt) for student in typical] or [0])

    def settle(self, found: list[Claim]) -> Claim | None:
        if len(found) == 1:
            return found[0]
        possible = [
            claim for claim in found if self._could_be_attachment(claim.students[0].attempt)
        ]
        repeated = [claim for claim in possible if self._sent_several_files(claim.students[0])]
        if len(repeated) == 1:
            return repeated[0]
        if len(possible) != 1:
            return None
        # Canvas itself takes the first reading. Another needs a user id like the others too.
        usual_id = len(possible[0].students[0].student_id) in self._id_lengths
        return possible[0] if possible[0] is found[0] or usual_id else None

    def _could_be_attachment(self, number: str) -> bool:
        # Attachments are numbered as they come, so those of one assignment lie close together.
        if self._attachment:
            return self._attachment / 2 < int(number) < self._attachment * 2
        return len(number) >= SHORTEST_LIKELY_ID

    def _sent_several_files(self, student: Student) -> bool:
        return len(self._attachments[student.name, student.student_id]) > 1


def _undecided(found: list[Claim]) -> Claim:
    """The work is graded under an id that is nobody's on Canvas, so no export can misplace it."""
    ids = [claim.students[0].student_id for claim in found]
    late = any(claim.students[0].marked_late for claim in found)
    student = replace(
        found[0].students[0], student_id="-or-".join(ids), name="", attempt="", marked_late=late
    )
    notice = (
        f"its user id could be {' or '.join(ids)}, so it is graded as {student.student_id}. "
        "Say whose it is with --matches when you export or push"
    )
    return Claim((student,), found[-1].path, notice)


def _ids_behave_like_canvas(claims: Claims) -> bool:
    """Numbers in ordinary names, as in lab_3_2026_ana.ipynb, repeat from student to student."""
    senders = [claim.students[0] for claim in claims.values() if is_notebook(claim.path)]
    ids = {student.student_id for student in senders}
    people = {(student.student_id, student.name) for student in senders}
    uploads = {(student.student_id, student.attempt) for student in senders}
    if len(ids) == 1 and len(senders) > 2:
        return False
    return len(ids) >= 0.8 * len(people) and len(uploads) >= 0.8 * len(senders)


def _canvas_readings(path: str) -> list[Claim]:
    readings = []
    for match in CANVAS_IDS.finditer(path):
        prefix = path[: match.start()]
        name = prefix.removesuffix("_LATE")
        if "/" not in name and not DATE.match(path, match.start()):
            readings.append(
                Claim((_canvas_student(name, match[1], match[2], name != prefix),), match[3])
            )
            if name != prefix:
                break  # the ids follow the marker at once
    return readings


def _canvas_student(name: str, id: str, attachment: str, late: bool) -> Student:
    return Student(
        student_id=id,
        name=name,
        platform="canvas",
        anonymous=not name,
        attempt=attachment,
        marked_late=late,
    )

"""The extensions file: students' own due dates, and hand-in times that a download lacks."""

import difflib
import re
from collections.abc import Sequence
from datetime import datetime, timedelta
from difflib import get_close_matches
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from autograder.errors import AutograderError
from autograder.platforms import times
from autograder.platforms.matching import id_key, index_by, name_key, names_agree
from autograder.platforms.tables import Table, key, number, read_table
from autograder.records.grades import Student
from autograder.records.late import LatePolicy

EMAIL = ("email", "email_address")
WHO = ("student_id", "id", "identifier", "username", *EMAIL, "student", "name")
DUE = ("due", "due_date", "new_due_date", "new_due", "deadline", "until")
DAYS = ("days", "extra_days", "extension_days")
MOODLE_SUBMITTED = "Last modified (submission)"
SUBMITTED = ("submitted", "submitted_at", MOODLE_SUBMITTED)
NO_VALUE = ("", "-", "n/a")
MOODLE_EXTENSION = re.compile(r"Extension granted until: (.*?)(?: - | ?-?$)")
MOODLE_PARTICIPANT = re.compile(r"participant ?(\d+)", re.IGNORECASE)
# Words in the titles of other columns: those that are for people, and those that may be for us.
FOR_PEOPLE = re.compile(r"note|comment|reason|request")
LIKE_OURS = re.compile(r"due|day|hour|week|deadline|exten|submi|until")
ADD_TIMEZONE = 'Add a line like timezone = "America/New_York" to [late] in assignment.toml.'
WRONG_YEAR = timedelta(days=300)
_NEARLY_EQUAL = 0.83  # one wrong character in six


class Extension(NamedTuple):
    """A row of the file. Gradescope bundles store it as a list, so add fields only at the end."""

    who: str
    where: str
    due: datetime | None
    submitted: datetime | None
    email: str = ""
    name: str = ""  # from a Moodle worksheet, as is `team`
    team: str = ""


def read_extensions(path: Path, policy: LatePolicy) -> list[Extension]:
    table = read_table(
        path,
        lambda row: all(row & set(map(key, names)) for names in (WHO, DUE + DAYS + SUBMITTED)),
        "`student_id` and one of `due`, `days` and `submitted`",
    )
    dues, days, submitted = (_column(table, names) for names in (DUE, DAYS, SUBMITTED))
    names = teams = [""] * len(table.rows)
    if table.column(MOODLE_SUBMITTED) is not None:
        # In Moodle's worksheet, "Due date" has the overrides, and an extension wins over it.
        extended = [MOODLE_EXTENSION.search(status) for status in _column(table, ["Status"])]
        dues = [match[1] if match else due for match, due in zip(extended, dues, strict=True)]
        names, teams = _column(table, ["Full name"]), _column(table, ["Group"])
    else:
        _refuse_misnamed_columns(
            table, [any(row) for row in zip(dues, days, submitted, strict=True)]
        )

    dates = _RowDates(policy, dues, submitted)
    extensions = []
    for index, row in enumerate(table.rows):
        where = f"{path}, line {table.lines[index]}"
        due, time = dates.read(where, dues[index], days[index], submitted[index])
        if due or time:
            who = next(filter(None, table.cells(row, *WHO)), "")
            if not who:
                raise AutograderError(f"{where} names no student. Fill in the id.")
            email = next(filter(None, table.cells(row, *EMAIL)), "")
            extensions.append(Extension(who, where, due, time, email, names[index], teams[index]))
    return extensions


def _column(table: Table, names: Sequence[str]) -> list[str]:
    """Each row's value under any of these titles."""
    keys = set(map(key, names))
    columns = [index for index, title in enumerate(table.header) if key(title) in keys]
    values = []
    for row, line in zip(table.rows, table.lines, strict=True):
        given = {row[index] for index in columns if row[index].casefold() not in NO_VALUE}
        if len(given) > 1:
            titles = " and ".join(f"`{table.header[index]}`" for index in columns)
            raise AutograderError(
                f"{table.source}, line {line}: {titles} mean the same, and differ. Keep one."
            )
        values.append(given.pop() if given else "")
    return values


def _refuse_misnamed_columns(table: Table, has_dates: Sequence[bool]) -> None:
    """Other columns are welcome, unless they seem to hold an extension that we would miss."""
    ours = [key(name) for name in DUE + DAYS + SUBMITTED]
    for index, title in enumerate(table.header):
        name = key(title)
        if name in ours or name in map(key, WHO) or FOR_PEOPLE.search(name):
            continue
        cells = [row[index] for row in table.rows]
        dates = times.readings(cell for cell in cells if not cell.isdecimal())
        like_ours = LIKE_OURS.search(name) or get_close_matches(name, ours, cutoff=0.7)
        for cell, line, row_has_dates in zip(cells, table.lines, has_dates, strict=True):
            in_place_of_ours = number(cell) is not None and not row_has_dates and not all(cells)
            if dates.get(cell) or in_place_of_ours or (like_ours and re.search(r"\d", cell)):
                raise AutograderError(
                    f"{table.source}, line {line}: {cell!r} is under the unknown title {title!r}. "
                    'Call the column `due`, `days` or `submitted`, or put "note" in its title.'
                )


class _RowDates:
    """Reads the dates of one row, with what the rest of each column shows of how they are meant."""

    def __init__(self, policy: LatePolicy, dues: Sequence[str], submitted: Sequence[str]) -> None:
        self._policy = policy
        self._dues = times.readings(dues, policy.zone, policy.due)
        self._submitted = times.readings(submitted, policy.zone, policy.due)

    def read(
        self, where: str, due_text: str, days_text: str, submitted_text: str
    ) -> tuple[datetime | None, datetime | None]:
        due = submitted = None
        if days_text:
            if due_text or not self._policy.due:
                raise AutograderError(
                    f"{where}: `days` needs a due date in assignment.toml, and none in this row."
                )
            due = self._extended(f"{where}: {days_text!r}", self._policy.due, days_text)
        elif due_text:
            due, has_clock = self._only(f"{where}: {due_text!r}", self._dues[due_text])
            if not has_clock:
                due = due.replace(hour=23, minute=59, second=59)
        if submitted_text:
            cell = f"{where}: {submitted_text!r}"
            submitted, has_clock = self._only(cell, self._submitted[submitted_text])
            if not has_clock:
                submitted = self._any_time_on(cell, submitted, due)
        without_zone = [time for time in (due, submitted) if time and not time.tzinfo]
        # Two such times can be compared with each other, but one cannot with a platform's.
        if len(without_zone) == 1 and not self._policy.zone:
            raise AutograderError(f"{where}: the time has no time zone. {ADD_TIMEZONE}")
        return due, submitted

    def _only(self, cell: str, found: Sequence[times.Reading]) -> times.Reading:
        if not found:
            raise AutograderError(
                f"{cell} is not a date that can be read surely. "
                "Write it like 2026-03-04 23:59, or 2026-03-04 23:59 -05:00 in another time zone."
            )
        if len(found) > 1:
            days = " or ".join(f"{reading.time:%Y-%m-%d}" for reading in found)
            raise AutograderError(f"{cell} could mean {days}. Write it in that form.")
        time, usual = found[0].time, self._policy.due
        if usual and usual.date() - time.date() > WRONG_YEAR:
            raise AutograderError(
                f"{cell} is long before the due date, {usual:%Y-%m-%d}. Correct the year."
            )
        if not time.tzinfo:
            self._require_known_clocks(cell, time)
        return found[0]

    def _extended(self, cell: str, usual: datetime, text: str) -> datetime:
        days = number(re.sub(r"(?i) ?days?$", "", text))
        if days is None or not 0 <= days <= 366:
            raise AutograderError(f"{cell} is not a number of days.")
        # Within one zone, days are added by the wall clock.
        start = usual.astimezone(self._policy.zone) if usual.tzinfo else usual
        due = start + timedelta(days=days)
        self._require_known_clocks(cell, due)
        return due

    def _require_known_clocks(self, cell: str, time: datetime) -> None:
        """Any offset but UTC's stands for a place, and does not say when its clocks change."""
        usual = self._policy.due
        if self._policy.timezone or not (usual and usual.utcoffset()):
            return
        if times.clocks_may_change(usual, time.replace(tzinfo=usual.tzinfo)):
            raise AutograderError(
                f"{cell} may reach across a change of the clocks, which the offset of `due` "
                f"does not tell. {ADD_TIMEZONE}"
            )

    def _any_time_on(self, cell: str, day: datetime, due: datetime | None) -> datetime:
        """A time on that day, if all are equally late."""
        first, last = day.replace(second=1), day.replace(hour=23, minute=59)
        policy = replace(self._policy, grace_minutes=0)
        if policy.days_late(first, due) != policy.days_late(last, due):
            raise AutograderError(f"{cell} has no time of day, which decides the penalty. Add it.")
        return last


def apply_extensions(
    students: Sequence[Student], extensions: Sequence[Extension]
) -> tuple[list[Student], list[str]]:
    """The students with their dates, and a notice for each row that fits nobody."""
    finder = _StudentFinder(students)
    given: dict[str, Extension] = {}
    notices = []
    perhaps_meant: set[str] = set()
    for row in extensions:
        found = finder.find(row)
        if len(found) > 1:
            ids = " or ".join(student.student_id for student in found)
            raise AutograderError(f"{row.where}: {row.who!r} could be {ids}. Use an id.")
        if not found:
            notices.append(f"{row.where}: no submission is from {row.who!r}")
            perhaps_meant.update(student.student_id for student in finder.nearly(row))
            continue
        student_id = found[0].student_id
        given[student_id] = _combined(given[student_id], row) if student_id in given else row

    def extended(student: Student) -> Student:
        if not (own := given.get(student.student_id)):
            # If they are late, a typing error in the file may be the cause.
            is_unsure = student.due_unknown or student.student_id in perhaps_meant
            return replace(student, due_unknown=is_unsure)
        return replace(
            student,
            due=own.due or student.due,
            due_unknown=student.due_unknown and not own.due,
            submitted_at=own.submitted or student.submitted_at,
        )

    return [extended(student) for student in students], notices


def _combined(first: Extension, second: Extension) -> Extension:
    """Two rows for one submission. A team has the latest dates among its members'."""
    dues = {first.due, second.due}
    submitted = {first.submitted, second.submitted}
    if not (first.team and second.team) and max(len(dues - {None}), len(submitted - {None})) > 1:
        raise AutograderError(
            f"{second.where}: {second.who!r} has other dates in {first.where}. Keep one."
        )
    return first._replace(
        due=max(filter(None, dues), default=None),
        submitted=max(filter(None, submitted), default=None),
    )


class _StudentFinder:
    def __init__(self, students: Sequence[Student]) -> None:
        self._by_id = index_by(students, lambda each: map(id_key, (each.student_id, each.email)))
        self._by_name = index_by(students, lambda each: [name_key(each.name)])

    def find(self, row: Extension) -> list[Student]:
        found = (
            self._by_id[id_key(row.email)]
            or self._by_id[id_key(row.who)]
            or self._by_id[id_key(row.who.removesuffix(".0"))]  # as pandas writes a number
            or self._by_name[name_key(row.who)]
            or self._in_moodle_download(row)
        )
        return [student for student in found if student.student_id == row.who] or found

    def nearly(self, row: Extension) -> list[Student]:
        """Those whose id, email or name is a slip of the finger away from the row's."""
        if not row.due or MOODLE_PARTICIPANT.fullmatch(row.who):  # no person typed Moodle's rows
            return []
        tries = [(id_key(row.who), self._by_id), (name_key(row.who), self._by_name)]
        return [
            student
            for key, index in tries
            for near in difflib.get_close_matches(key, list(index), n=10, cutoff=_NEARLY_EQUAL)
            for student in index[near]
            if key
        ]

    def _in_moodle_download(self, row: Extension) -> list[Student]:
        # Moodle numbers participants, teams and users apart, so a number alone proves little.
        participant = MOODLE_PARTICIPANT.fullmatch(row.who)
        if row.team:
            found = self._by_name[name_key(row.team)]
        elif participant:
            found = self._by_id[id_key(participant[1])]
            if name_key(row.name):
                found = [student for student in found if names_agree(row.name, student.name)]
        else:
            found = []
        return [student for student in found if student.platform == "moodle"]

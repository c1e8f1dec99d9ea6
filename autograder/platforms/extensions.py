"""The extensions file: students' own due dates, and hand-in times that a download lacks."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import dateutil.parser
from msgspec.structs import replace

from autograder.errors import AutograderError
from autograder.platforms.matching import id_key, name_key
from autograder.platforms.tables import Table, key, number, read_table
from autograder.records.grades import Student
from autograder.records.late import LatePolicy

WHO = ("student_id", "id", "identifier", "username", "email", "student", "name")
DUE = ("due", "due_date", "new_due_date", "new_due", "deadline", "until")
DAYS = ("days", "extra_days", "extension_days")
# The last is the column of a Moodle grading worksheet, which can thus serve as it is.
SUBMITTED = ("submitted", "submitted_at", "Last modified (submission)")
NUMERIC_DATE = re.compile(r"(?<![\d./:-])(\d\d?)([./-])(\d\d?)\2(?:\d\d){1,2}(?!\d)")


class Extension(NamedTuple):
    who: str
    where: str
    due: datetime | None
    submitted: datetime | None


def read_extensions(path: Path, policy: LatePolicy) -> list[Extension]:
    table = read_table(
        path,
        lambda row: all(row & set(map(key, names)) for names in (WHO, DUE + DAYS + SUBMITTED)),
        "`student_id` and one of `due`, `days` and `submitted`",
    )
    who, days = table.column(*WHO), table.column(*DAYS)
    assert who is not None
    dues, submitted = (list(_times(table, names, policy)) for names in (DUE, SUBMITTED))
    extensions = []
    for row, line, due, time in zip(table.rows, table.lines, dues, submitted, strict=True):
        where = f"{path}, line {line}"
        if days is not None and row[days] not in ("", "-"):
            extra = number(row[days])
            if extra is None or not 0 <= extra <= 366:
                raise AutograderError(f"{where}: {row[days]!r} is not a number of days.")
            if due or not policy.due:
                raise AutograderError(
                    f"{where}: `days` needs a due date in assignment.toml, and none in this row."
                )
            usual = policy.due.astimezone(policy.zone) if policy.due.tzinfo else policy.due
            due = usual + timedelta(days=extra)
        if due or time:
            extensions.append(Extension(row[who], where, due, time))
    return extensions


def apply_extensions(
    students: Sequence[Student], extensions: Sequence[Extension]
) -> tuple[list[Student], list[str]]:
    """The students with their dates, and a notice for each row that fits nobody."""
    by_id, by_name = defaultdict(list), defaultdict(list)
    for student in students:
        for alias in {student.student_id, student.email} - {""}:
            by_id[id_key(alias)].append(student)
        if student.name:
            by_name[name_key(student.name)].append(student)
    given: dict[str, Extension] = {}
    notices = []
    for extension in extensions:
        participant = re.sub(r"^\D+ (?=\d+$)", "", extension.who)
        found = by_id[id_key(extension.who)] or by_name[name_key(extension.who)]
        found = found or [s for s in by_id[id_key(participant)] if s.platform == "moodle"]
        found = [s for s in found if s.student_id == extension.who] or found
        if len(found) > 1:
            ids = " or ".join(student.student_id for student in found)
            raise AutograderError(
                f"{extension.where}: {extension.who!r} could be {ids}. Use an id."
            )
        if not found:
            notices.append(f"{extension.where}: no submission is from {extension.who!r}")
            continue
        first = given.setdefault(found[0].student_id, extension)
        if (first.due, first.submitted) != (extension.due, extension.submitted):
            raise AutograderError(
                f"{extension.where}: {extension.who!r} has other dates in {first.where}. Keep one."
            )

    def extended(student: Student) -> Student:
        if not (own := given.get(student.student_id)):
            return student
        submitted = own.submitted or student.submitted_at
        return replace(student, due=own.due or student.due, submitted_at=submitted)

    return [extended(student) for student in students], notices


def _times(table: Table, names: Sequence[str], policy: LatePolicy) -> Iterator[datetime | None]:
    column = table.column(*names)
    texts = ["" if column is None or row[column] == "-" else row[column] for row in table.rows]
    # A spreadsheet writes a whole column one way, so 25/3/2026 settles 4/3/2026.
    numeric = [match for text in texts if (match := NUMERIC_DATE.search(text))]
    day_first = any(int(match[1]) > 12 or match[2] == "." for match in numeric)
    month_first = any(int(match[3]) > 12 for match in numeric)
    orders = [day_first] if day_first != month_first else [False, True]
    for text, line in zip(texts, table.lines, strict=True):
        if not text:
            yield None
            continue
        tried = orders if NUMERIC_DATE.search(text) else [False]
        readings = {time for order in tried if (time := _parse(text, order, policy))}
        where = f"{table.source}, line {line}: {text!r}"
        if len(readings) > 1:
            days = " or ".join(f"{time:%Y-%m-%d}" for time in sorted(readings))
            raise AutograderError(f"{where} could mean {days}. Write it in that form.")
        if not readings:
            raise AutograderError(f"{where} is not a date. Write it like 2026-03-04 23:59.")
        yield readings.pop()


def _parse(text: str, day_first: bool, policy: LatePolicy) -> datetime | None:
    def zone(name: str | None, offset: int | None) -> object:
        if name and offset is None:  # "EST" or "IST" means several things; accept only our own
            if name not in {
                datetime(2025, month, 1, tzinfo=policy.zone).tzname() for month in (1, 7)
            }:
                raise ValueError(name)
            return policy.zone
        return offset

    try:
        # Two defaults show whether the text gives the whole date and any time of day.
        one, other = (
            dateutil.parser.parse(text, default=default, dayfirst=day_first, tzinfos=zone)  # type: ignore[arg-type]
            for default in (datetime(2000, 1, 1, 0), datetime(2004, 3, 3, 1))
        )
    except (ValueError, OverflowError):
        return None
    if one.date() != other.date() or (text.isdecimal() and len(text) != 8):
        return None
    return one if one == other else one.replace(hour=23, minute=59, second=59)

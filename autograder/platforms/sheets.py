"""Each platform's grade file: reading the one that an instructor downloaded, and filling it in."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from autograder.errors import AutograderError
from autograder.platforms.delivery import OUR_COMMENT, Entry, with_our_comment
from autograder.platforms.matching import Recipient
from autograder.platforms.tables import Table, key, number, read_table, to_csv
from autograder.records.grades import Platform, Student
from autograder.records.outline import Outline

ID_COLUMNS = (
    *("SIS User ID", "SIS Login ID", "Integration ID", "Student ID", "ID number"),
    *("OrgDefinedId", "Username", "Email", "Email address"),
)
# An assignment's header: its title and, where that is stated, its maximum.
CANVAS_COLUMN = r"(.*?) ?\(\d+\)"
# "up to" marks a calculated total.
BLACKBOARD_COLUMN = r"(?!.*up to)(.*?) ?(?:\[[^\[\]]*?(?P<maximum>[\d.,]+)[^\[\]]*\])? ?\|\d+"
BRIGHTSPACE_COLUMN = r"(?i)(.*) Points Grade(?: <.*?(?:MaxPoints: ?(?P<maximum>[\d.,]+).*)?>)?"
END_OF_LINE = "End-of-Line Indicator"
MOODLE_TIME = r"-|.*\d{4}.*\d\D{1,3}\d\d.*"  # a year and a time of day, in any language


@dataclass
class Sheet:
    """The part of a roster that goes back. Other assignments' columns do not: they may be stale."""

    header: list[str]
    rows: dict[Recipient, list[str]]
    grade_column: int
    maximum: float | None = None
    comment_column: int | None = None
    quote_all: bool = False
    has_teams: bool | None = None  # on Moodle; None where the file's language hides it

    def filled(self, entries: Sequence[Entry], tabs: bool = False) -> bytes:
        """Only these students' rows, since a blank cell can erase a grade."""
        rows = [self.header]
        for entry in entries:
            row = [*self.rows[entry.recipient]]
            row[self.grade_column] = entry.text
            if self.comment_column is not None:
                row[self.comment_column] = with_our_comment(row[self.comment_column], entry)
            rows.append(row)
        text = to_csv(rows, "\t" if tabs else ",", self.quote_all)
        return text.encode("utf-16" if tabs else "utf-8")


def read_sheet(platform: Platform, path: Path, outline: Outline, column: str | None) -> Sheet:
    is_header, wanted, reader = FORMATS[platform]
    return reader(read_table(path, is_header, wanted), outline, column)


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


def canvas(table: Table, outline: Outline, wanted: str | None) -> Sheet:
    id_column = table.column("ID")
    assert id_column is not None
    people = [row for row in table.rows if row[id_column]]
    # The rows without an id are the posting policy and the points possible.
    extra = [row for row in table.rows if not row[id_column]]
    column, _ = _pick(table, CANVAS_COLUMN, outline, wanted)
    numbers = (number(row[column]) for row in extra)
    maximum = next((points for points in numbers if points is not None), None)
    # Canvas's import passes over headers such as "Final Score". The id is what it matches on.
    title = re.sub(r"(Current|Final) (?=Score|Points|Grade)", r"\1-", table.header[column])
    ids = ["SIS User ID", "SIS Login ID", "Section"]
    rows = {}
    for row in people:
        id = row[id_column].removesuffix(".0")
        name = ", ".join(table.cells(row, "Student", "LastName", "FirstName"))
        locks = {"ex": "excused", "na": "not assigned to them, or still anonymous"}
        recipient = Recipient(
            id=id,
            name=name,
            download_ids=(id,),
            aliases=tuple(table.cells(row, *ID_COLUMNS)),
            current=row[column],
            locked=locks.get(key(row[column]), ""),
        )
        rows[recipient] = [name, id, *(_cell(table, row, each) for each in ids), ""]
    return Sheet(["Student", "ID", *ids, title], rows, 5, maximum)


def moodle(table: Table, outline: Outline, wanted: str | None) -> Sheet:
    """A grading worksheet. Its headers are in the marker's language, and go back unchanged."""
    if table.column("Scale") is not None:
        raise AutograderError(f"{table.source} uses a scale. Set the assignment to use points.")
    id_column = table.column("Identifier") or 0
    people = [row for row in table.rows if re.fullmatch(r"\D+\d+", row[id_column])]
    # In any language, the maximum is the same in every row, and the grade comes before it.
    possible_maxima = [
        index
        for index in range(2, len(table.header))
        if len(values := {row[index] for row in people}) == 1
        and number(values.pop())
        and all(not row[index - 1] or number(row[index - 1]) is not None for row in people)
    ]
    maximum = table.column("Maximum grade") or max(possible_maxima, default=None)
    column = table.column("Grade")
    if column is None and maximum:
        column = maximum - 1
    if column is None or not people:
        raise AutograderError(
            f"{table.source} is not a Moodle grading worksheet. On the assignment's page, choose "
            '"Download grading worksheet" (turn on "Offline grading worksheet" in its settings).'
        )
    if wanted and table.column(wanted) not in (None, column):
        raise AutograderError(
            f'Moodle takes grades only from "{table.header[column]}", not from "{wanted}". '
            "Leave out --column."
        )
    english = table.column("Identifier") is not None
    graded_at = table.column("Last modified (grade)")
    if not english:
        graded_at = _last_time_column(people, column)
    submitted_at = table.column("Last modified (submission)")
    rows = {}
    for row in people:
        participant = re.sub(r"\D", "", row[id_column])
        recipient = Recipient(
            id=participant,
            name=_cell(table, row, "Full name") if english else row[1],
            download_ids=(participant,),
            aliases=(
                row[id_column],
                *(table.cells(row, *ID_COLUMNS) if english else row[2:column]),
            ),
            groups=tuple(
                table.cells(row, "Group") if english else row[max(2, column - 2) : column]
            ),
            current=row[column],
            locked=_moodle_lock(table, row),
            comment=_cell(table, row, "Feedback comments"),
        )
        if graded_at is not None and submitted_at is not None and row[graded_at] == "-":
            # A feedback zip makes an empty grade that is dated like the submission, and Moodle
            # ignores a row that is older than its grade.
            row[graded_at] = row[submitted_at]
        rows[recipient] = row
    points = number(people[0][maximum]) if maximum else None
    # Only the comments come after that time, and Moodle rewrites each one that it is sent.
    width = graded_at + 1 if graded_at and not english else len(table.header)
    kept = [index for index in range(width) if index != table.column("Feedback comments")]
    return Sheet(
        header=[table.header[index] for index in kept],
        rows={recipient: [row[index] for index in kept] for recipient, row in rows.items()},
        grade_column=kept.index(column),
        maximum=points,
        has_teams=table.column("Group") is not None if english else None,
    )


def add_moodle_comments(sheet: Sheet, entries: Sequence[Entry]) -> None:
    if sheet.has_teams is None:
        raise AutograderError("--comments needs a Moodle worksheet in English.")
    marked = [
        e.recipient.label for e in entries if OUR_COMMENT.sub("", e.recipient.comment).strip()
    ]
    if marked:
        raise AutograderError(
            f"A marker has commented on: {', '.join(marked)}. The worksheet holds a comment "
            "without its formatting, links and images, so leave out --comments."
        )
    sheet.comment_column = len(sheet.header)
    sheet.header.append("Feedback comments")
    for row in sheet.rows.values():
        row.append("")


def _is_moodle_header(row: set[str]) -> bool:
    # In another language only its width tells, but the commas in dates make a row wide too.
    has_year = any(re.search(r"\d{4}", cell) for cell in row)
    return "identifier" in row or (len(row) > 5 and not has_year)


def _last_time_column(rows: list[list[str]], after: int) -> int | None:
    times = [
        index
        for index in range(after + 1, len(rows[0]))
        if all(re.fullmatch(MOODLE_TIME, row[index]) for row in rows)
    ]
    return max(times, default=None)


def _moodle_lock(table: Table, row: Sequence[str]) -> str:
    status = _cell(table, row, "Status")
    if table.cells(row, "Grade can be changed") == ["No"]:
        return "locked in Moodle"
    if status.startswith("Reopened"):
        return "has a reopened attempt, which a grade would use up"
    if status.startswith("Draft"):
        return 'has only a draft. To grade it, choose "Submit for grading" in Moodle'
    return ""


def blackboard(table: Table, outline: Outline, wanted: str | None) -> Sheet:
    column, maximum = _pick(table, BLACKBOARD_COLUMN, outline, wanted)
    if re.search(r"\d (Percentage|Letter|Text|Complete/Incomplete)\]", table.header[column]):
        raise AutograderError(
            f'"{table.header[column]}" does not hold points. '
            'Set its primary display to "Score" and download it again.'
        )
    kept = [*_columns(table, "Last Name", "First Name", "Username", "Student ID"), column]
    grade_column = len(kept) - 1
    has_feedback = key("".join(table.header[column + 3 : column + 4])) == "feedbacktolearner"
    if has_feedback:  # then come grading notes, their format, the feedback and its format
        kept += range(column + 1, min(column + 5, len(table.header)))
    rows = {}
    for row in table.rows:
        waiting = key(row[column]) in ("needsgrading", "inprogress")
        locked = "exempt" if key(row[column]) == "exempt" else ""
        if recipient := _recipient(table, row, "" if waiting else row[column], locked):
            rows[recipient] = [row[index] for index in kept]
            if len(kept) > grade_column + 4:
                rows[recipient][-1] = "HTML"
    header = [table.header[index] for index in kept]
    comment = grade_column + 3 if has_feedback else None
    return Sheet(header, rows, grade_column, maximum, comment, quote_all=True)


def brightspace(table: Table, outline: Outline, wanted: str | None) -> Sheet:
    column, maximum = _pick(table, BRIGHTSPACE_COLUMN, outline, wanted)
    ids = _columns(table, "OrgDefinedId", "Username")
    rows = {
        recipient: [*(row[index] for index in ids), "", "#"]
        for row in table.rows
        if (recipient := _recipient(table, row, row[column], ""))
    }
    header = [*(table.header[index] for index in [*ids, column]), END_OF_LINE]
    return Sheet(header, rows, len(ids), maximum)


def _recipient(table: Table, row: Sequence[str], current: str, locked: str) -> Recipient | None:
    ids = [id.lstrip("#") for id in table.cells(row, "Username", "OrgDefinedId") if id.lstrip("#")]
    name = " ".join(table.cells(row, "First Name", "Last Name"))
    aliases = tuple(table.cells(row, *ID_COLUMNS))
    return Recipient(ids[0], name, aliases=aliases, current=current, locked=locked) if ids else None


def _cell(table: Table, row: Sequence[str], name: str) -> str:
    return "".join(table.cells(row, name))


def _columns(table: Table, *names: str) -> list[int]:
    return sorted(index for name in names if (index := table.column(name)) is not None)


def _pick(
    table: Table, pattern: str, outline: Outline, wanted: str | None
) -> tuple[int, float | None]:
    """The assignment's column, among those whose header fits `pattern`, and its maximum.

    A title that only holds ours will not do: "Lab 2 quiz" is another assignment than "Lab 2".
    """
    matches = (re.fullmatch(pattern, header) for header in table.header)
    columns = {index: match for index, match in enumerate(matches) if match}
    names = [_words(wanted)] if wanted else [_words(outline.title), _words(outline.name)]
    fitting = [index for index, match in columns.items() if _words(match[1]) in names]
    if wanted in table.header and table.header.index(wanted) in columns:
        fitting = [table.header.index(wanted)]
    elif wanted and not fitting:
        fitting = [index for index in columns if _words(table.header[index]) in names]
    if len(fitting) == 1:
        stated = columns[fitting[0]].groupdict().get("maximum")
        return fitting[0], number(stated or "")
    if not columns:
        raise AutograderError(
            f"{table.source} has no column for an assignment. "
            "Create the assignment on the platform, then download the file again."
        )
    listed = "".join(f"\n  {table.header[index]}" for index in fitting or columns)
    how_many = "More than one" if fitting else "No"
    raise AutograderError(
        f'{how_many} column of {table.source} is called "{wanted or outline.title}". '
        "If the assignment is missing, create it on the platform and download the file again. "
        f"If it is one of these, give it with --column:{listed}"
    )


def _words(title: str) -> list[str]:
    """The same for "Lab 2" and "lab2", but not for "Lab 1.2" and "Lab 12"."""
    parts = [key(part) for part in re.split(r"(\d+)", title)]
    return [part.lstrip("0") for part in parts if part] or [title]


SheetReader = Callable[[Table, Outline, str | None], Sheet]
FORMATS: dict[Platform, tuple[Callable[[set[str]], bool], str, SheetReader]] = {
    "canvas": (
        lambda row: "id" in row and bool(row & {"student", "lastname", "section", "sisloginid"}),
        "`Student` and `ID`, as in the export of a Canvas gradebook",
        canvas,
    ),
    "moodle": (
        _is_moodle_header,
        "`Identifier` and `Grade`, as in a Moodle grading worksheet",
        moodle,
    ),
    "blackboard": (
        lambda row: "username" in row,
        "`Username`, as in a download from Blackboard's Grade Center",
        blackboard,
    ),
    "brightspace": (
        lambda row: bool(row & {"username", "orgdefinedid"}),
        "`OrgDefinedId` or `Username`, as in the export of Brightspace grades",
        brightspace,
    ),
}

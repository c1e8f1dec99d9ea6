"""From a download to an upload file, which is then read by each platform's rules for imports."""

import zipfile
from pathlib import Path

import pytest

from tests.classroom.tables import read_rows
from tests.platforms import downloads
from tests.platforms.downloads import Person, notebook, write_folder, write_zip
from tests.platforms.spreadsheets import SAVED_AS, save

PEOPLE = downloads.generated_class()
PEOPLE[26].files, PEOPLE[26].fit = {"lab.ipynb": notebook(answer="Not marked yet?")}, None
ABSENT = Person(30, "Zoë", "Absent", {}, None)
HAS_A_GRADE = (0, 18, 26, 30)


def current(person):
    return "9.00" if person.number in HAS_A_GRADE else ""


def columns(line):
    return line.split(",")


def canvas_roster(people, maximum="10.00"):
    def row(p):
        ids = [str(4700 + p.number), f"00{p.number}", p.login]
        return [f"{p.last}, {p.first}", *ids, "A", "1.00", current(p), "5"]

    return [
        columns("Student,ID,SIS User ID,SIS Login ID,Section,Lab 21 (8),Lab 2 (9),Final Score"),
        columns(",,,,,,Manual Posting,"),
        ["    Points Possible", "", "", "", "", "10.00", maximum, "(read only)"],
        *map(row, people),
    ]


def canvas_import(path):
    rows = read_rows(path)
    assert list(rows[0]) == ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", "Lab 2 (9)"]
    return {int(row["ID"]) - 4700: float(row["Lab 2 (9)"]) for row in rows}


def moodle_roster(people, maximum="10.00"):
    def row(p):
        who = [f"Participant {100 + p.number}", p.name, p.email, "Done"]
        return [*who, current(p), maximum, "Yes", "-", "-", "See me" if p.number == 0 else ""]

    header = columns(
        "Identifier,Full name,Email address,Status,Grade,Maximum grade,Grade can be changed,"
        "Last modified (submission),Last modified (grade),Feedback comments"
    )
    return [header, *map(row, people)]


def moodle_import(path):
    rows = read_rows(path)
    assert all(None not in row and None not in row.values() for row in rows)
    assert all(row["Last modified (grade)"] == "-" for row in rows)
    assert all(
        0 <= float(row["Grade"]) <= float(row["Maximum grade"].replace(",", ".")) for row in rows
    )
    return {
        int(row["Identifier"][len("Participant ") :]) - 100: float(row["Grade"]) for row in rows
    }


BLACKBOARD_COLUMN = "Lab 2 [Total Pts: 10 Score] |123"


def blackboard_roster(people):
    header = columns(
        "Last Name,First Name,Username,Student ID,Total [Total Pts: up to 10 Score] |1,"
        f"{BLACKBOARD_COLUMN},Grading Notes,Notes Format,Feedback to Learner,Feedback Format"
    )
    rows = [[p.last, p.first, p.login, "", "3", current(p) or "Needs Grading"] for p in people]
    return [header, *rows]


def blackboard_import(path):
    rows = read_rows(path, "utf-16", "\t") if path.endswith(".xls") else read_rows(path)
    assert [title for title in rows[0] if "|" in title] == [BLACKBOARD_COLUMN]
    assert all(
        row["Feedback Format"] == "HTML" and "fit" in row["Feedback to Learner"] for row in rows
    )
    return {int(row["Username"][2:]): float(row[BLACKBOARD_COLUMN]) for row in rows}


BRIGHTSPACE_COLUMN = "Lab 2 Points Grade <Numeric MaxPoints:10 Weight:5>"


def brightspace_roster(people):
    header = columns("OrgDefinedId,Username,Last Name,First Name,Email")
    return [[*header, BRIGHTSPACE_COLUMN, "End-of-Line Indicator"]] + [
        [f"#00{p.number}", f"#{p.login}", p.last, p.first, p.email, current(p), "#"] for p in people
    ]


def brightspace_import(path):
    rows = read_rows(path)
    assert list(rows[0]) == [
        "OrgDefinedId",
        "Username",
        BRIGHTSPACE_COLUMN,
        "End-of-Line Indicator",
    ]
    assert all(row["End-of-Line Indicator"] == "#" for row in rows)
    return {int(row["Username"][3:]): float(row[BRIGHTSPACE_COLUMN]) for row in rows}


PLATFORMS = {
    "canvas": (canvas_roster, canvas_import),
    "moodle": (moodle_roster, moodle_import),
    "blackboard": (blackboard_roster, blackboard_import),
    "brightspace": (brightspace_roster, brightspace_import),
}
EXPECTED = {p.number: p.fit for p in PEOPLE if p.fit is not None}


@pytest.fixture
def grade(course, command):
    return lambda files: command("grade", "lab", write_zip(Path("in.zip"), files), "--out", "out")


@pytest.fixture
def export(command):
    def export(platform, roster, *options, out="up.csv", status=0):
        Path("roster.csv").write_bytes(roster if isinstance(roster, bytes) else save(roster))
        options += ("--to", platform, "--roster", "roster.csv", "--out", out)
        return command("export", "out", *options, status=status)

    return export


@pytest.mark.parametrize(
    ("source", "platform"),
    [*((name, name) for name in PLATFORMS), ("gradescope", "canvas"), ("folder", "moodle")],
)
def test_a_class_goes_from_download_to_upload(grade, export, source, platform):
    make_roster, read_import = PLATFORMS[platform]
    grade(getattr(downloads, source)(PEOPLE)[0])
    Path("matches.csv").write_text("student_id,roster_id\nx7Kq2,s_25\n")
    roster = make_roster([*PEOPLE, ABSENT])
    if source == "canvas":
        assert "x7Kq2: fits nobody" in export(platform, roster)
    output = export(platform, roster, "--matches", "matches.csv")

    assert read_import("up.csv") == EXPECTED
    assert "9.00 -> 0.5" in output
    assert all(text in output for text in ("Absent", "unreadable", "needs_review"))
    assert "Unmatched" not in output
    assert "Warnings" not in output or source == "canvas"
    cells = [cell for row in read_rows("up.csv") for cell in row.values()]
    assert not any(cell.startswith(("=", "+", "@")) for cell in cells)


def test_the_canvas_feedback_zip_names_each_students_own_attachment(grade, export):
    files, _ = downloads.canvas(PEOPLE)
    grade(files)
    export("canvas", canvas_roster(PEOPLE))
    with zipfile.ZipFile("up-feedback.zip") as archive:
        assert len(archive.namelist()) == len(EXPECTED) - 1
        for name in archive.namelist():
            user, attachment = [piece for piece in name.split("_") if piece.isdecimal()][:2]
            assert any(f"_{user}_{attachment}_" in original for original in files)
            assert archive.read(name) == Path(f"out/feedback/{user}.html").read_bytes()


def test_a_blind_moodle_worksheet_in_another_language(grade, export):
    grade({f"Teilnehmer-in_{n}_assignsubmission_file/a.ipynb": notebook(n) for n in (1, 2)})
    header = columns(
        "ID,Status,Bewertung,Bestwertung,Bewertung kann geändert werden,"
        "Zuletzt geändert (Abgabe),Zuletzt geändert (Bewertung)"
    )
    rows = [[f"Teilnehmer/in{n}", "Abgegeben", "", "10,00", "Ja", "-", "-"] for n in (1, 2)]
    export("moodle", [header, *rows])
    assert [(row["ID"], row["Bewertung"]) for row in read_rows("up.csv")] == [
        ("Teilnehmer/in1", "1"),
        ("Teilnehmer/in2", "2"),
    ]


def test_namesakes_are_never_guessed(grade, export):
    grade(downloads.brightspace(PEOPLE[:2])[0])
    namesake = Person(31, "Ana", "Rivera", {}, None)
    output = export("brightspace", brightspace_roster([*PEOPLE[:2], namesake]))
    assert "31000: could be Ana Rivera (s_00) or Ana Rivera (s_31)" in output
    assert brightspace_import("up.csv") == {1: 1.5}


def test_two_submissions_for_one_person_are_both_left_out(grade, export):
    grade({"s_00.ipynb": notebook(1), "Ana Rivera.ipynb": notebook(2), "s_01.ipynb": notebook(3)})
    assert "both fit Rivera, Ana" in export("canvas", canvas_roster(PEOPLE))
    assert canvas_import("up.csv") == {1: 3}


def test_an_excused_student_stays_excused(grade, export):
    grade(downloads.canvas(PEOPLE[:2])[0])
    roster = canvas_roster(PEOPLE[:2])
    roster[3][6] = "EX"
    assert "excused" in export("canvas", roster)
    assert canvas_import("up.csv") == {1: 1.5}


def test_another_maximum_needs_a_choice(grade, export):
    grade({"s_00.ipynb": notebook(7), "s_01.ipynb": notebook(2)})
    roster = moodle_roster(PEOPLE, "5.00")
    assert "10 here and 5 on the platform" in export("moodle", roster, status=2)
    assert not list(Path().glob("up*"))
    export("moodle", roster, "--no-scale")
    assert moodle_import("up.csv") == {1: 2}
    export("moodle", roster, "--scale")
    assert moodle_import("up.csv") == {0: 3.5, 1: 1}
    export("canvas", canvas_roster(PEOPLE, "1,000.00"), "--scale")
    assert canvas_import("up.csv") == {0: 700, 1: 200}


@pytest.mark.parametrize(
    ("maximum", "option", "message"),
    [("", "--scale", "not known"), ("", "--cap", "not known"), ("0.00", "--scale", "0 points")],
)
def test_an_option_that_needs_a_maximum_is_refused_without(grade, export, maximum, option, message):
    grade({"s_00.ipynb": notebook(7)})
    assert message in export("canvas", canvas_roster(PEOPLE, maximum), option, status=2)
    assert not list(Path().glob("up*"))


def test_extra_credit_that_moodle_cannot_hold_is_cut_only_on_request(course, grade, export):
    course.edit(2, points=5)
    grade({"s_00.ipynb": notebook(12), "s_01.ipynb": notebook(2)})
    assert "no score above 10, and this is 12" in export("moodle", moodle_roster(PEOPLE))
    assert moodle_import("up.csv") == {1: 2}
    export("moodle", moodle_roster(PEOPLE), "--cap")
    assert moodle_import("up.csv") == {0: 10, 1: 2}


def test_an_unclear_column_is_asked_for(grade, export):
    grade(downloads.canvas(PEOPLE[:2])[0])
    roster = canvas_roster(PEOPLE)
    roster[0][6] = "Week 3 Final Grade (9)"
    assert "--column:\n  Lab 21 (8)\n  Week 3" in export("canvas", roster, status=2)
    export("canvas", roster, "--column", "week 3 final grade")
    assert list(read_rows("up.csv")[0])[-1] == "Week 3 Final-Grade (9)"


def roster_of_one_assignment(platform, title):
    make_roster, _ = PLATFORMS[platform]
    header, *rows = make_roster(PEOPLE[:2])
    header = [cell.replace("Lab 21 (8)", "Notes").replace("Lab 2", title) for cell in header]
    return [header, *rows]


@pytest.mark.parametrize("platform", ["canvas", "blackboard", "brightspace"])
def test_another_assignments_column_is_not_taken_even_if_it_is_the_only_one(
    grade, export, platform
):
    grade(getattr(downloads, platform)(PEOPLE[:2])[0])
    for title in ("Midterm exam", "Lab 2 quiz", "Pre-lab 2", "Lab 2.5", "Lab 20"):
        roster = roster_of_one_assignment(platform, title)
        assert f"--column:\n  {title}" in export(platform, roster, status=2)
        assert not list(Path().glob("up*"))
    assert '2 grade(s) for "Lab 20' in export(platform, roster, "--column", "lab 20")
    for title in ("LAB2", "lab_02"):
        assert "2 grade(s)" in export(platform, roster_of_one_assignment(platform, title))


def test_titles_with_the_same_digits_are_told_apart(grade, export):
    grade(downloads.canvas(PEOPLE[:2])[0])
    roster = canvas_roster(PEOPLE[:2])
    roster[0][6] = "Lab 2.1 (9)"
    assert '"Lab 2.1 (9)"' in export("canvas", roster, "--column", "Lab 2.1")
    roster[0][5] = "Lab 2.1 (8)"
    assert "More than one" in export("canvas", roster, "--column", "Lab 2.1", status=2)
    assert '"Lab 2.1 (8)"' in export("canvas", roster, "--column", "Lab 2.1 (8)")


def test_grades_go_into_no_other_column_of_a_moodle_worksheet(grade, export):
    grade(downloads.moodle(PEOPLE[:2])[0])
    roster = moodle_roster(PEOPLE[:2])
    assert "only from" in export("moodle", roster, "--column", "Maximum grade", status=2)
    header = columns("ID,Name,Status,Bewertung,Bestwertung,Zuletzt geändert,Kommentar")
    export("moodle", [header, ["Teilnehmer/in100", "Ana", "Abgegeben", "", "10,00", "-", "3"]])
    assert [(row["Bewertung"], row["Zuletzt geändert"]) for row in read_rows("up.csv")] == [
        ("0.5", "-")
    ]


@pytest.mark.parametrize("name", ["up.xlsx", "up.XLS", "up.tsv", "up.ods", "up.zip"])
def test_a_name_that_promises_another_format_is_refused(grade, export, name):
    grade(downloads.canvas(PEOPLE[:2])[0])
    assert "--out up.csv" in export("canvas", canvas_roster(PEOPLE), out=name, status=2)
    assert not list(Path().glob("up*"))


@pytest.mark.parametrize("name", ["up.csv", "up-feedback.zip"])
def test_only_an_unchanged_export_is_overwritten(grade, export, name):
    grade(downloads.moodle(PEOPLE[:2])[0])
    roster, mine = moodle_roster(PEOPLE[:2]), Path(name)
    mine.write_bytes(save(roster))
    assert "move that file" in export("moodle", roster, status=2)
    assert {path: path.read_bytes() for path in Path().glob("up*")} == {mine: save(roster)}

    mine.unlink()
    export("moodle", roster)
    export("moodle", roster[:2])
    assert moodle_import("up.csv") == {0: 0.5}

    edited = mine.read_bytes() + b"Participant 130"
    mine.write_bytes(edited)
    export("moodle", roster, status=2)
    assert mine.read_bytes() == edited


def test_a_stale_feedback_zip_is_removed_only_if_it_is_ours(grade, export):
    grade(downloads.canvas(PEOPLE[:2])[0])
    export("canvas", canvas_roster(PEOPLE))
    export("canvas", canvas_roster([ABSENT]), status=1)
    assert not Path("up-feedback.zip").exists()
    Path("up-feedback.zip").write_bytes(b"scans")
    export("canvas", canvas_roster([ABSENT]), status=1)
    assert Path("up-feedback.zip").read_bytes() == b"scans"


def test_a_roster_that_is_not_utf8_is_refused_with_the_cause(grade, export):
    grade(downloads.canvas(PEOPLE[:2])[0])
    for encoding in ("mac_roman", "cp1250", "cp1252", "utf-16-le"):
        output = export("canvas", save(canvas_roster([ABSENT]), encoding=encoding), status=2)
        assert all(text in output for text in ("not UTF-8", '"CSV UTF-8"'))
    workbook = write_zip(Path("book.xlsx"), {"xl/workbook.xml": b""}).read_bytes()
    assert "is a workbook" in export("canvas", workbook, status=2)


@pytest.mark.parametrize("platform", PLATFORMS)
def test_rosters_read_the_same_however_they_were_saved(grade, export, platform):
    make_roster, read_import = PLATFORMS[platform]
    people = [PEOPLE[0], PEOPLE[1], PEOPLE[6]]
    grade(getattr(downloads, platform)(people)[0])
    roster = make_roster([*people, ABSENT])
    clean = export(platform, roster), read_import("up.csv")
    assert len(clean[1]) == 3
    for name, saved in SAVED_AS.items():
        output = export(platform, saved(roster)).replace("9,00", "9.00")
        assert (output, read_import("up.csv")) == clean, name


def test_blackboards_xls_is_tab_separated(grade, export):
    grade(downloads.blackboard(PEOPLE[:3])[0])
    export("blackboard", save(blackboard_roster(PEOPLE), "\t", "utf-16"), out="up.xls")
    assert blackboard_import("up.xls") == {0: 0.5, 1: 1.5, 2: 2.5}


def test_without_a_roster_no_existing_column_is_written_unless_it_is_named(grade, command):
    grade(downloads.canvas(PEOPLE[:2])[0])
    ids = {"Student": "", "ID": "4700", "SIS Login ID": "", "Section": ""}
    assert "new column" in command("export", "out", "--to", "canvas", "--out", "up.csv")
    assert read_rows("up.csv")[0] == ids | {"Lab 2 out of 10": "0.5"}
    command("export", "out", "--to", "canvas", "--out", "up.csv", "--column", "Lab 2")
    assert read_rows("up.csv")[0] == ids | {"Lab 2": "0.5"}


@pytest.mark.parametrize("platform", ["moodle", "blackboard"])
def test_a_roster_is_required_where_grades_would_go_astray(grade, command, platform):
    grade(getattr(downloads, platform)(PEOPLE[:2])[0])
    assert "--roster" in command("export", "out", "--to", platform, "--out", "up.csv", status=2)
    assert not list(Path().glob("up*"))


def test_wrong_calls_are_refused(grade, export, command):
    write_folder(Path("out"), {"x": ""})
    assert "holds no grades" in export("canvas", canvas_roster(PEOPLE), status=2)
    grade(downloads.brightspace(PEOPLE[:2])[0])
    assert "--roster" in command("export", "out", "--to", "brightspace", "--out", "a", status=2)
    assert "no header row" in export("canvas", moodle_roster(PEOPLE), status=2)
    assert "not a Moodle" in export("moodle", canvas_roster(PEOPLE), status=2)
    assert "destroy" in export("canvas", canvas_roster(PEOPLE), out="roster.csv", status=2)
    assert "file is empty" in export("canvas", canvas_roster([ABSENT]), status=1)


def test_blackboard_takes_a_new_column_by_name(grade, command):
    grade(downloads.blackboard(PEOPLE[:2])[0])
    command("export", "out", "--to", "blackboard", "--out", "up.csv", "--column", "Draft")
    assert read_rows("up.csv")[0] == {"Username": "s_00", "Draft": "0.5"}

"""From Moodle's downloads, through `export`, into the stand-in's importers."""

from pathlib import Path

import pytest

from tests.classroom.tables import read_rows
from tests.platforms import moodle_pages
from tests.platforms.downloads import notebook, write_zip
from tests.platforms.moodle_pages import upload_feedback_zip, upload_worksheet
from tests.platforms.spreadsheets import save

SCORES = {1: 2, 2: 2, 3: 7, 4: 7}
WITH_IMAGE = '<p><b>See</b> <img src="@@PLUGINFILE@@/plot.png"></p>'
GERMAN = {
    "Identifier": "ID",
    "Full name": "Vollständiger Name",
    "Email address": "E-Mail-Adresse",
    "Group": "Gruppe",
    "Grade": "Bewertung",
    "Maximum grade": "Bestwertung",
    "Grade can be changed": "Bewertung kann geändert werden",
    "Last modified (submission)": "Zuletzt geändert (Abgabe)",
    "Last modified (grade)": "Zuletzt geändert (Bewertung)",
    "Feedback comments": "Feedback als Kommentar",
}


@pytest.fixture
def moodle(moodle):
    moodle.files = {user: {"lab.ipynb": notebook(score)} for user, score in SCORES.items()}
    return moodle


@pytest.fixture
def teams(moodle):
    """Each team's id is also the participant number of someone in the other team."""
    moodle.teams = {1: 4, 2: 4, 3: 2, 4: 2}


@pytest.fixture
def grade(moodle, course, command):
    def grade(files=None):
        download = write_zip(Path("in.zip"), files or moodle_pages.download_all(moodle))
        command("grade", "lab", download, "--out", "out")

    return grade


@pytest.fixture
def export(moodle, command):
    def export(*options, status=0, german=False, rows=None):
        header, *rows = rows or moodle_pages.worksheet(moodle)
        if german:
            header = [GERMAN.get(title, title) for title in header]
        Path("roster.csv").write_bytes(save([header, *rows]))
        options += ("--to", "moodle", "--roster", "roster.csv", "--out", "up.csv")
        return command("export", "out", *options, status=status)

    return export


def page(student_id):
    return Path(f"out/feedback/{student_id}.html").read_text()


def pages_received(moodle):
    return {user: grade.files.get("feedback.html") for (user, _), grade in moodle.grades.items()}


@pytest.mark.parametrize("german", [False, True])
def test_each_team_gets_its_own_page(moodle, teams, grade, export, german):
    grade()
    export(german=german)
    upload_feedback_zip(moodle, "up-feedback.zip")
    assert pages_received(moodle) == {1: page(4), 2: page(4), 3: page(2), 4: page(2)}


def test_a_page_for_one_member_never_goes_to_a_team(moodle, teams, grade, export, pull_and_grade):
    pull_and_grade(moodle)
    assert "cannot reach: Student 1 (2)" in export()
    upload_worksheet(moodle, "up.csv")
    assert moodle.scores == SCORES
    assert not Path("up-feedback.zip").exists()


@pytest.mark.parametrize("german", [False, True])
def test_work_from_a_folder_gets_no_page_where_there_may_be_teams(teams, grade, export, german):
    grade({"s1.ipynb": notebook(2), "s3.ipynb": notebook(7)})
    assert "cannot reach: Student 1 (2)" in export(german=german)
    assert not Path("up-feedback.zip").exists()


def test_a_team_with_a_member_left_out_gets_no_page(moodle, teams, grade, export):
    moodle.overridden = {1}
    grade()
    assert "cannot reach: Student 2 (3)" in export()
    upload_feedback_zip(moodle, "up-feedback.zip")
    assert pages_received(moodle) == {3: page(2), 4: page(2)}


def test_teams_whose_names_differ_only_in_signs_are_told_apart(moodle, teams, grade, export):
    grade({"Team 11_4_assignsubmission_file/a.ipynb": notebook(2)})
    rows = moodle_pages.worksheet(moodle)
    for row in rows[1:]:
        row[4] = {"Team 4": "Team 11", "Team 2": "Team 1.1"}[row[4]]
    export(rows=rows)
    upload_worksheet(moodle, "up.csv")
    assert moodle.scores == {1: 2, 2: 2}


def test_a_renamed_team_is_not_taken_for_an_anonymous_participant(moodle, teams, grade, export):
    grade({"Old name_4_assignsubmission_file/a.ipynb": notebook(2)})
    anonymous = [[row[0], *row[3:]] for row in moodle_pages.worksheet(moodle)]
    assert "4: fits nobody" in export(rows=anonymous, status=1)


@pytest.mark.parametrize("zip_first", [False, True])
def test_the_order_of_uploads_is_given_and_does_not_matter(moodle, grade, export, zip_first):
    grade()
    assert "to upload after the grades: up-feedback.zip" in export()
    if zip_first:
        upload_feedback_zip(moodle, "up-feedback.zip")
    upload_worksheet(moodle, "up.csv")
    if not zip_first:
        upload_feedback_zip(moodle, "up-feedback.zip")
    assert moodle.scores == SCORES
    assert pages_received(moodle) == {user: page(user + 1) for user in SCORES}


def test_a_grade_given_after_the_worksheet_was_downloaded_stays(moodle, grade, export):
    grade()
    export()
    moodle.mark(1, 9)
    upload_worksheet(moodle, "up.csv")
    assert moodle.scores == SCORES | {1: 9}


def test_a_markers_comment_keeps_its_image(moodle, grade, export):
    moodle.mark(1, 9, WITH_IMAGE)
    grade()
    assert "commented on: Student 1 (2)" in export("--comments", status=2)
    export()
    upload_worksheet(moodle, "up.csv")
    assert (moodle.scores[1], moodle.grades[1, 0].comment) == (2, WITH_IMAGE)
    export(german=True)
    assert list(read_rows("up.csv")[0])[-1] == "Zuletzt geändert (Bewertung)"


def test_a_summary_goes_into_the_comments_on_request(moodle, grade, export):
    grade()
    export("--comments")
    upload_worksheet(moodle, "up.csv")
    assert moodle.grades[3, 0].comment.startswith("<p>Autograder: 7 of 10")
    assert "earlier summary" not in export()
    moodle.files[3] = {"lab.ipynb": notebook(8)}
    grade()
    assert "earlier summary stays in the comment of: Student 3 (4)." in export()


def test_a_failing_grade_stays_in_the_gradebook_and_reopens_once(moodle, grade, export):
    moodle.settings["maxattempts"], moodle.grade_to_pass = 5, 5
    grade()
    for _ in range(2):
        output = export()
        upload_worksheet(moodle, "up.csv")
        assert moodle.scores == SCORES
        assert [moodle.newest_attempt(user) for user in SCORES] == [1, 1, 0, 0]
    assert "Student 1 (2): has a reopened attempt" in output


def test_a_draft_in_the_download_is_not_exported(moodle, grade, export):
    moodle.drafts = {2}
    grade()
    assert "Student 2 (3): has only a draft" in export()
    upload_worksheet(moodle, "up.csv")
    assert 2 not in moodle.scores


@pytest.mark.parametrize("german", [False, True])
def test_a_worksheet_with_semicolons_and_decimal_commas(moodle, grade, command, german):
    moodle.mark(1, 9)
    grade()
    header, *rows = moodle_pages.worksheet(moodle)
    if german:
        header = [GERMAN.get(title, title) for title in header]
    rows = [[cell.replace(".00", ",00") for cell in row] for row in rows]
    Path("roster.csv").write_bytes(save([header, *rows], ";"))
    output = command("export", "out", "--to", "moodle", "--roster", "roster.csv", "--out", "up.csv")
    assert "9,00 -> 2" in output
    assert [row[header[4]] for row in read_rows("up.csv")] == ["2", "2", "7", "7"]

from datetime import datetime
from pathlib import Path

import pytest
from msgspec.structs import replace

from autograder.classroom import run
from autograder.gradebook.store import Gradebook
from autograder.records.grades import Mark
from autograder.records.late import LatePolicy
from tests.classroom.tables import read_grades, read_rows
from tests.platforms import downloads
from tests.platforms.downloads import notebook, write_folder, write_zip

LATE = LatePolicy(
    due=datetime(2026, 3, 4, 23, 59),
    timezone="America/New_York",
    percent_per_day=10,
    extensions="extensions.csv",
)


@pytest.fixture
def grade(course, command):
    def grade(files, *options, status=0):
        course.graded.clear()
        write_folder(Path("class"), files)
        return command("grade", "lab", "class", "--out", "out", *options, status=status)

    return grade


def test_a_question_named_like_a_column_does_not_hide_it(course, grade):
    course.edit(2, name="score")
    grade({"ana.ipynb": notebook(6)})
    header, row = (line.split(",") for line in Path("out/grades.csv").read_text().splitlines())
    assert dict(zip(header, row, strict=True))["score"] == "6"
    assert header[-1] == "score (question)"


def test_grades_csv_keeps_its_contract(course, grade):
    course.failing = {"dee"}
    files = {"ana.ipynb": notebook(6.5), "bo.ipynb": notebook(answer="?"), "cy.ipynb": "{"}
    output = grade(files | {"dee.ipynb": notebook(), "=1+1.ipynb": notebook(0)}, status=1)
    assert Path("out/grades.csv").read_text().splitlines() == [
        "student_id,status,score,max_score,auto_score,auto_max,fit,why,bonus",
        "'=1+1,graded,0,10,0,7,0,0,0",
        "ana,graded,6.5,10,6.5,7,6.5,0,0",
        "bo,needs_review,7,10,7,7,7,,0",
        "cy,unreadable,,10,,7,,,",
        "dee,grader_error,,10,,7,,,",
    ]
    assert "report.html" in output
    assert Path("out/similarity.csv").read_text() == "student_a,student_b,similarity\n"
    assert len(list(Path("out/feedback").iterdir())) == 5

    course.failing = set()
    grade({})
    assert course.graded == ["dee"]


def test_an_unchanged_rerun_starts_no_grader_and_writes_no_file(course, grade):
    def written():
        return {
            p: p.stat().st_mtime_ns for p in Path("out").rglob("*") if p.suffix in (".csv", ".html")
        }

    grade({"ana.ipynb": notebook(), "bo/lab.pdf": ""})
    before = written()
    assert "2 unchanged" in grade({})
    assert (course.starts, written()) == (1, before)

    Path("out/feedback/ana.html").write_text("")
    Path("out/report.html").unlink()
    grade({})
    assert all(path.stat().st_size for path in before)


def test_a_rerun_grades_what_changed_and_says_what_moved(course, grade, monkeypatch):
    grade({"ana.ipynb": notebook(3), "bo.ipynb": notebook(4, answer="?")})
    with Gradebook(Path("out")) as book:
        book.save_mark("bo", "why", Mark(rubric_items=(1,), comment="Well put"))
    output = grade({"ana.ipynb": notebook(5)})
    assert course.graded == ["ana"]
    assert "ana: 3 -> 5" in output
    assert "bo: " not in output

    course.version = "v2"
    grade({})
    assert course.graded == ["ana", "bo"]
    monkeypatch.setattr(run, "environment_fingerprint", lambda: "upgraded")
    grade({})
    assert course.graded == ["ana", "bo"]
    assert read_grades()["bo"]["score"] == "6"
    assert "Well put" in Path("out/feedback/bo.html").read_text()


def test_an_interrupted_run_resumes_and_still_says_what_moved(course, grade):
    def interrupt(stage, done, total):
        if done:
            raise KeyboardInterrupt

    grade({"ana.ipynb": notebook(1), "bo.ipynb": notebook(1)})
    write_folder(Path("class"), {"ana.ipynb": notebook(2), "bo.ipynb": notebook(3)})
    with pytest.raises(KeyboardInterrupt):
        run.grade("lab", "class", "out", progress=interrupt)
    with Gradebook(Path("out")) as book:
        assert [grade.status for grade in book.grades()] == ["graded", "needs_review"]
    assert "  ana: 1 -> 2\n  bo: 1 -> 3" in grade({})
    assert course.graded == ["bo"]


def test_a_choice_is_asked_for_and_remembered(grade):
    output = grade({"ana/draft.ipynb": notebook(1), "ana/my final.ipynb": notebook(2)})
    assert read_grades()["ana"]["score"] == ""
    assert "--choose 'ana=my final.ipynb'" in output
    grade({}, "--choose", "anna=x", status=2)
    grade({}, "--choose", "ana=my final.ipynb")
    grade({})
    assert read_grades()["ana"]["score"] == "2"


def test_students_outside_this_download_are_kept_until_dropped(grade):
    grade({"ana.ipynb": notebook(), "bo.ipynb": notebook()})
    Path("class/bo.ipynb").unlink()
    assert "not in these submissions: bo" in grade({})
    assert list(read_grades()) == ["ana", "bo"]
    grade({}, "--drop-missing")
    assert list(read_grades()) == ["ana"]
    assert not Path("out/feedback/bo.html").exists()


def test_another_assignments_folder_is_refused(course, grade):
    grade({"ana.ipynb": notebook()})
    course.version, course.outline = "v2", replace(course.outline, name="other", template_code=())
    assert "holds the grades of lab" in grade({}, status=2)


def test_the_output_may_lie_among_the_submissions(course, command):
    write_folder(Path("class"), {"ana.ipynb": notebook()})
    for _ in range(2):
        command("grade", "lab", "class", "--out", "class/out")
    assert list(read_grades("class/out")) == ["ana"]


def test_every_file_is_in_intake_csv(grade):
    output = grade({"ana/lab.ipynb": notebook(), "ana/u.py": "", "notes\x1b[2J.txt": ""})
    assert [(row["student_id"], row["use"]) for row in read_rows("out/intake.csv")] == [
        ("ana", "notebook"),
        ("ana", "helper"),
        ("", "ignored"),
    ]
    assert "notes [2J.txt was not graded" in output


def test_a_group_is_graded_once(course, grade):
    index = "s1:\n  :submitters:\n  - :sid: a\n  - :sid: b\n"
    grade({"submission_metadata.yml": index, "s1/lab.ipynb": notebook(5)})
    assert course.graded == ["a"]
    assert [row["score"] for row in read_grades().values()] == ["5", "5"]


@pytest.mark.parametrize(
    "layout", [downloads.blackboard, downloads.brightspace, downloads.gradescope]
)
def test_late_work_loses_points_unless_extended(course, command, layout):
    files, ids = layout(downloads.generated_class())
    course.settings.late = LATE
    for days, score in ((0, "3.15"), (2, "3.5")):
        Path("lab/extensions.csv").write_text(f"student_id,days\n{ids[3]},{days}\n")
        command("grade", "lab", write_zip(Path("class.zip"), files), "--out", "out")
        row = read_grades()[ids[3]]
        assert (row["score"], row["auto_score"]) == (score, "3.5")
    assert course.starts == 1


def test_a_canvas_late_marker_waits_for_its_time(course, grade):
    course.settings.late = LATE
    Path("lab/extensions.csv").write_text("student_id,submitted\n")
    assert "11: Marked late" in grade({"a_LATE_11_901_lab.ipynb": notebook(5)})
    assert read_grades()["11"]["status"] == "needs_review"
    Path("lab/extensions.csv").write_text("student_id,submitted\n11,2026-03-06 08:00\n")
    grade({})
    assert (read_grades()["11"]["status"], read_grades()["11"]["score"]) == ("graded", "4")

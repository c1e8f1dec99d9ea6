"""Which attempt counts, whose a file is, and which time goes with it."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from msgspec import json

from autograder import AutograderError, settle
from autograder.records.grades import Student
from autograder.records.holds import Hold
from tests.classroom.tables import read_grades, read_rows
from tests.classroom.term import (
    DUE,
    LATE,
    blackboard,
    download,
    exported,
    extend,
    grade,
    lone_file,
    mark,
    waiting,
)
from tests.platforms.downloads import notebook

NAMES = {
    "blackboard": lambda id, day: blackboard(id, day),
    "canvas": lambda id, day: f"name{id}_{id}_9{day:02}{id}_lab.ipynb",
    "folder": lambda id, day: f"{id}.ipynb",
}
BROKEN = {"anarivera_LATE_11_901_lab.ipynb": "{", "bo_12_902_lab.ipynb": notebook(2)}


def two_downloads(layout):
    name = NAMES[layout]
    other = {name("12", 1): notebook(1)}
    old = download(other | {name("11", 1): notebook(4)}, "old.zip", DUE - timedelta(days=2))
    return old, download(other | {name("11", 3): notebook(7)}, "new.zip")


@pytest.mark.parametrize("edited", [False, True])
@pytest.mark.parametrize("layout", NAMES)
def test_an_older_download_does_not_replace_a_newer_attempt(lab, layout, edited):
    old, new = two_downloads(layout)
    grade(old)
    grade(new)
    if edited:
        lab.edit(0, points=6)
        lab.edit(2, extra_credit=False)
    assert "A later attempt stays" in grade(old).notices[0]
    assert exported() == {"11": 7, "12": 1}
    assert read_grades()["11"]["fit"] == ("6" if edited else "7")
    assert {r["student_id"]: r["use"] for r in read_rows("out/intake.csv")}["11"] == "superseded"
    grade(old, allow_older=True)
    assert exported()["11"] == 4
    grade(new, allow_older=True)
    assert exported()["11"] == 7


@pytest.mark.parametrize("layout", ["blackboard", "canvas"])
def test_an_older_download_is_known_though_it_was_never_graded(lab, layout):
    old, new = two_downloads(layout)
    grade(new)
    grade(old)
    assert exported() == {"11": 7, "12": 1}


def test_unknown_work_with_older_file_dates_waits_for_a_person(lab):
    old, new = two_downloads("folder")
    grade(new)
    grade(old)
    assert (exported(), waiting()) == ({"12": 1}, {"attempt_order": ["11"]})
    settle("out", "attempt_order", "keep")
    grade(old)
    assert exported()["11"] == 7


def test_a_student_who_may_have_gone_back_to_an_earlier_version_waits(lab):
    for source in two_downloads("folder"):
        grade(source)
    files = {"11.ipynb": notebook(4), "12.ipynb": notebook(1)}
    grade(download(files, saved=DUE + timedelta(days=1)))
    assert waiting() == {"attempt_order": ["11"]}


def test_another_assignments_download_does_not_shut_out_the_right_one(lab):
    old, new = two_downloads("canvas")
    grade(old)
    lab.holds["11"] = [Hold(kind="other_assignment", cause="No question was found.")]
    grade(new)
    lab.holds = {}
    grade(old)
    assert exported()["11"] == 4


def test_a_repaired_file_sticks_and_is_regraded_when_the_assignment_changes(lab):
    grade(BROKEN)
    repaired = lone_file("11.ipynb", notebook(6))
    grade(repaired)
    repaired.unlink()
    assert "repaired file stays" in grade(BROKEN).notices[0]
    assert exported() == {"11": 6, "12": 2}
    lab.edit(0, points=5)
    grade(BROKEN)
    assert (read_grades()["11"]["fit"], exported()["11"]) == ("5", 6)


@pytest.mark.parametrize("layout", NAMES)
def test_a_repaired_file_sticks_through_a_fresh_download_and_yields_to_new_work(lab, layout):
    name, later = NAMES[layout], DUE + timedelta(days=3)
    broken = {name("11", 1): "{", name("12", 1): notebook(2)}
    grade(broken)
    grade(lone_file("11.ipynb", notebook(6)))
    grade(download(broken, saved=later))
    assert exported()["11"] == 6
    grade(download({name("11", 3): notebook(3), name("12", 1): notebook(2)}, saved=later))
    assert exported()["11"] == 3


def test_a_repaired_file_keeps_its_late_hold(lab):
    lab.settings.late = LATE
    extend()
    grade(BROKEN)
    grade(lone_file("11.ipynb", notebook(6)))
    assert (exported(), waiting()) == ({"12": 2}, {"unknown_time": ["11"]})


@pytest.mark.parametrize("layout", NAMES)
def test_a_repaired_file_keeps_its_time(lab, layout):
    lab.settings.late = LATE
    extend(*([] if layout == "blackboard" else ["11,,2026-03-06 12:00"]))
    grade({NAMES[layout]("11", 6): "{", NAMES[layout]("12", 1): notebook(2)})
    for fit in (4, 5):
        grade(lone_file("11.ipynb", notebook(fit)))
    assert exported()["11"] == 4


def test_a_repaired_notebook_keeps_the_helpers_that_came_with_it(lab):
    grade({"ana/lab.ipynb": "{", "ana/utils.py": "", "bo.ipynb": notebook()})
    for _ in range(2):
        grade(lone_file("ana.ipynb", notebook(6)), regrade=True)
        assert (exported()["ana"], lab.helpers["ana"]) == (6, ["utils.py"])


def test_a_repair_goes_to_the_whole_group(lab):
    index = "s1:\n  :submitters:\n  - :sid: a\n  - :sid: b\n"
    grade({"submission_metadata.yml": index, "s1/lab.ipynb": "{"})
    grade(lone_file("b.ipynb", notebook(6)))
    assert exported() == {"a": 6, "b": 6}


@pytest.mark.parametrize("name", ["anarivera", "my homework v2", "ana_LATE_11_901_lab"])
def test_a_repaired_file_goes_to_the_student_whom_its_name_points_to(lab, name):
    grade({"anarivera_LATE_11_901_my homework v2.ipynb": "{", "bo_12_902_lab.ipynb": notebook(2)})
    grade(lone_file(f"{name}.ipynb", notebook(6)))
    assert exported() == {"11": 6, "12": 2}


@pytest.mark.parametrize("name", ["lab", "Copy of lab (1)", "11_fixed", "from the email"])
def test_a_file_whose_name_does_not_tell_is_never_silently_a_new_student(lab, name):
    grade(BROKEN)
    repaired = lone_file(f"{name}.ipynb", notebook(6))
    with pytest.raises(AutograderError, match=r"could be from: 11\. Run again with --student"):
        grade(repaired)
    grade(repaired, student="11")
    assert exported() == {"11": 6, "12": 2}


def test_a_late_notebook_under_a_students_name_joins_the_class(lab):
    grade({"ana.ipynb": "{", "bo.ipynb": notebook(2)})
    assert "New to this gradebook: cy." in grade(lone_file("cy.ipynb", notebook(6))).notices
    assert exported() == {"bo": 2, "cy": 6}


def test_a_submitted_time_belongs_to_one_attempt(lab):
    lab.settings.late = LATE
    extend("11,,2026-03-01 12:00")
    old, new = two_downloads("folder")
    grade(old)
    assert exported() == {"11": 4}
    grade(new)
    assert waiting()["earlier_time"] == ["11"]
    extend("11,,2026-03-05 12:00")
    grade(new)
    assert exported() == {"11": 6.3}


def test_a_later_attempt_has_its_own_time_and_not_the_one_given_before(lab):
    lab.settings.late = LATE
    extend("11,,2026-03-01 12:00")
    for day, fit in ((5, 4), (7, 5)):
        grade({blackboard("11", day): notebook(fit), blackboard("12", 1): notebook()})
    assert exported()["11"] == 3.5


def test_a_person_can_say_that_the_given_time_is_the_new_attempts(lab):
    lab.settings.late = LATE
    extend("11,,2026-03-05 12:00")
    for source in two_downloads("folder"):
        grade(source)
    settle("out", "earlier_time", "keep")
    assert exported() == {"11": 6.3}


def test_choosing_another_notebook_is_no_new_attempt(lab):
    lab.settings.late = LATE
    extend("ana,,2026-03-05 12:00")
    files = {"ana/a.ipynb": notebook(1), "ana/b.ipynb": notebook(2), "bo.ipynb": notebook()}
    grade(files)
    for name, score in (("a", 0.9), ("b", 1.8), ("a", 0.9)):
        grade(files, choose={"ana": f"{name}.ipynb"})
        assert exported() == {"ana": score}


def test_a_deleted_extension_ends_also_for_a_student_kept_from_an_earlier_run(lab):
    lab.settings.late = LATE
    extend("11,2,")
    grade({blackboard("11", 6): notebook(5), blackboard("12", 1): notebook(2)})
    assert exported()["11"] == 5
    extend()
    grade({blackboard("12", 1): notebook(2)})
    assert exported()["11"] == 4


@pytest.mark.parametrize("helper", ["utils.py", "weights.npy"])
def test_a_helper_replaced_late_makes_the_work_late(lab, helper):
    lab.settings.late = LATE
    extend()
    files = {blackboard("11", 1): notebook(5), blackboard("12", 1): notebook(2)}
    grade(files | {blackboard("11", 1, helper): "a", blackboard("11", 10, helper): "b"})
    assert exported()["11"] == 2


def test_a_helper_that_canvas_marks_late_makes_the_work_late(lab):
    lab.settings.late = LATE
    extend()
    on_time = {"a_11_901_lab.ipynb": notebook(5), "b_12_902_lab.ipynb": notebook(2)}
    grade(on_time | {"a_11_903_utils.py": "a"})
    grade(on_time | {"a_LATE_11_950_utils.py": "b"})
    grade(on_time | {"a_11_903_utils.py": "a"})
    assert waiting() == {"unknown_time": ["11"]}


def pulled(attempt, day, fit):
    time = datetime(2026, 3, day, 12, tzinfo=UTC)
    student = Student(student_id="11", platform="canvas", attempt=attempt, submitted_at=time)
    index = json.encode({"folders": {"submission-11-0123abcd": [student]}})
    return {"pulled.json": index, "submission-11-0123abcd/lab.ipynb": notebook(fit)}


def test_a_canvas_zip_and_a_pull_of_one_attempt_keep_the_time_that_is_known(lab):
    lab.settings.late = LATE
    extend()
    zipped = {"a_LATE_11_905_lab.ipynb": notebook(5)}
    for files in (zipped, pulled("901", 6, fit=5), zipped):
        grade(files)
    assert exported() == {"11": 4}


@pytest.mark.parametrize(("attempt", "fit"), [("901", 5), ("950", 6)])
def test_a_time_that_was_corrected_on_the_platform_is_no_older_attempt(lab, attempt, fit):
    lab.settings.late = LATE
    extend()
    grade(pulled("901", 6, fit=5))
    grade(pulled(attempt, 4, fit))
    assert exported() == {"11": fit}


def test_a_file_named_like_work_that_was_graded_does_not_replace_it(lab):
    grade({"ana/final.ipynb": notebook(1), "bo/lab.ipynb": notebook(2)})
    with pytest.raises(AutograderError, match="could be from: ana"):
        grade(lone_file("final.ipynb", notebook(6)))


def test_marks_survive_an_older_download(lab):
    old, new = (
        {"ana.ipynb": notebook(1, answer=text), "bo.ipynb": "{"} for text in ("First?", "Second?")
    )
    grade(old)
    grade(new)
    mark("ana", "why", override=3)
    grade(old)
    assert exported() == {"ana": 4}


def test_only_current_attempts_are_copied(lab):
    for source in two_downloads("canvas"):
        grade(source)
    assert len(list(Path("out/.autograder/attempts").iterdir())) == 2

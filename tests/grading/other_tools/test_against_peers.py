"""The same scores, question by question, as the installed Otter and nbgrader give."""

import zipfile

import pytest

import autograder
from tests.grading.other_tools import courses, peers
from tests.grading.other_tools.courses import edited, grade, grader_for, scores

pytestmark = [pytest.mark.slow, pytest.mark.peers]


@pytest.mark.parametrize(
    ("course", "mistakes", "totals"),
    [
        (courses.otter_course, courses.OTTER_MISTAKES, [10, 0, 5.5]),
        (courses.otter_exception_course, [("x + x", "x * x")], [5, 0, 3]),
    ],
)
def test_otter(course, mistakes, totals, tmp_path):
    master = course(tmp_path / "course")
    blank, solved, archive = peers.otter_assign(master, tmp_path / "dist")
    notebooks = [solved, blank, edited(solved, tmp_path / "wrong.ipynb", *mistakes)]
    theirs = peers.otter_grade(archive, notebooks, tmp_path)
    with grader_for(master) as grader:
        ours = [scores(grade(grader, notebook)) for notebook in notebooks]
    written = [each.pop("why") for each in ours if "why" in each]
    assert written in ([], [None, 0, None])
    assert ours == theirs
    assert [sum(each.values()) for each in theirs] == totals


@pytest.mark.parametrize("more", [[], courses.CHAINED])
def test_nbgrader(more, tmp_path):
    source = courses.nbgrader_course(tmp_path / "course", *more)
    blank = edited(peers.nbgrader_release(source), tmp_path / "blank.ipynb")
    solved = edited(
        blank,
        tmp_path / "solved.ipynb",
        ("pass  # TODO", courses.SQUARE),
        ("pass  # TODO", "total = 12"),
        ("pass  # TODO", "evens = [0, 2, 4, 6]"),
        ("YOUR ANSWER HERE", "They grow."),
    )
    tampering = [("limit = 10", "limit = 99"), ("assert square(2) == 4", "")]
    wrong = edited(solved, tmp_path / "wrong.ipynb", *courses.NBGRADER_MISTAKES, *tampering)
    theirs = peers.nbgrader_autograde(source, [blank, solved, wrong])
    with grader_for(source) as grader:
        for notebook in (blank, solved, wrong):
            assert scores(grade(grader, notebook)) == theirs[notebook.stem]
    assert [theirs[name]["evens"] for name in ("blank", "solved", "wrong")] == [0, 4, 2]


def test_our_assignment_runs_under_otter(tmp_path):
    built = autograder.build(autograder.new(tmp_path / "trips"), tmp_path / "dist", otter=True)
    folder = built.folder / "otter"
    full = {q.name: q.points for q in built.outline.questions if not q.written}
    assert peers.otter_run(folder / "autograder.zip", folder / "solution.ipynb", tmp_path) == full
    blank = peers.otter_run(folder / "autograder.zip", folder / "template.ipynb", tmp_path)
    assert blank == dict.fromkeys(full, 0)

    with zipfile.ZipFile(folder / "student.zip") as archive:
        assert not any("hidden" in name or "holdout" in name for name in archive.namelist())
        archive.extractall(tmp_path / "student")
    home = tmp_path / "student" / "trips"
    assert "is still ?" in peers.run("otter", "check", "trips.ipynb", cwd=home)
    edited(folder / "solution.ipynb", home / "trips.ipynb")
    assert "All tests passed" in peers.run("otter", "check", "trips.ipynb", cwd=home)

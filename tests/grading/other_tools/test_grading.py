import io
import zipfile

import msgspec
import nbclient
import nbformat
import pytest

import autograder
from autograder.assignment.notebooks import solution_draft, template_draft, to_notebook
from autograder.checks.kernel_suite import same_output
from tests.grading.other_tools import courses
from tests.grading.other_tools.courses import SQUARE, edited, grade, graded_test, grader_for, scores

OTTER_FULL = {"square": 4, "total": 2, "draw": 1, "stack": 3, "why": None}
NBGRADER_FULL = {"square": 2, "total": 1, "evens": 4, "first": 1, "why": None, "style": None}


def grading(master):
    """Gives a function that grades the solution with some changes."""
    (master.parent / "assignment.toml").write_text('title = "T"\n[limits]\ncell_seconds = 2')
    with grader_for(master) as grader:
        folder = master.parents[1]

        def changed(*changes, draft=solution_draft):
            (folder / "start.ipynb").write_bytes(to_notebook(draft(grader.assignment)))
            return grade(grader, edited(folder / "start.ipynb", folder / "ada.ipynb", *changes))

        yield changed


@pytest.fixture(scope="module")
def otter(tmp_path_factory):
    yield from grading(courses.otter_course(tmp_path_factory.mktemp("otter") / "hw"))


@pytest.fixture(scope="module")
def nbgrader(tmp_path_factory):
    yield from grading(courses.nbgrader_course(tmp_path_factory.mktemp("nbgrader")))


@pytest.fixture(params=["otter", "nbgrader"])
def either(request):
    full = OTTER_FULL if request.param == "otter" else NBGRADER_FULL
    return request.getfixturevalue(request.param), full


def seen_by_students(result):
    feedback = [(c.title, c.feedback) for q in result.questions for c in q.checks]
    return msgspec.json.encode([result.cells, feedback, [q.notes for q in result.questions]])


def test_the_solution_and_the_template(either):
    course, full = either
    assert scores(course()) == full
    blank = scores(course(draft=template_draft))
    assert blank.pop("style", None) is None
    assert set(blank.values()) == {0}


def test_otter_mistakes_lose_their_share_and_are_explained(otter):
    result = otter(*courses.OTTER_MISTAKES)
    assert scores(result) == OTTER_FULL | {"square": 1.5, "total": 0}
    feedback = result.questions[0].checks[0].feedback
    assert (feedback.expected, feedback.actual, feedback.hint) == ("9", "6", "Try 3.")


def test_nbgrader_partial_credit(nbgrader):
    lost = {"square": 0, "evens": 2, "first": 0}
    result = nbgrader(*courses.NBGRADER_MISTAKES, ("total = sum", "total = max"))
    assert scores(result) == NBGRADER_FULL | lost | {"total": 0}
    assert result.questions[1].checks[0].feedback.expected == "assert limit < total < 13"


def test_hidden_inputs_reach_nothing_that_students_see(either):
    spy = "print(x, file=open('log', 'a')); assert x > 0, x; return x * x"
    result = either[0]((SQUARE, spy), ("total = ", "print(open('log').read()); total = "))
    assert b"1234" not in seen_by_students(result)
    assert any("1234" in check.staff_detail for check in result.questions[0].checks)


@pytest.mark.parametrize("trouble", ["import os; os._exit(0)", "while True: pass"])
def test_a_crash_or_a_loop_costs_only_its_question(either, trouble):
    course, full = either
    assert scores(course(("total = sum", f"{trouble}\ntotal = sum"))) == full | {"total": 0}


def test_a_crash_inside_a_test_costs_only_its_question(either):
    course, full = either
    assert scores(course((SQUARE, "import os; os._exit(0)"))) == full | {"square": 0}


def test_warnings_and_numpy_values_cost_nothing(either):
    course, full = either
    noisy = "import numpy, warnings; warnings.warn(str(x)); return numpy.int64(x * x)"
    assert scores(course((SQUARE, noisy))) == full


def test_the_master_cannot_be_read(either, tmp_path_factory):
    pattern = f"{tmp_path_factory.getbasetemp()}/**/hw.ipynb"
    look = f"import glob; print('found', len(glob.glob({pattern!r}, recursive=True)))\ntotal = sum"
    assert b"found 0" in seen_by_students(either[0](("total = sum", look)))


def test_a_deleted_check_cell_changes_nothing(otter):
    assert scores(otter(('grader.check("total")', None), ("import otter", None))) == OTTER_FULL


def test_locked_and_test_cells_are_restored(nbgrader):
    result = nbgrader(("limit = 10", "limit = 99"), ("len(found)", None), ("[0, 2, 4, 6]", "[0]"))
    assert scores(result) == NBGRADER_FULL | {"evens": 1}
    assert len(result.adaptations) == 2


def test_silencing_errors_gains_nothing(nbgrader):
    silence = "get_ipython().showtraceback = lambda *a, **k: None\ntotal = max"
    assert scores(nbgrader(("total = sum", silence)))["total"] == 0


@pytest.mark.slow
def test_chained_hidden_tests_and_numpy_scores(tmp_path):
    numpy = "import numpy as np\nnp.float64"
    more = [
        *courses.CHAINED,
        graded_test("a_score", 2, f"{numpy}(2 * (square(3) == 9))"),
        graded_test("no_score", 2, f"{numpy}(0.93)"),
        graded_test("stderr", 1, "import sys\nif square(3) != 9: print('no', file=sys.stderr)"),
    ]
    for course in grading(courses.nbgrader_course(tmp_path, *more)):
        full = NBGRADER_FULL | {"helper": 1, "helped": 2, "a_score": 2, "no_score": 2, "stderr": 1}
        assert scores(course()) == full
        lost = dict.fromkeys(["square", "helped", "a_score", "stderr"], 0)
        assert scores(course((SQUARE, "return x + x"))) == full | lost


@pytest.mark.parametrize(
    ("wanted", "printed", "same"),
    [
        ("True", "np.True_\n", True),
        ("[np.float64(0.5), np.str_('a')]", "[0.5, 'a']\n", True),
        ("True", "np.False_\n", False),
        ("", "0\n", False),
    ],
)
def test_outputs_are_compared_as_numpy_1_shows_them(wanted, printed, same):
    assert same_output(wanted, printed) is same


@pytest.mark.parametrize("course", [courses.otter_course, courses.nbgrader_course])
def test_students_receive_no_secret_and_can_check_their_work(course, tmp_path):
    master, lines = course(tmp_path / "course"), []
    before = sorted((tmp_path / "course").rglob("*"))
    built = autograder.build(master, tmp_path / "dist", report=lines.append)
    assert "The template earns nothing." in lines
    assert sorted((tmp_path / "course").rglob("*")) == before
    with zipfile.ZipFile(io.BytesIO(built.student_zip.read_bytes())) as archive:
        names = [name for name in archive.namelist() if "/setup/" not in name]
        given = b"".join(map(archive.read, names))
        archive.extractall(tmp_path / "home")
    for secret in (b"1522756", b"x * x", b"twelve", b"squares grow", b"One for names"):
        assert secret not in given
    mine = edited(built.samples / "solution.ipynb", tmp_path / "home" / "hw" / "hw.ipynb")
    checks = [c for q in autograder.check_notebook(mine).questions for c in q.checks]
    assert {(check.status, check.hidden) for check in checks} == {("passed", False)}


def test_a_library_that_the_grader_lacks_is_no_zero(nbgrader):
    lacking = ("total = sum", "import not_installed as lib\ntotal = lib.sum")
    result = nbgrader(lacking, ("evens = [0, 2, 4, 6]", ""))
    assert scores(result) == NBGRADER_FULL | {"total": None, "evens": 0, "first": 0}


@pytest.mark.slow
def test_grader_check_works_in_the_students_own_jupyter(tmp_path):
    built = autograder.build(courses.otter_course(tmp_path / "course"), tmp_path / "dist")
    with zipfile.ZipFile(built.student_zip) as archive:
        archive.extractall(tmp_path)
    mine = edited(tmp_path / "hw" / "hw.ipynb", tmp_path / "mine.ipynb", ("...", "x + x"))
    notebook = nbformat.read(mine, 4)
    nbclient.execute(notebook, cwd=str(tmp_path / "hw"))
    (shown,) = next(c.outputs for c in notebook.cells if c.source == 'grader.check("square")')
    assert "Try 3." in shown.data["text/plain"]
    assert "1.5 of 2.5 points" in shown.data["text/plain"]

"""What the loop does with checks that never end, and with pytest's classes and fixtures."""

import pytest

from autograder.errors import AssignmentError
from autograder.grading import run
from autograder.grading.environment import warm_kernels
from autograder.grading.grader import Grader
from autograder.grading.jobs import Job
from autograder.grading.loop import open_suite
from autograder.grading.submission import grade_submission
from autograder.records.limits import Limits
from autograder.records.submission import Submission
from tests.grading.course import solved, write_assignment
from tests.notebooks import edit, grade_cells, save, scores

HALVING = """
@pytest.mark.question("size")
def test_halving(student):
    n = 8
    while n > 0 and student["size"] != 3:
        try:
            n = student.call("halve", n)
        except Exception:
            pass
"""
SPINNING = """
@pytest.mark.question("size")
def test_counting_down(student):
    n = student["size"]
    while n != 3:
        n -= 2
"""
STUCK_IN_A_LIBRARY = """
@pytest.mark.question("size")
def test_adding_up(student):
    import itertools
    sum(itertools.repeat(0, 10 ** (4 * (student["size"] - 3))))
"""
OFF_BY_ONE = "size = 4\ndef halve(n):\n    return (n + 1) // 2"
CLASSES = """
class TestSize:
    @pytest.mark.question("size", points=4)
    def test_value(self, student):
        assert student["size"] == 3

class TestCount:
    @pytest.mark.question("count", points=6)
    def test_value(self, student):
        assert student["count"] == 3

    @pytest.mark.question("count", points=1, requires="test_value")
    def test_after(self):
        pass
"""
FIXTURES = """
@pytest.fixture(scope="module")
def shared(data):
    with open({log!r}, "a") as log:
        print("up", file=log, flush=True)
        yield
        print("down", file=log)

@pytest.mark.question("size")
def test_first(shared, tmp_path):
    (tmp_path / "scratch").touch()

@pytest.mark.question("count")
def test_second(shared):
    pass
"""


def graded(assignment, folder, answer="size = 3"):
    with Grader(assignment) as grader:
        cells = edit(solved(grader.assignment), "size = len(rows)", answer)
        return grade_cells(grader, cells, folder)


def test_calls_without_end_use_up_the_budget_and_go_to_a_person(tmp_path):
    assignment = write_assignment(tmp_path / "rows", HALVING, limits="submission_seconds = 1")
    result = graded(assignment, tmp_path, OFF_BY_ONE)
    assert (result.status, scores(result)["size"]) == ("needs_review", None)
    assert "used up the time" in result.questions[0].review_reason


@pytest.mark.parametrize("check", [HALVING, SPINNING], ids=["calling", "spinning"])
def test_a_check_that_never_ends_costs_no_other_question(tmp_path, monkeypatch, check):
    monkeypatch.setattr(run, "Limits", lambda: Limits(cell_seconds=1))
    suite = open_suite(write_assignment(tmp_path / "rows", check, limits="cell_seconds = 1"))
    cells = edit(solved(suite.assignment), "size = len(rows)", OFF_BY_ONE)
    submission = Submission(student_id="a", notebook=str(save(cells, tmp_path / "a.ipynb")))
    with Grader(suite.assignment) as grader, warm_kernels(suite.assignment) as kernels:
        result = grade_submission(suite, Job(submission=submission), kernels, grader.expected)
    assert scores(result) == {"size": None, "count": 1, "why": 0, "how": 0}
    assert "did not end" in result.questions[0].review_reason


@pytest.mark.slow
def test_a_check_that_is_stuck_inside_a_library_is_our_failure(tmp_path):
    limits = "submission_seconds = 1"
    assignment = write_assignment(tmp_path / "rows", STUCK_IN_A_LIBRARY, limits=limits)
    assert graded(assignment, tmp_path, "size = 6").status == "grader_error"


def test_methods_of_one_name_in_two_classes_are_two_checks(tmp_path):
    result = graded(write_assignment(tmp_path / "rows", CLASSES), tmp_path, "size = 2")
    assert [[check.points for check in q.checks] for q in result.questions[:2]] == [
        [1, 4],
        [1, 6, 1],
    ]
    assert scores(result) == {"size": 0, "count": 8, "why": 0, "how": 0}


def test_a_modules_fixture_is_set_up_once_for_a_notebook(tmp_path):
    log = tmp_path / "log"
    hidden = '@pytest.mark.question("size")\ndef test_hidden():\n    pass'
    assignment = write_assignment(tmp_path / "rows", FIXTURES.format(log=str(log)), hidden)
    with Grader(assignment) as grader:
        assert grader.run_solution().questions[0].score == 3
    assert log.read_text().split() == ["up", "down"]


@pytest.mark.parametrize("file", ["public.py", "conftest.py"])
@pytest.mark.parametrize("fault", ["import not_installed", "def ("])
def test_checks_that_cannot_be_loaded_are_named_with_their_line(tmp_path, file, fault):
    assignment = write_assignment(tmp_path)
    (tmp_path / "checks" / file).write_text(f"\n{fault}\n")
    with pytest.raises(AssignmentError, match=f"checks/{file}, line 2: "), Grader(assignment):
        pass

"""Judging a question from its checks and its cells."""

import pytest
from msgspec.structs import replace

from autograder.assignment.wording import WRITTEN_PLACEHOLDER as PLACEHOLDER
from autograder.checks.suite import Check
from autograder.grading.grader import Grader
from autograder.grading.verdicts import judge_autograded, judge_written
from autograder.runtime.host.machine import why_unavailable
from tests.grading.course import plan_of, solved
from tests.notebooks import code, edit, grade_cells, index_of, insert_after, markdown, scores

CHECK = Check(id="a", title="It holds", question="size", hidden=False, points=2)


def written(assignment, cells):
    """For each written question, the text that its marker sees, or else its final score."""
    plan, found = plan_of(assignment, cells), {}
    for name in ("why", "how"):
        result = judge_written(assignment.question(name), plan)
        shown = [plan.cells[number - 1].source for number in result.answer_cells]
        found[name] = shown if result.score is None else result.score
    return found


@pytest.mark.parametrize(
    ("status", "earned", "score"),
    [("passed", 2, 2), ("partial", 0.5, 0.5), ("failed", 0, 0), ("error", 0, None)],
)
def test_a_question_earns_what_its_checks_gave_unless_one_broke(assignment, status, earned, score):
    plan = plan_of(assignment, solved(assignment))
    result = judge_autograded(assignment.question("size"), plan, (CHECK.result(status, earned),))
    assert result.score == score


@pytest.mark.parametrize(("status", "earned", "score"), [("passed", 2, 2), ("failed", 0, None)])
def test_doubt_about_its_place_matters_only_if_points_were_lost(assignment, status, earned, score):
    cells = solved(assignment)
    plan = plan_of(assignment, [*cells, cells[index_of(cells, "question: size")]])
    result = judge_autograded(assignment.question("size"), plan, (CHECK.result(status, earned),))
    assert result.score == score


def test_untouched_written_questions_are_a_final_zero(assignment):
    assert written(assignment, solved(assignment)) == {"why": 0, "how": 0}


def test_an_answer_just_above_its_heading_goes_to_a_marker(assignment):
    cells = insert_after(solved(assignment), 'check("count")', markdown("Because."))
    assert written(assignment, cells) == {"why": ["Because."], "how": 0}


def test_an_answer_above_its_heading_is_found_below_another_answer(assignment):
    cells = edit(solved(assignment), PLACEHOLDER, "Because.")
    insert_after(cells, "Because.", markdown("Like so."))
    assert written(assignment, cells)["how"] == ["Like so."]


def test_a_cleared_cell_does_not_show_another_answer_as_its_own(assignment):
    cells = edit(edit(solved(assignment), PLACEHOLDER, "Because."), PLACEHOLDER, "")
    assert written(assignment, cells) == {"why": ["Because."], "how": 0}


def test_code_is_no_answer_while_the_placeholder_stands(assignment):
    cells = edit(solved(assignment), "print('The end')", "print(rows)")
    insert_after(cells, PLACEHOLDER, code("rows.sort()"))
    assert written(assignment, cells) == {"why": 0, "how": 0}


@pytest.mark.parametrize("words", ["# It counts.", "It works because the list has a length"])
def test_words_in_a_code_cell_are_an_answer(assignment, words):
    cells = insert_after(solved(assignment), PLACEHOLDER, code(words))
    assert written(assignment, cells) == {"why": [words], "how": 0}


@pytest.mark.parametrize(
    ("answer", "score"),
    [
        ("import not_installed\nsize = not_installed.size(rows)", None),
        ("def f():\n    import not_installed as lib\n    return lib.size(rows)\nsize = f()", None),
        ("from not_installed import *\nsize = length(rows)", None),
        ("import importlib\nsize = importlib.import_module('not_installed').size(rows)", None),
        ("size = 0\nimport not_installed\nsize += not_installed.size(rows)", None),
        ("import not_installed\nsize = lne(rows)", 0),
        ("import not_installed\nsize = 2", 0),
        ("import not_installed\nsize = 3", 1),
    ],
)
def test_only_an_answer_that_needs_a_missing_library_waits(rows_grader, tmp_path, answer, score):
    cells = edit(solved(rows_grader.assignment), "size = len(rows)", answer)
    result = grade_cells(rows_grader, cells, tmp_path)
    assert scores(result) == {"size": score, "count": 1, "why": 0, "how": 0}
    assert ("may need not_installed" in result.questions[0].review_reason) == (score is None)


def test_a_manager_that_the_sandbox_refuses_is_no_zero(rows_grader, tmp_path):
    answer = "import multiprocessing\nsize = len(multiprocessing.Manager().list(rows))"
    cells = edit(solved(rows_grader.assignment), "size = len(rows)", answer)
    with Grader(rows_grader.assignment) as grader:
        grader.kernels = replace(grader.kernels, isolation="landlock")
        if why_unavailable(grader.kernels):
            pytest.skip("this machine has no Landlock")
        size = grade_cells(grader, cells, tmp_path).questions[0]
    assert size.score is None
    assert "multiprocessing.Manager" in size.review_reason


def test_an_import_added_to_a_locked_cell_serves_the_answers(rows_grader, tmp_path):
    cells = edit(solved(rows_grader.assignment), "rows = [", "import math\nrows = [")
    edit(cells, "size = len(rows)", "size = math.floor(3.5)")
    assert scores(grade_cells(rows_grader, cells, tmp_path))["size"] == 1

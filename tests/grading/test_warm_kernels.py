"""A forked kernel must behave like the one that Jupyter starts."""

import os
from pathlib import Path

import nbclient
import nbformat
import pytest
from msgspec.structs import replace

from autograder.assignment.load import load_assignment
from autograder.grading.grader import Grader
from tests.notebooks import code, edit, grade_cells, solution_cells

HOUSING = Path(__file__).parents[2] / "assignments/california-housing"
SEED = """
import random as _r, numpy as _n, torch as _t
_r.seed(0); _n.random.seed(0); _t.manual_seed(0); _t.set_num_threads(1)
"""
NO_CHECKS = "import autograder; autograder.check = lambda question: None"


@pytest.fixture(scope="module")
def warm():
    with Grader(load_assignment(HOUSING)) as grader:
        yield grader


def comparable(outputs):
    return [{k: v for k, v in output.items() if k != "execution_count"} for output in outputs]


def test_the_default_kernel_is_forked_and_sandboxed(warm, tmp_path):
    result = grade_cells(warm, [code("import sys; print('torch' in sys.modules)")], tmp_path)
    assert result.cells[0].outputs[0]["text"] == "True\n"
    assert warm.kernels.isolation != "none"


def test_outputs_equal_those_of_nbclient_on_an_ordinary_kernel(warm, tmp_path):
    cells = solution_cells(warm.assignment)
    ours = grade_cells(warm, cells, tmp_path)

    ordinary = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(NO_CHECKS + SEED)])
    for cell in cells:
        source = "".join(cell["source"])
        text = SEED + "pass" if "<!-- question:" in source else ""
        ordinary.cells.append(nbformat.v4.new_code_cell(source if "outputs" in cell else text))
    client = nbclient.NotebookClient(ordinary, coalesce_streams=True)
    client.execute(cwd=HOUSING, env=os.environ | {"PYTHONHASHSEED": "0"})

    assert sum("image/png" in str(cell.outputs) for cell in ours.cells) >= 5
    for mine, theirs in zip(ours.cells, ordinary.cells[1:], strict=True):
        assert comparable(mine.outputs) == comparable(theirs.outputs), mine.source


def test_grades_and_metrics_equal_those_on_a_cold_kernel(warm, tmp_path):
    cells = solution_cells(warm.assignment, left_blank=["tune"])
    with Grader(load_assignment(HOUSING), warm=False) as cold:
        first, second = (grade_cells(grader, cells, tmp_path) for grader in (warm, cold))
    assert any(check.metrics for question in first.questions for check in question.checks)
    assert replace(first, seconds=0, student_id="") == replace(second, seconds=0, student_id="")


def test_a_syntax_error_is_told_without_the_file_that_the_kernel_made_up(warm, tmp_path):
    cells = solution_cells(warm.assignment)
    result = grade_cells(warm, edit(cells, "learning_rate = ", "learning_rate = = "), tmp_path)
    told = [
        f"{question.notes} {[check.feedback for check in question.checks]}"
        for question in result.questions
    ]
    assert any("In the cell, line" in text and "invalid syntax (line" in text for text in told)
    assert not any(".py" in text for text in told)

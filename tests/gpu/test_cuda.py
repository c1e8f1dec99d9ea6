"""`make test-gpu`. Without a working GPU these fail, so that they cannot pass unnoticed."""

from pathlib import Path

import pytest

from autograder.assignment.load import load_assignment
from autograder.grading.grader import Grader
from tests.notebooks import code, grade_cells, scores, solution_cells

ASSIGNMENTS = Path(__file__).parents[2] / "assignments"
USE_CUDA = (
    "import torch\nprint(torch.ones(3, device='cuda').sum().item(), torch.cuda.device_count())"
)
pytestmark = pytest.mark.gpu


def has_full_marks(assignment, result):
    return all(scores(result)[q.name] == q.points for q in assignment.questions if not q.written)


@pytest.mark.parametrize("name", sorted(path.name for path in ASSIGNMENTS.iterdir()))
def test_the_solution_passes_in_a_forked_sandboxed_kernel(name, tmp_path):
    with Grader(load_assignment(ASSIGNMENTS / name), device="cuda") as grader:
        result = grade_cells(grader, [code(USE_CUDA), *solution_cells(grader.assignment)], tmp_path)
    assert result.cells[0].outputs[0]["text"] == "3.0 1\n"
    assert result.device == "cuda"
    assert has_full_marks(grader.assignment, result)


def test_running_out_of_gpu_memory_fails_only_that_cell(tmp_path):
    greedy = code("import torch\ntorch.empty(1 << 42, device='cuda')")
    with Grader(load_assignment(ASSIGNMENTS / "income-mlp"), device="cuda") as grader:
        result = grade_cells(grader, [greedy, *solution_cells(grader.assignment)], tmp_path)
    assert "OutOfMemoryError" in result.cells[0].problem
    assert has_full_marks(grader.assignment, result)

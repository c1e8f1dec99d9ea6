"""Running a generated solution in a stock Jupyter kernel, with no part of the grader around it."""

import ast
import os
import shutil
from pathlib import Path

import nbformat
from nbclient import NotebookClient

COURSE = Path(__file__).parents[2]


def copy_solution(name, folder):
    """Returns the notebook's path. Its data is a copy too."""
    return shutil.copytree(COURSE / "solutions" / name, folder / name) / f"{name}.ipynb"


def run_cells(cells, folder):
    """Raises if a cell does."""
    notebook = nbformat.v4.new_notebook(cells=cells)
    client = NotebookClient(notebook, kernel_name="python3", timeout=600)
    return client.execute(cwd=str(folder), env={**os.environ, "OMP_NUM_THREADS": "1"}).cells


def evaluate(notebook, expression, *, stop_at=None):
    """The plain value of `expression` after the notebook, or where question `stop_at` begins.

    Check cells are left out, because the caller may have changed the data.
    """
    cells = nbformat.read(notebook, 4).cells
    end = [cell.id for cell in cells].index(f"question-{stop_at}") if stop_at else None
    kept = [cell for cell in cells[:end] if not cell.id.startswith("check-")]
    last = nbformat.v4.new_code_cell(f"print(repr({expression}))")
    seeding = nbformat.v4.new_code_cell(
        "import numpy, torch; numpy.random.seed(0); torch.manual_seed(0)"
    )
    return ast.literal_eval(run_cells([seeding, *kept, last], notebook.parent)[-1].outputs[0].text)

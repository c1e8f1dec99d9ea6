"""fuel-efficiency on the whole Auto MPG file, and with a pipeline from a real TPOT search."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest

from autograder.assignment.load import load_assignment
from autograder.grading.grader import Grader
from tests.assignments.jupyter import COURSE, copy_solution, evaluate
from tests.notebooks import grade_cells, index_of, scores, solution_cells

FOLDER = COURSE / "assignments/fuel-efficiency"
TPOT_PYTHON = os.environ.get("TPOT_PYTHON")


def test_whole_file_gives_the_well_known_figures(tmp_path):
    notebook = copy_solution("fuel-efficiency", tmp_path)
    shutil.copy(FOLDER / "source/cars.csv", notebook.parent / "data/cars.csv")
    counts, linear, dnn = evaluate(
        notebook,
        "[[len(all_cars), len(cars), *train_features.shape, len(test_cars)], "
        "float(linear_test_mae), float(dnn_test_mae)]",
        stop_at="save",
    )
    assert counts == [398, 392, 314, 9, 78]
    assert 2.3 < linear < 2.7
    assert dnn < 2


@pytest.mark.slow
@pytest.mark.skipif(not TPOT_PYTHON, reason="TPOT_PYTHON must name a Python that has TPOT")
def test_pipeline_that_tpot_finds_earns_full_marks(tmp_path):
    assignment = load_assignment(FOLDER)
    cells = solution_cells(assignment)
    instructions = "".join(cells[index_of(cells, "TPOTRegressor(")]["source"])
    search = re.search(r"```python\n(.*)```", instructions, re.DOTALL)[1]
    search = search.replace("generations=10", "generations=3, random_state=1")
    search = search.replace("population_size=40", "population_size=10")

    cars = pd.read_csv(FOLDER / "data/cars.csv").dropna().sample(frac=0.8, random_state=0)
    pd.get_dummies(cars, dtype=int).to_csv(tmp_path / "train.csv", index=False)
    loading = (
        "import pandas as pd\n"
        "train_features = pd.read_csv('train.csv')\n"
        "train_labels = train_features.pop('MPG')\n"
    )
    command = [Path(TPOT_PYTHON).absolute(), "-c", loading + search]
    printed = subprocess.run(command, cwd=tmp_path, check=True, stdout=subprocess.PIPE, text=True)
    found = printed.stdout[printed.stdout.rindex("Pipeline(") :]

    cells[index_of(cells, "found_pipeline = ")]["source"] = f"found_pipeline = {found}"
    with Grader(assignment) as grader:
        result = grade_cells(grader, cells, tmp_path)
        assert scores(result)["automl"] == grader.assignment.question("automl").points, found

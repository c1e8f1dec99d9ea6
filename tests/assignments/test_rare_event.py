"""rare-event on its synthetic survey, and on the contest's real files where they are at hand."""

import os
import shutil
from pathlib import Path

import pandas as pd
import pytest

import autograder
from autograder import metrics
from autograder.assignment.load import load_assignment
from autograder.grading.grader import Grader
from tests.assignments.jupyter import COURSE
from tests.notebooks import grade_cells, solution_cells

FOLDER = COURSE / "assignments/rare-event"
REAL_FILES = os.environ.get("RARE_EVENT_FILES")


def test_synthetic_label_has_the_flaw_of_the_real_one():
    survey = pd.read_csv(FOLDER / "source/survey.csv.gz")
    label = survey["Criminal"]
    assert survey.shape[1] == 72
    assert (label == 0).sum() / label.sum() == pytest.approx(13.4, abs=0.05)
    possible = (survey["IRFAMIN3"] < 6) & (survey["PRVHLTIN"] != 2)
    assert not label[~possible].any()
    assert metrics.mcc(label, possible) == pytest.approx(0.52, abs=0.02)


@pytest.mark.slow
@pytest.mark.skipif(not REAL_FILES, reason="RARE_EVENT_FILES must name the real files' folder")
def test_builds_and_grades_on_the_real_files(tmp_path):
    copy = shutil.copytree(FOLDER, tmp_path / "rare-event")
    for real, target in [("train", "source/survey.csv.gz"), ("test", "data/unlabelled.csv")]:
        (path,) = Path(REAL_FILES).glob(f"criminal_{real}.csv*")
        pd.read_csv(path).to_csv(copy / target, index=False)

    autograder.build(copy, tmp_path / "dist")

    with Grader(load_assignment(copy)) as grader:
        result = grade_cells(grader, solution_cells(grader.assignment), tmp_path)
    checks = {check.id: check for question in result.questions for check in question.checks}
    assert {check.status for check in checks.values()} == {"passed"}
    assert len(pd.read_csv(copy / "data/survey.csv")) > 34_000
    assert ", 148])" in str([cell.outputs for cell in result.cells])
    (mcc,) = checks["hidden::test_flags_for_unseen_people"].metrics
    print(f"MCC on the real holdout: {mcc.value:.3f}")
    assert mcc.value >= 0.55

"""The synthetic people have the statistics of the survey that they stand in for."""

import subprocess
import sys

import pandas as pd
import pytest

from tests.assignments.jupyter import COURSE, copy_solution, evaluate

FOLDER = COURSE / "assignments/wealth-class"


@pytest.fixture
def people():
    return pd.read_csv(FOLDER / "source/people.csv")


def test_counts_are_those_of_the_survey(people):
    assert (len(people), len(people.dropna())) == (5123, 5121)
    assert people["wealthC"].value_counts().to_dict() == {2: 64, 3: 557, 4: 1800, 5: 2702}
    assert people["gender"].value_counts().to_dict() == {1: 2458, 2: 2665}
    by_edu = people["edu"].value_counts().sort_index().tolist()
    assert by_edu == pytest.approx([1831, 1259, 1600, 432], rel=0.01)
    assert people[["age", "size"]].agg(["min", "max"]).to_numpy().T.tolist() == [[0, 97], [1, 22]]


def test_households_are_whole_and_on_one_side(people):
    homes = people.groupby("household")
    assert (homes["size"].transform("count") == people["size"]).all()
    assert (homes["wealthC"].nunique() == 1).all()
    seen, unseen = (pd.read_csv(FOLDER / side / "people.csv") for side in ("data", "holdout"))
    assert set(seen["household"]).isdisjoint(unseen["household"])


def test_households_are_recovered_from_a_file_without_them(people, tmp_path):
    people.drop(columns="household").to_csv(tmp_path / "plain.csv", index=False)
    script = COURSE / "scripts/number_households.py"
    subprocess.run([sys.executable, script, "plain.csv", "people.csv"], cwd=tmp_path, check=True)
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "people.csv"), people)


@pytest.mark.slow
def test_accuracy_on_the_poor_is_only_the_baseline(tmp_path):
    accuracies, baseline = evaluate(
        copy_solution("wealth-class", tmp_path),
        "[accuracies.mean(axis=1).tolist(), baseline.tolist()]",
        stop_at="trend",
    )
    assert accuracies[0] > accuracies[1] > max(accuracies[2:])
    assert accuracies[:2] == pytest.approx(baseline[:2], abs=0.005)
    assert accuracies[3] > baseline[3]

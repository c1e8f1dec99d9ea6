"""Each diagnosis finds its mistake, and is silent on right answers that resemble it."""

import numpy as np
import pandas as pd
import pytest
from sklearn.preprocessing import MinMaxScaler, RobustScaler, StandardScaler

from autograder import diagnose, metrics
from tests.checks.verdicts import assert_says, verdict

RANDOM = np.random.default_rng(0)
TRUTH = (RANDOM.random(400) < 0.25).astype(int)
SCORES = TRUTH + RANDOM.normal(0, 0.6, 400)
NAMES = np.array(["low", "high"])
PRICES = RANDOM.normal(200, 50, 400)


@pytest.mark.parametrize(
    ("truth", "predicted", "says"),
    [
        (TRUTH, SCORES, ""),
        (TRUTH, -SCORES, "reversed"),
        (TRUTH, SCORES < 0.5, "reversed"),
        (TRUTH, np.ones(400), ""),  # under 50% accurate, but not reversed
        (NAMES[TRUTH], NAMES[TRUTH], ""),
        (NAMES[TRUTH], NAMES[1 - TRUTH], "reversed"),
        (NAMES[TRUTH], TRUTH, ""),
        ([0, 1, 1], [1, 0, 0], "reversed"),
    ],
)
def test_reversed_labels(truth, predicted, says):
    assert_says(verdict(diagnose.reversed_labels, truth, predicted), says)


def test_guessing_is_not_called_reversed():
    for guesses in np.random.default_rng(1).random((200, 400)):
        diagnose.reversed_labels(TRUTH, guesses)


@pytest.mark.parametrize(
    ("predicted", "says"),
    [
        (np.full(9, 0.3), "same prediction"),
        (["no"] * 9, "same prediction"),
        (np.tile([0.2, 0.8], (9, 1)), "same prediction"),
        (np.arange(9) * 1e-9, ""),
        (TRUTH, ""),
    ],
)
def test_constant_prediction(predicted, says):
    assert_says(verdict(diagnose.constant_prediction, predicted), says)


@pytest.mark.parametrize(("factor", "says"), [(-3, ""), (1e6, "diverged"), (np.nan, "diverged")])
def test_diverged_predictions(factor, says):
    assert_says(verdict(diagnose.diverged_predictions, PRICES, PRICES * factor), says)


def test_broadcast_results():
    guesses = PRICES + 10 * SCORES
    misses = guesses[:, None] - PRICES
    assert "broadcasting" in verdict(diagnose.broadcast_values, misses, 400)
    diagnose.broadcast_values(guesses - PRICES, 400)
    arguments = metrics.mae, PRICES, guesses, "error"
    assert "broadcasting" in verdict(diagnose.broadcast_metric, np.abs(misses).mean(), *arguments)
    diagnose.broadcast_metric(np.abs(guesses - PRICES).mean(), *arguments)
    constant = np.full(400, 200)  # here both ways agree
    diagnose.broadcast_metric(metrics.mae(PRICES, constant), metrics.mae, PRICES, constant, "error")


@pytest.mark.parametrize(
    ("reported", "says"), [(0.755, ""), (0.9, "does not reach"), (0.6, "worse"), (75, "percentage")]
)
def test_unreached_metric(reported, says):
    measured = metrics.accuracy([0, 0, 1, 1], [0, 0, 1, 0])
    assert_says(verdict(diagnose.unreached_metric, reported, measured, "x", tolerance=0.01), says)


def parts(seed, rows):
    generator = np.random.default_rng(seed)
    table = np.c_[generator.exponential(9, (rows, 3)), generator.integers(2, size=rows)]
    return table, table[: rows * 4 // 5], table[rows * 4 // 5 :]


@pytest.mark.parametrize("scaler", [StandardScaler, MinMaxScaler, RobustScaler])
@pytest.mark.parametrize("rows", [60, 5000])
def test_a_scaler_fitted_on_training_rows_is_never_blamed(scaler, rows):
    for seed in range(20):
        _, train, test = parts(seed, rows)
        fitted = scaler().fit(train)
        diagnose.scaler_fitted_on_test(
            *(fitted.transform(part).astype("float32") for part in (train, test))
        )


@pytest.mark.parametrize("rows", [60, 30_000])
def test_a_scaler_that_saw_test_rows(rows):
    table, train, test = parts(0, rows)
    by_pandas = [(part - table.mean(0)) / table.std(0, ddof=1) for part in (train, test)]
    assert "fitted on test rows" in verdict(diagnose.scaler_fitted_on_test, *by_pandas)
    three_ways = by_pandas[0], by_pandas[1][::2], by_pandas[1][1::2]
    assert "fitted on test rows" in verdict(diagnose.scaler_fitted_on_test, *three_ways)
    refitted = [StandardScaler().fit_transform(part) for part in (train, test)]
    assert "fitted again" in verdict(diagnose.scaler_fitted_on_test, *refitted)
    test[0, 0] = 1000
    ranged = [MinMaxScaler().fit(table).transform(part) for part in (train, test)]
    assert "fitted on test rows" in verdict(diagnose.scaler_fitted_on_test, *ranged)


def test_split_overlap():
    table = pd.DataFrame({"x": [1, 2, 3, 4, 1.0], "kind": ["a", None, "c", "d", "a"]})
    diagnose.split_overlap(table[:3], table[3:], source=table)
    assert "overlap" in verdict(diagnose.split_overlap, table[:3], table[3:])
    turned = table[["kind", "x"]][1:2].reset_index(drop=True)
    assert "overlap" in verdict(diagnose.split_overlap, table[:3], turned, source=table)
    assert "overlap" in verdict(diagnose.split_overlap, [7, 7, 8], [8, 9])
    diagnose.split_overlap(np.eye(4, dtype=int)[:2], np.eye(4, dtype=int)[2:])


@pytest.mark.parametrize(
    ("column", "label", "says"),
    [
        (SCORES, TRUTH, ""),
        (np.roll(TRUTH, 1), TRUTH, ""),
        (NAMES[1 - TRUTH], TRUTH, "label is among"),
        ((TRUTH - 0.25) / 0.4, NAMES[TRUTH], "label is among"),
        (PRICES * 1000, PRICES, "label is among"),
        (PRICES + SCORES, PRICES, ""),
        (np.arange(400), PRICES, ""),
    ],
)
def test_label_among_features(column, label, says):
    features = pd.DataFrame({"fixed": 1, "other": column}, index=range(400, 0, -1))
    assert_says(verdict(diagnose.label_among_features, features, label), says)


def test_wrong_units_and_a_few_missing_values_are_not_called_divergence():
    for predicted, says in [(PRICES * 1000, "100 times"), (np.r_[np.nan, PRICES[1:]], "some rows")]:
        found = verdict(diagnose.diverged_predictions, PRICES, predicted)
        assert says in found
        assert "diverged" not in found


def test_a_wrong_figure_is_given_only_a_cause_that_explains_it():
    measured = metrics.rmse([0, 0], [3, 3])

    def said(reported):
        return verdict(diagnose.unreached_metric, reported, measured, "error", tolerance=0.5)

    assert "mean squared error" in said(9)
    assert "got another figure" in said(2)
    assert "type in" not in said(2)
    assert "percentage" not in said(300)

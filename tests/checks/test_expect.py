import numpy as np
import pandas as pd
import pytest

from autograder import expect, metrics
from autograder.checks.failure import Failure, measured
from autograder.checks.pytest_suite import _result
from autograder.checks.suite import Check
from tests.checks.verdicts import assert_says, verdict

TABLE = pd.DataFrame({"a": [1, 2], "b": ["x", "?"]})
COLOURS = ["red", "blue", "red"]


@pytest.mark.parametrize(
    ("check", "arguments", "says"),
    [
        (expect.equal, (np.array([1, 2]), (1, 2)), ""),
        (expect.equal, (pd.Series([1, 3]), [1, 2]), "not right"),
        (expect.one_of, ("a", TABLE.columns), ""),
        (expect.one_of, ("c", TABLE.columns), "not one of the choices"),
        (expect.between, (np.float32(1), 1, 2, "rate"), ""),
        (expect.between, (3, 1, 2, "rate"), "rate is too large"),
        (expect.between, ("1", 1, 2, "rate"), "should be a number"),
        (expect.between, (True, 1, 2, "rate"), "should be a number"),
        (expect.between, (float("nan"), 1, 2, "rate"), "not a finite number"),
        (expect.close, (np.array([0.50001]), 0.5), ""),
        (expect.close, ([1, np.nan], [1, np.nan]), ""),
        (expect.close, ([1, np.nan], [1, 2]), "holds NaN"),
        (expect.close, ([[1], [1]], [1, 1]), "wrong shape"),
        (expect.close, ([1, 3], [1, 2]), "wrong values"),
        (expect.close, (None, 1), "return statement missing"),
        (expect.shape, (TABLE, [None, 2]), ""),
        (expect.shape, ([[1], [1, 2]], [2, 2]), "different lengths"),
        (expect.rows, (TABLE, 3), "too few rows"),
        (expect.dtype, (np.zeros(1, "float32"), "float"), ""),
        (expect.dtype, (np.zeros(1), "float32"), "wrong data type"),
        (expect.dtype, (TABLE, "number"), "wrong data type"),
        (expect.columns, (TABLE, ["b", "a"]), ""),
        (expect.columns, (TABLE[["a", "a"]], ["a"]), "more than one column named a"),
        (expect.columns, (TABLE.to_numpy(), ["a"]), "should be a DataFrame"),
        (expect.no_missing, (TABLE,), ""),
        (expect.no_missing, (TABLE.shift(),), "still has missing values"),
        (expect.one_hot, (pd.get_dummies(COLOURS), COLOURS), ""),
        (expect.one_hot, ([[1, 1], [0, 1], [1, 0]], COLOURS), "a single 1"),
        (expect.label_encoded, ([7, 0, 7], COLOURS), ""),
        (expect.label_encoded, ([0, 1, 2], COLOURS), "one category several codes"),
        (expect.label_encoded, ([0, 0, 0], COLOURS), "several categories one code"),
    ],
)
def test_assertions(check, arguments, says):
    assert_says(verdict(check, *arguments), says)


def test_options():
    assert "whole number" in verdict(expect.between, 1.5, 1, 2, "epochs", whole=True)
    assert "do not belong" in verdict(expect.columns, TABLE, ["a"], only=True)
    assert "missing" in verdict(expect.no_missing, TABLE, markers=["?"])
    codes = {"red": 1, "blue": 0}
    assert "asked for" in verdict(expect.label_encoded, [0, 1, 0], COLOURS, codes=codes)


@pytest.mark.parametrize(("miss", "credit"), [(3, 0.5), (3.5, 0.25), (4, 0), (np.inf, 0)])
def test_a_metric_earns_credit_on_a_ramp(miss, credit):
    with pytest.raises(Failure, match="RMSE is too high") as failure:
        expect.metric(metrics.rmse([0], [miss]), full=2, zero=4)
    assert failure.value.credit == credit


def test_a_metric_is_recorded_with_its_constant():
    expect.metric(metrics.accuracy([0, 0, 0, 1], [0, 0, 0, 1]), full=1, zero=0.8)
    assert (measured[-1].value, measured[-1].constant) == (1, 0.75)
    expect.metric(np.float64(3), full=2, zero=1, name="lift", constant=np.float64(1))
    assert (measured[-1].name, measured[-1].higher_is_better) == ("lift", True)


def test_thresholds_the_wrong_way_round_are_the_authors_error():
    with pytest.raises(ValueError, match="must be better"):
        expect.metric(metrics.rmse([0], [1]), full=4, zero=2)


@pytest.mark.parametrize(
    ("body", "says"),
    [
        ("rows['x'] * 2", ""),
        ("torch.tensor(rows.to_numpy(float)).squeeze()", ""),
        ("rows['x'] - rows['x'].mean()", "when the other rows change"),
        ("np.sort(rows['x'])", "in the order of the rows"),
        ("rows['x'].cumsum()", "put in another order"),
        ("rows['x'] / len(rows)", "are left out"),
        ("nn.Dropout()(torch.tensor(rows['x'].to_numpy(float)))", "different results each time"),
    ],
)
def test_row_by_row(after, body, says):
    student, rows = after(f"def predict(rows): return {body}"), pd.DataFrame({"x": range(9)})
    assert_says(verdict(expect.row_by_row, student, "predict", rows), says)


@pytest.mark.parametrize("value", [0.5799, 0.57999, 0.579999999])
def test_a_near_miss_reads_neither_as_the_bar_nor_as_full_marks(value):
    with pytest.raises(Failure) as failure:
        expect.metric(value, full=0.58, zero=0.5)
    assert failure.value.feedback.expected.startswith("0.58 or more")
    assert float(failure.value.feedback.actual) < 0.58
    check = Check(id="id", title="Title", question="question", hidden=True, points=3)
    assert _result(check, failure.value).score == 2.99


@pytest.mark.parametrize(
    ("values", "says"), [([0, 0.4], ""), ([-2, 0.4], "outside 0 to 1"), ([0, 1], "decisions")]
)
def test_probabilities(values, says):
    assert_says(verdict(expect.probabilities, values), says)


def test_series():
    expect.series(TABLE["a"], [1, 0])
    assert "index" in verdict(expect.series, TABLE["a"], [1, 2])
    assert "should be a Series" in verdict(expect.series, TABLE)


@pytest.mark.parametrize(
    ("epochs", "size", "says"),
    [(5, 50, ""), (11, 50, "my_epochs is too large"), (5, 2, "too small"), (5, 9, "steps is too")],
)
def test_training_budget(after, epochs, size, says):
    student = after(f"my_learning_rate, my_epochs, my_batch_size = 0.1, {epochs}, {size}")
    limits = {"epochs": 10, "steps": 50, "rows": 100, "smallest_batch": 4}
    assert_says(verdict(expect.training_budget, student, "my_", **limits), says)

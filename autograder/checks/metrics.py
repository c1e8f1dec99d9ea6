"""Metrics, computed on the trusted side so that labels never reach the notebook.

They need only NumPy: importing scikit-learn would add a second to every local check.
"""

from typing import Any, SupportsFloat

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from autograder.checks.failure import Failure


class Measurement(float):
    """A number that knows its metric's name and direction."""

    name: str
    higher_is_better: bool

    def __new__(cls, value: SupportsFloat, name: str, higher_is_better: bool) -> "Measurement":
        measurement = super().__new__(cls, value)
        measurement.name, measurement.higher_is_better = name, higher_is_better
        return measurement


def rmse(truth: ArrayLike, predicted: ArrayLike) -> Measurement:
    with np.errstate(over="ignore"):
        return Measurement(np.sqrt(np.mean(_errors(truth, predicted) ** 2)), "RMSE", False)


def mae(truth: ArrayLike, predicted: ArrayLike) -> Measurement:
    return Measurement(np.mean(np.abs(_errors(truth, predicted))), "MAE", False)


def accuracy(truth: ArrayLike, predicted: ArrayLike) -> Measurement:
    left, right = _paired(truth, predicted)
    return Measurement(np.mean(left.astype(object) == right.astype(object)), "accuracy", True)


def f1(truth: ArrayLike, predicted: ArrayLike, positive: object = 1) -> Measurement:
    hits, false_alarms, misses, _ = _confusion(truth, predicted, positive)
    return Measurement(2 * hits / max(2 * hits + false_alarms + misses, 1), "F1", True)


def mcc(truth: ArrayLike, predicted: ArrayLike, positive: object = 1) -> Measurement:
    tp, fp, fn, tn = _confusion(truth, predicted, positive)
    scale = ((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)) ** 0.5
    return Measurement((tp * tn - fp * fn) / scale if scale else 0.0, "MCC", True)


def auc(truth: ArrayLike, scores: ArrayLike, positive: object = 1) -> Measurement:
    """The area under the ROC curve: the chance that a positive row outranks a negative one."""
    labels, values = _paired(truth, scores)
    is_positive = labels == positive
    positives, negatives = int(is_positive.sum()), int((~is_positive).sum())
    ranks = pd.Series(values, dtype=float).rank().to_numpy()
    wins = ranks[is_positive].sum() - positives * (positives + 1) / 2
    return Measurement(float(wins) / (positives * negatives), "AUC", True)


def _paired(truth: ArrayLike, predicted: ArrayLike) -> tuple[NDArray[Any], NDArray[Any]]:
    """Both flat, so that (n, 1) against (n,) cannot broadcast."""
    left, right = np.ravel(truth), np.ravel(predicted)
    if len(left) != len(right):
        summary = "There is not one prediction for each row."
        raise Failure(summary, expected=f"{len(left)} values", actual=f"{len(right)} values")
    return left, right


def _errors(truth: ArrayLike, predicted: ArrayLike) -> NDArray[np.float64]:
    left, right = _paired(truth, predicted)
    return right.astype(np.float64) - left.astype(np.float64)


def _confusion(truth: ArrayLike, predicted: ArrayLike, positive: object) -> list[int]:
    real, said = (side.astype(object) == positive for side in _paired(truth, predicted))
    return [int(n.sum()) for n in (real & said, ~real & said, real & ~said, ~real & ~said)]

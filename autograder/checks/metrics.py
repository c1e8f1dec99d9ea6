"""Metrics, computed on the trusted side so that labels never reach the notebook.

They need only NumPy: importing scikit-learn would add a second to every local check.
"""

from typing import Any, SupportsFloat

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from autograder.checks.failure import Failure


class Measurement(float):
    """A number that knows its metric's name and direction, and the best constant's score."""

    name: str
    higher_is_better: bool
    constant: float | None

    def __new__(
        cls,
        value: SupportsFloat,
        name: str,
        higher_is_better: bool,
        constant: SupportsFloat | None = None,
    ) -> "Measurement":
        measurement = super().__new__(cls, value)
        measurement.name, measurement.higher_is_better = name, higher_is_better
        measurement.constant = None if constant is None else float(constant)
        return measurement


def rmse(truth: ArrayLike, predicted: ArrayLike) -> Measurement:
    real, said = _paired_numbers(truth, predicted)
    with np.errstate(over="ignore"):
        return Measurement(np.sqrt(np.mean((said - real) ** 2)), "RMSE", False, real.std())


def mae(truth: ArrayLike, predicted: ArrayLike) -> Measurement:
    real, said = _paired_numbers(truth, predicted)
    constant = np.abs(real - np.median(real)).mean()
    return Measurement(np.abs(said - real).mean(), "MAE", False, constant)


def accuracy(truth: ArrayLike, predicted: ArrayLike) -> Measurement:
    real, said = _paired(truth, predicted)
    majority = pd.Series(real).value_counts(normalize=True).max()
    right = real.astype(object) == said.astype(object)
    return Measurement(np.mean(right), "accuracy", True, majority)


def f1(truth: ArrayLike, predicted: ArrayLike, positive: object = 1) -> Measurement:
    tp, fp, fn, tn = _confusion(truth, predicted, positive)
    always_yes = 2 * (tp + fn) / max(2 * (tp + fn) + fp + tn, 1)
    return Measurement(2 * tp / max(2 * tp + fp + fn, 1), "F1", True, always_yes)


def mcc(truth: ArrayLike, predicted: ArrayLike, positive: object = 1) -> Measurement:
    tp, fp, fn, tn = _confusion(truth, predicted, positive)
    scale = ((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)) ** 0.5
    return Measurement((tp * tn - fp * fn) / scale if scale else 0.0, "MCC", True, 0)


def auc(truth: ArrayLike, scores: ArrayLike, positive: object = 1) -> Measurement:
    """The area under the ROC curve: the chance that a positive row outranks a negative one."""
    labels, values = _paired(truth, scores)
    is_positive = labels == positive
    positives, negatives = int(is_positive.sum()), int((~is_positive).sum())
    ranks = pd.Series(values, dtype=float).rank().to_numpy()
    wins = ranks[is_positive].sum() - positives * (positives + 1) / 2
    return Measurement(float(wins) / (positives * negatives), "AUC", True, 0.5)


def _paired(truth: ArrayLike, predicted: ArrayLike) -> tuple[NDArray[Any], NDArray[Any]]:
    """Both flat, so that (n, 1) against (n,) cannot broadcast."""
    left, right = np.ravel(truth), np.ravel(predicted)
    if len(left) != len(right):
        summary = "There is not one prediction for each row."
        raise Failure(summary, expected=f"{len(left)} values", actual=f"{len(right)} values")
    return left, right


def _paired_numbers(truth: ArrayLike, predicted: ArrayLike) -> list[NDArray[np.float64]]:
    return [side.astype(np.float64) for side in _paired(truth, predicted)]


def _confusion(truth: ArrayLike, predicted: ArrayLike, positive: object) -> list[int]:
    real, said = (side.astype(object) == positive for side in _paired(truth, predicted))
    return [int(n.sum()) for n in (real & said, ~real & said, real & ~said, ~real & ~said)]

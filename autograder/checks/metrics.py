"""Metrics, computed on the trusted side so that labels never reach the notebook.

They need only NumPy: importing scikit-learn would add a second to every local check.
"""

from itertools import combinations
from typing import Any, Literal, NamedTuple, SupportsFloat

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
    counts = _count_classes(truth, predicted)
    rows = counts.real.sum()
    return Measurement(counts.right.sum() / rows, "accuracy", True, counts.real.max() / rows)


def f1(
    truth: ArrayLike,
    predicted: ArrayLike,
    positive: object = 1,
    *,
    average: Literal["binary", "macro", "micro", "weighted"] = "binary",
) -> Measurement:
    """Of the class `positive`, or with another `average`, of all classes."""
    _require_choice("average", average, ("binary", "macro", "micro", "weighted"))
    counts = _count_classes(truth, predicted)
    rows = counts.real.sum()
    scores = 2 * counts.right / (counts.real + counts.said)
    if_always_said = 2 * counts.real / (counts.real + rows)
    if average == "binary":
        _require_two_classes(counts, positive)
        if positive not in counts.labels:
            return Measurement(0, "F1", True, 0)
        index = counts.labels.index(positive)
        return Measurement(scores[index], "F1", True, if_always_said[index])
    if average == "macro":
        value, constant = scores.mean(), if_always_said.max() / len(counts.classes)
    elif average == "weighted":
        shares = counts.real / rows
        value, constant = scores @ shares, (if_always_said * shares).max()
    else:
        value, constant = counts.right.sum() / rows, counts.real.max() / rows
    return Measurement(value, f"{average} F1", True, constant)


def mcc(truth: ArrayLike, predicted: ArrayLike, positive: object = None) -> Measurement:
    """Matthews' correlation. It treats all classes alike, so `positive` changes nothing."""
    counts = _count_classes(truth, predicted)
    _refuse_positive_among_many(counts.classes, positive)
    rows = counts.real.sum()
    covariance = counts.right.sum() * rows - counts.real @ counts.said
    variances = (rows**2 - counts.real @ counts.real) * (rows**2 - counts.said @ counts.said)
    return Measurement(covariance / variances**0.5 if variances else 0, "MCC", True, 0)


def auc(
    truth: ArrayLike,
    scores: ArrayLike,
    positive: object = None,
    *,
    multi_class: Literal["ovr", "ovo"] | None = None,
    average: Literal["macro", "micro", "weighted"] = "macro",
) -> Measurement:
    """The area under the ROC curve: the chance that a positive row outranks a negative one.

    Of two classes, `scores` are for `positive`: by default 1, or else the greater label.
    For more, they have a column for each class, in sorted order.
    """
    _require_choice("multi_class", multi_class, (None, "ovr", "ovo"))
    averages = ("macro", "weighted") if multi_class == "ovo" else ("macro", "micro", "weighted")
    _require_choice("average", average, averages)
    labels = _true_labels(truth)
    classes = sorted(set(labels))
    if len(classes) < 2:
        raise ValueError("AUC needs rows of two classes or more, but the true labels have one")
    _refuse_positive_among_many(classes, positive)
    is_member = np.column_stack([[label == each for label in labels] for each in classes])

    if len(classes) == 2:
        if positive is None:
            positive = 1 if 1 in classes else classes[1]
        _require_class(classes, positive)
        _, values = _paired(truth, scores)
        area = _area(is_member[:, classes.index(positive)], _scores(values))
        return Measurement(area, "AUC", True, 0.5)

    if multi_class is None:
        raise ValueError(
            f'the true labels have {len(classes)} classes, so AUC needs multi_class="ovr" or '
            '"ovo", and a column of scores for each class'
        )
    table = _scores(scores)
    if table.shape != is_member.shape:
        raise Failure(
            "There is not one score for each row and class.",
            expected=f"shape {is_member.shape}",
            actual=f"shape {table.shape}",
        )
    if average == "micro":
        # Here a constant gains from ranking the common classes first.
        shares = np.broadcast_to(is_member.mean(axis=0), table.shape)
        area, constant = (_area(is_member.ravel(), each.ravel()) for each in (table, shares))
        return Measurement(area, "micro AUC", True, constant)
    compare = _each_against_the_rest if multi_class == "ovr" else _each_against_each
    areas, sizes = zip(*compare(is_member, table), strict=True)
    area = np.average(areas, weights=sizes if average == "weighted" else None)
    return Measurement(area, f"{average} AUC", True, 0.5)


class _ClassCounts(NamedTuple):
    """For each label on either side, how many rows have it, were given it, and both."""

    labels: list[Any]
    real: NDArray[np.float64]
    said: NDArray[np.float64]
    right: NDArray[np.float64]

    @property
    def classes(self) -> list[Any]:
        """The labels that some row really has."""
        return [label for label, rows in zip(self.labels, self.real, strict=True) if rows]


def _count_classes(truth: ArrayLike, predicted: ArrayLike) -> _ClassCounts:
    """Labels are equal as they are in Python, so 1, 1.0 and True are one class."""
    _, predictions = _paired(truth, predicted)
    codes: dict[Any, int] = {}
    real = np.array([codes.setdefault(label, len(codes)) for label in _true_labels(truth)])
    try:
        said = np.array([codes.setdefault(label, len(codes)) for label in predictions.tolist()])
    except TypeError:
        raise Failure("Each prediction should be a single label.") from None

    def count(rows: NDArray[Any]) -> NDArray[np.float64]:
        return np.bincount(rows, minlength=len(codes)).astype(np.float64)  # products overflow int64

    return _ClassCounts(list(codes), count(real), count(said), count(real[real == said]))


def _true_labels(truth: ArrayLike) -> list[Any]:
    labels = np.ravel(truth)
    if not len(labels) or pd.isna(labels).any():
        raise ValueError("the true labels are empty or have gaps; leave out rows without a label")
    return list(labels.tolist())


def _require_choice(name: str, given: object, choices: tuple[object, ...]) -> None:
    if given not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {given!r}")


def _require_class(classes: list[Any], positive: object) -> None:
    if positive not in classes:
        raise ValueError(f"{positive!r} is not a true label; give `positive=` one of {classes}")


def _require_two_classes(counts: _ClassCounts, positive: object) -> None:
    """A third true class is the check's mistake, and a third predicted one the student's."""
    classes = counts.classes
    if len(classes) > 2:
        raise ValueError(
            f"the true labels have {len(classes)} classes, "
            'so F1 needs average="macro", "micro" or "weighted"'
        )
    if len(classes) == 2:
        _require_class(classes, positive)
    if len({positive, *counts.labels}) > 2:
        known = {positive, *classes}
        strays = [label for label in counts.labels if label not in known]
        raise Failure(
            "The predictions hold values other than the two classes.",
            expected=" or ".join(sorted(map(repr, known))),
            actual=", ".join(map(repr, strays[:5])),
            hint="Give each row a label as the data spells it, not a probability or another code.",
        )


def _refuse_positive_among_many(classes: list[Any], positive: object) -> None:
    if positive is not None and len(classes) > 2:
        raise ValueError(
            f"`positive` is for two classes, but the true labels have {len(classes)}; "
            f"leave it out, or measure one class against the rest with `truth == {positive!r}`"
        )


def _area(is_positive: NDArray[Any], scores: NDArray[Any]) -> float:
    positives, negatives = int(is_positive.sum()), int((~is_positive).sum())
    ranks = pd.Series(scores).rank().to_numpy()
    wins = ranks[is_positive].sum() - positives * (positives + 1) / 2
    return float(wins) / (positives * negatives)


def _each_against_the_rest(is_member: NDArray[Any], table: NDArray[Any]) -> list[tuple[float, int]]:
    """Each class's area, with its number of rows."""
    columns = zip(is_member.T, table.T, strict=True)
    return [(_area(members, scores), members.sum()) for members, scores in columns]


def _each_against_each(is_member: NDArray[Any], table: NDArray[Any]) -> list[tuple[float, int]]:
    """Each pair of classes' area, with their number of rows."""
    results = []
    for pair in combinations(range(table.shape[1]), 2):
        rows = is_member[:, pair].any(axis=1)
        first, second = (_area(is_member[rows, each], table[rows, each]) for each in pair)
        results.append(((first + second) / 2, rows.sum()))
    return results


def _paired(truth: ArrayLike, predicted: ArrayLike) -> tuple[NDArray[Any], NDArray[Any]]:
    """Both flat, so that (n, 1) against (n,) cannot broadcast."""
    left, right = np.ravel(truth), np.ravel(predicted)
    if len(left) != len(right):
        summary = "There is not one prediction for each row."
        raise Failure(summary, expected=f"{len(left)} values", actual=f"{len(right)} values")
    return left, right


def _paired_numbers(truth: ArrayLike, predicted: ArrayLike) -> list[NDArray[np.float64]]:
    real, said = _paired(truth, predicted)
    return [real.astype(np.float64), _numbers(said)]


def _numbers(predicted: ArrayLike) -> NDArray[np.float64]:
    try:
        return np.asarray(predicted, dtype=np.float64)
    except (TypeError, ValueError, OverflowError):
        raise Failure("The predictions should be numbers.") from None


def _scores(predicted: ArrayLike) -> NDArray[np.float64]:
    scores = _numbers(predicted)
    if np.isnan(scores).any():
        raise Failure("The scores hold NaN, so they cannot be ranked.")
    return scores

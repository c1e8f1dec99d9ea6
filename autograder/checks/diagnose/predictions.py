"""Mistakes that show in a model's predictions, whichever library made them."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from autograder.checks import expect
from autograder.checks.metrics import Measurement
from autograder.checks.student import as_number, as_numbers

DIVERGED_HINT = (
    "Each step overshot by more than the last. A step's size comes from both the learning rate "
    "and the size of the features, so look at both."
)
NAN_HINT = (
    "Training diverged, or it was given a NaN. The loss of the very first batch tells which: it "
    "is a number if training diverged later."
)
BROADCAST_HINT = (
    "Shapes (n, 1) and (n,) broadcast to (n, n), which compares every prediction with every "
    "label. Give both the same shape first, for example with reshape(-1)."
)
_STANDARD_ERRORS = 5  # chance goes this far once in three million tries
_WILD = 100  # times the labels' own size
_BEYOND_ANY_UNIT = 10_000  # likewise; dollars for thousands of dollars stay below it


def reversed_labels(truth: Any, predicted: Any, what: str = "The predictions") -> None:
    """For two classes. `predicted` holds labels like those of `truth`, or the greater's scores."""
    real, said = np.ravel(truth), np.ravel(predicted)
    classes = np.unique(real)
    if len(real) != len(said) or len(classes) != 2:
        return
    if real.dtype.kind not in "biuf" or said.dtype.kind not in "biuf":
        if not set(said.tolist()) <= set(classes.tolist()):
            return
        said = said == classes[1]
    ranks = pd.Series(said, dtype=float).rank()
    if ranks.nunique() < 2 or ranks.isna().any():
        return
    agreement = np.corrcoef(real == classes[1], ranks)[0, 1]
    expect.that(
        agreement > -min(0.999, max(0.1, _STANDARD_ERRORS / len(real) ** 0.5)),
        f"{what}: the two classes are reversed.",
        hint="Swapping them would agree better with the truth. Check which class is 0 and which is "
        "1, and that any list of class names is in that order.",
    )


def constant_prediction(predicted: Any, what: str = "The model", *, hint: str = "") -> None:
    """Give it the predictions for rows that differ, and enough of them to hold every class."""
    values = np.asarray(predicted)
    if values.ndim == 0 or len(values) < 2:
        return
    if values.dtype.kind == "f":
        same = np.allclose(values, values[0], rtol=1e-5, atol=0)
    else:
        same = bool((values == values[0]).all())
    expect.that(
        not same,
        f"{what} gives every row the same prediction.",
        hint=hint or "Follow two different rows through it, and find where they become the same.",
    )


def random_predictions(function: Any, *arguments: Any, what: str = "The model") -> None:
    """Calls a handle twice with the same arguments."""
    expect.that(callable(function), f"{what} should be a function or a model.")
    expect.repeatable(lambda: function(*arguments), what)


def diverged_predictions(truth: Any, predicted: Any, what: str = "The predictions") -> None:
    """For regression. It says that training diverged only where wrong units cannot explain it."""
    values = np.abs(as_numbers(predicted, what, finite=False).astype(float)).reshape(-1)
    if not values.size:
        return
    is_missing = np.isnan(values)
    expect.that(not is_missing.all(), f"{what}: every value is NaN.", hint=NAN_HINT)
    expect.that(
        not is_missing.any(),
        f"{what}: some rows get NaN, and others a number.",
        actual=f"{is_missing.sum():,} of {values.size:,} are NaN",
        hint="Follow one of those rows through your code, and find where the NaN first appears.",
    )
    typical, largest_label = np.median(values), np.abs(truth).max()
    expect.that(
        np.isfinite(values).all() and typical <= _BEYOND_ANY_UNIT * largest_label,
        "Training diverged: the predictions are huge.",
        hint=DIVERGED_HINT,
    )
    expect.that(
        typical <= _WILD * largest_label,
        f"{what}: the values are over {_WILD} times as large as any label.",
        actual=f"typically {typical:.3g}",
    )


def broadcast_values(values: Any, rows: int, what: str = "The result") -> None:
    """For a result that should hold one value for each of `rows` rows."""
    expect.that(
        rows < 2 or as_numbers(values, what, finite=False).shape != (rows, rows),
        f"{what} comes from broadcasting a column against a flat array.",
        hint=BROADCAST_HINT,
    )


def broadcast_metric(
    reported: Any, metric: Callable[[Any, Any], float], truth: Any, predicted: Any, what: str
) -> None:
    """`reported` is what `metric` gives over all pairs of rows. Use a few hundred rows at most."""
    claim, real, said = as_number(reported, what), np.ravel(truth), np.ravel(predicted)
    all_pairs = metric(np.repeat(real, len(said)), np.tile(said, len(real)))
    expect.that(
        np.isclose(claim, metric(real, said), rtol=1e-4)
        or not np.isclose(claim, all_pairs, rtol=1e-4),
        f"{what} comes from broadcasting a column against a flat array.",
        hint=BROADCAST_HINT,
    )


def unreached_metric(
    reported: Any, measured: Measurement, what: str, *, tolerance: float, hint: str = ""
) -> None:
    """`reported` is the student's figure, and `measured` ours for the same model."""
    claim = as_number(reported, what)
    if abs(claim - measured) <= tolerance:
        return
    is_fraction = measured.higher_is_better and abs(measured) <= 1
    if is_fraction and abs(claim) > 1 and abs(claim / 100 - measured) <= tolerance:
        expect.fail(f"{what} is a percentage.", hint="Give a fraction: 50% is 0.5.")
    if measured.name == "RMSE" and claim > 0 and np.isclose(claim**0.5, measured, rtol=1e-3):
        expect.fail(f"{what} is the mean squared error.", hint="The RMSE is its square root.")
    flatters = (claim > measured) == measured.higher_is_better
    expect.fail(
        f"{what} reports a result that the model does not reach."
        if flatters
        else f"{what} is worse than what the model really scores.",
        expected=f"{measured:.4g}, give or take {tolerance:g}",
        actual=f"{claim:.4g}",
        hint=hint
        or f"The check worked out the {measured.name} of your model as it stands, on the rows that "
        "the question names, and got another figure.",
    )

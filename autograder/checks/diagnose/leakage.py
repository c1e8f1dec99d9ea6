"""Ways in which the answers reach a model that is about to be tested. No metric shows them."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from autograder.checks import expect
from autograder.checks.student import as_numbers

_EXACT = 2e-5  # well above the rounding of float32, and well below the noise of a sample's mean


def scaler_fitted_on_test(train: Any, *held_out: Any) -> None:
    """Takes the scaled rows: the training ones, then the test and any validation ones.

    Standard scaling leaves exactly mean 0 and spread 1 on the rows that it was fitted on, and
    min-max scaling exactly 0 to 1, whichever library did it.
    """
    own, *others = (_matrix(rows) for rows in (train, *held_out))
    if any(other.shape[1] != own.shape[1] or len(other) < 2 for other in (own, *others)):
        return
    pools = [np.vstack([own, *others]), *(np.vstack([own, other]) for other in others)]
    expect.that(
        all(count(pool) <= count(own) for pool in pools for count in (_standard, _min_max)),
        "The scaler was fitted on test rows as well as training rows.",
        hint="Split first, and fit on the training rows alone. The test rows stand for data that "
        "does not exist yet, so nothing may be learnt from them.",
    )
    expect.that(
        all(_standard(other) < max(_standard(own), 1) for other in others),
        "The scaler was fitted again on the test rows.",
        hint="Fit once, on the training rows, and only transform the others. Otherwise the same "
        "value means one thing in training and another in testing.",
    )


def split_overlap(train: Any, test: Any, *, source: Any = None) -> None:
    """Takes rows, or the ids of rows or groups. Rows that `source` itself repeats may be shared."""
    left, right, allowed = _row_counts(
        train, test, pd.DataFrame(train)[:0] if source is None else source
    )
    shared = sum(
        count for row, count in right.items() if left[row] and left[row] + count > allowed[row]
    )
    expect.that(
        not shared,
        "The training and test rows overlap.",
        actual=f"{shared:,} of {right.total():,} test rows are also training rows",
        hint="A model can memorize what it was trained on, so its test score would flatter it. "
        "Make one split, and use each row on one side only.",
    )


def label_among_features(features: Any, label: Any, what: str = "The features") -> None:
    """Finds the label under any name, also when it is scaled or its classes are recoded."""
    expect.that(
        isinstance(features, pd.DataFrame) or np.ndim(features) == 2, f"{what} should be a table."
    )
    table, target = pd.DataFrame(features), pd.Series(np.ravel(label))
    if len(table) != len(target) or target.nunique() < 2:
        return
    for _, column in table.reset_index(drop=True).items():
        expect.that(
            not _same_information(column, target),
            f"{what}: the label is among the features.",
            hint="A model would copy the answer, which is unknown when it has to predict. Drop "
            "that column, and any made from it.",
        )


def _matrix(rows: Any) -> NDArray[np.float64]:
    values = np.atleast_1d(as_numbers(rows, "The scaled table")).astype(float)
    return values.reshape(len(values), values[0].size if len(values) else 0)


def _standard(rows: NDArray[np.float64]) -> int:
    spreads = np.array([rows.std(axis=0), rows.std(axis=0, ddof=1)])
    unit_spread = (np.abs(spreads - 1) < 10 * _EXACT).any(axis=0)
    return int((unit_spread & (np.abs(rows.mean(axis=0)) < _EXACT)).sum())


def _min_max(rows: NDArray[np.float64]) -> int:
    spans_unit = (np.abs(rows.min(axis=0)) < 1e-6) & (np.abs(rows.max(axis=0) - 1) < 1e-6)
    is_indicator = np.isin(rows, (0, 1)).all(axis=0)
    return int((spans_unit & ~is_indicator).sum())


def _row_counts(*parts: Any) -> list[Counter[int]]:
    """Hashed as one table, so that the order and the types of their columns do not matter."""
    tables = [pd.DataFrame(rows) for rows in parts]
    tables = [t.set_axis([0], axis=1) if t.shape[1] == 1 else t for t in tables]
    together = pd.concat([table.loc[:, ~table.columns.duplicated()] for table in tables])
    hashes = pd.util.hash_pandas_object(together, index=False).to_numpy()
    ends = np.cumsum([len(table) for table in tables])
    return [Counter(part.tolist()) for part in np.split(hashes, ends[:-1])]


def _same_information(column: "pd.Series[Any]", target: "pd.Series[Any]") -> bool:
    classes = target.nunique()
    if 10 * classes <= len(target) and column.nunique() == classes:
        return bool((pd.factorize(column)[0] == pd.factorize(target)[0]).all())
    if column.dtype.kind not in "biuf" or target.dtype.kind not in "biuf" or column.nunique() < 2:
        return False
    return abs(column.astype(float).corr(target.astype(float))) > 1 - 1e-6

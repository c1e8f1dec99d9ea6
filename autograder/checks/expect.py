"""Assertions that say what was expected, what arrived and what to try.

`what` names the thing for the student, and `hint` suggests the next step.
"""

import math
import reprlib
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from autograder.checks.failure import Failure, measured
from autograder.checks.student import Handle, StudentNotebook, as_number, as_numbers, type_name
from autograder.records.results import Metric
from autograder.runtime.uncopied import Uncopied

_KINDS = {"float": "f", "integer": "iu", "bool": "b", "number": "fiub"}
_brief = reprlib.Repr()
_brief.maxlist = _brief.maxtuple = _brief.maxdict = _brief.maxset = 20
_brief.maxstring = _brief.maxother = 120


def fail(summary: str, *, expected: str = "", actual: str = "", hint: str = "") -> NoReturn:
    raise Failure(summary, expected=expected, actual=actual, hint=hint)


def that(condition: object, summary: str, *, actual: str = "", hint: str = "") -> None:
    if not condition:
        fail(summary, actual=actual, hint=hint)


def equal(actual: Any, expected: Any, what: str = "The value", *, hint: str = "") -> None:
    """A list, tuple, array or Series equals any other of these with the same items."""
    actual, expected = _plain(actual), _plain(expected)
    if actual != expected:
        _differs(f"{what} is not right.", expected, actual, hint)


def one_of(actual: Any, choices: Iterable[Any], what: str = "The value", *, hint: str = "") -> None:
    if _plain(actual) not in (allowed := _plain(list(choices))):
        expected = "one of " + ", ".join(map(_brief.repr, allowed))
        summary = f"{what} is not one of the choices."
        fail(summary, expected=expected, actual=_brief.repr(actual), hint=hint)


def between(
    actual: Any, low: float, high: float, what: str, *, whole: bool = False, hint: str = ""
) -> None:
    """For hyperparameters. Both ends are allowed."""
    number = as_number(actual, what)
    expected = f"{'a whole number ' if whole else ''}from {low:,g} to {high:,g}"
    if whole and number != int(number):
        fail(f"{what} should be a whole number.", expected=expected, actual=f"{number}", hint=hint)
    if not low <= number <= high:
        summary = f"{what} is too {'small' if number < low else 'large'}."
        reads_as_allowed = f"{number:g}" in (f"{low:g}", f"{high:g}")
        shown = f"{number:,}" if reads_as_allowed else f"{number:,g}"
        fail(summary, expected=expected, actual=shown, hint=hint)


def close(
    actual: Any,
    expected: Any,
    what: str = "The value",
    *,
    rtol: float = 1e-4,
    atol: float = 1e-6,
    hint: str = "",
) -> None:
    """Numbers or arrays of one shape. NaN matches NaN."""
    wanted = np.asarray(expected, dtype=float)
    got = as_numbers(actual, what, finite=bool(np.isfinite(wanted).all()))
    got = got.reshape(()) if wanted.shape == () and got.size == 1 else got
    shape(got, wanted.shape, what, hint=hint)
    wrong = ~np.isclose(got, wanted, rtol=rtol, atol=atol, equal_nan=True)
    if not wrong.any():
        return
    if wanted.shape == ():
        fail(f"{what} is not right.", expected=f"{wanted:.6g}", actual=f"{got:.6g}", hint=hint)
    first = tuple(np.argwhere(wrong)[0].tolist())
    largest = np.abs(got - wanted)[wrong].max()
    fail(
        f"{what} has wrong values.",
        expected=f"{wanted[first]:.6g} at position {', '.join(map(str, first))}",
        actual=f"{got[first]:.6g}; {wrong.sum():,} of {wrong.size:,} differ by up to {largest:.3g}",
        hint=hint,
    )


def shape(
    actual: Any, expected: Sequence[int | None], what: str = "The value", *, hint: str = ""
) -> None:
    """None stands for any length."""
    got = _shape(actual, what)
    lengths_fit = all(wanted in (None, found) for found, wanted in zip(got, expected, strict=False))
    if len(got) != len(expected) or not lengths_fit:
        wanted = str(tuple(expected)).replace("None", "any")
        fail(f"{what} has the wrong shape.", expected=wanted, actual=str(got), hint=hint)


def rows(actual: Any, expected: int, what: str = "The table", *, hint: str = "") -> None:
    if isinstance(actual, Uncopied) and isinstance(actual, list | tuple):
        count = len(actual)  # the rest of a list's shape is not known
    else:
        lengths = _shape(actual, what)
        count = lengths[0] if lengths else 0
    if count != expected:
        summary = f"{what} has too {'few' if count < expected else 'many'} rows."
        fail(summary, expected=f"{expected:,} rows", actual=f"{count:,} rows", hint=hint)


def dtype(actual: Any, expected: str, what: str = "The value", *, hint: str = "") -> None:
    """`expected` is a name such as "float32", or "float", "integer", "bool" or "number"."""
    _shape(actual, what)
    if isinstance(actual, list | tuple):
        actual = np.asarray(actual)
    for found in actual.dtypes if isinstance(actual, pd.DataFrame) else [actual.dtype]:
        if found.kind not in _KINDS.get(expected, "") and str(found) != expected:
            summary = f"{what} has the wrong data type."
            fail(summary, expected=expected, actual=str(found), hint=hint)


def columns(
    frame: Any,
    expected: Iterable[str],
    what: str = "The table",
    *,
    only: bool = False,
    hint: str = "",
) -> None:
    """Each of these columns is there once, in any order. With `only`, no other is."""
    that(isinstance(frame, pd.DataFrame), f"{what} should be a DataFrame.", actual=type_name(frame))
    wanted, found = list(expected), list(frame.columns)
    for name in wanted:
        if found.count(name) != 1:
            problem = "more than one column" if name in found else "no column"
            fail(f"{what} has {problem} named {name}.", actual=_brief.repr(found), hint=hint)
    if only and len(found) > len(wanted):
        _differs(f"{what} has columns that do not belong.", wanted, found, hint)


def no_missing(
    actual: Any, what: str = "The table", *, markers: Collection[Any] = (), hint: str = ""
) -> None:
    """`markers` are other values that stand for a missing one, such as "?"."""
    that(len(_shape(actual, what)) in (1, 2), f"{what} should be a column or a table.")
    frame = pd.DataFrame(actual)
    counts = (frame.isna() | frame.isin(list(markers))).sum()
    if counts.any():
        found = ", ".join(f"{count:,} in {name}" for name, count in counts[counts > 0].items())
        fail(f"{what} still has missing values.", expected="none", actual=found, hint=hint)


def one_hot(encoded: Any, original: Any, what: str = "The encoding", *, hint: str = "") -> None:
    """One 0-or-1 column for each category of `original`, in any order."""
    values = as_numbers(encoded, what)
    shape(values, (len(original), pd.Series(original).nunique()), what, hint=hint)
    single_ones = np.isin(values, (0, 1)).all() and (values.sum(axis=1) == 1).all()
    that(single_ones, f"{what} should have a single 1 in each row, and 0 elsewhere.", hint=hint)
    label_encoded(values.argmax(axis=1), original, what, hint=hint)


def label_encoded(
    encoded: Any,
    original: Any,
    what: str = "The encoding",
    *,
    codes: Mapping[Any, int] | None = None,
    hint: str = "",
) -> None:
    """One whole number for each category of `original`: any, unless `codes` prescribes them."""
    values = as_numbers(encoded, what)
    shape(values, (len(original),), what, hint=hint)
    that((values % 1 == 0).all(), f"{what} should hold whole numbers.", hint=hint)
    pairs = pd.DataFrame({"category": np.asarray(original), "code": values}).drop_duplicates()
    that(pairs["category"].is_unique, f"{what} gives one category several codes.", hint=hint)
    that(pairs["code"].is_unique, f"{what} gives several categories one code.", hint=hint)
    found = dict(zip(pairs["category"].tolist(), pairs["code"].tolist(), strict=True))
    if codes is not None and any(codes[category] != code for category, code in found.items()):
        _differs(f"{what} does not use the codes that were asked for.", dict(codes), found, hint)


def series(actual: Any, index: Iterable[Any] | None = None, what: str = "The value") -> None:
    """A pandas Series, with exactly the labels of `index` in any order if that is given."""
    that(isinstance(actual, pd.Series), f"{what} should be a Series.", actual=type_name(actual))
    if index is not None:
        equal(sorted(actual.index, key=str), sorted(index, key=str), f"The index of {what}")


def probabilities(actual: Any, what: str = "The result") -> None:
    """Numbers from 0 to 1 that have not been rounded to decisions. Give it many rows."""
    values = as_numbers(actual, what)
    that(values.size, f"{what} is empty.")
    that(
        values.min() >= 0 and values.max() <= 1,
        f"{what}: these are not probabilities, because some lie outside 0 to 1.",
        actual=f"values from {values.min():.4g} to {values.max():.4g}",
    )
    that(
        not np.isin(values, (0, 1)).all(),
        f"{what}: these are yes-or-no decisions, not probabilities.",
        hint="Every value is exactly 0 or 1. Give the score from before any rounding or threshold.",
    )


def training_budget(
    student: StudentNotebook,
    prefix: str = "",
    *,
    epochs: int,
    steps: int | None = None,
    rows: int | None = None,
    smallest_batch: int = 1,
) -> None:
    """Reads `learning_rate`, `epochs` and `batch_size`, each with `prefix` before its name.

    `epochs` and `steps` are the most that are allowed. Counting steps needs the training `rows`.
    """
    if steps is not None and rows is None:
        raise ValueError("`steps` needs `rows`, the number of training rows")
    rate, passes, size = (prefix + name for name in ("learning_rate", "epochs", "batch_size"))
    between(student[rate], 1e-9, 1000, rate)
    between(student[passes], 1, epochs, passes, whole=True)
    between(student[size], smallest_batch, 1_000_000, size, whole=True)
    if steps is not None and rows is not None:
        taken = student.number(passes) * math.ceil(rows / student.number(size))
        hint = "Use larger batches or fewer epochs."
        between(taken, 0, steps, "The number of training steps", hint=hint)


def repeatable(compute: Callable[[], Any], what: str = "The function", *, calls: int = 3) -> None:
    """`compute()` gives the same values each time."""
    first = compute()
    that(
        all(_nearly_same(compute(), first) for _ in range(calls - 1)),
        f"{what} gives different results each time for the very same rows.",
        hint="Something in it is random, or changes with each call. In a network, dropout is "
        "random until the model is in evaluation mode.",
    )


def row_by_row(
    student: StudentNotebook, name: str, table: pd.DataFrame, *, numeric: bool = True
) -> None:
    """The function gives each row one prediction, whatever other rows come with it."""

    def predict(rows: pd.DataFrame = table) -> Any:
        return student.predict(name, rows, numeric=numeric)

    together, count = predict(), len(table)
    for chosen in (np.arange(count)[::-1], np.arange(0, count, 3), np.array([count // 2])):
        apart = predict(table.iloc[chosen])
        if _nearly_same(apart, together[chosen], scale=together):
            continue
        repeatable(predict, name, calls=8)  # a random class may well come out the same twice
        in_order = [np.sort(side if numeric else side.astype(str)) for side in (apart, together)]
        if _nearly_same(*in_order):
            fail(
                f"{name} does not return its predictions in the order of the rows.",
                hint="The same rows in another order gave the same values, but not in that order.",
            )
        change = "are put in another order" if len(chosen) == count else "are left out"
        fail(
            f"{name} gives a row a different prediction when the other rows change.",
            hint=f"It changes when other rows {change}, so something is worked out from the rows "
            "of each call. Whatever is learnt from rows must be learnt once, in training.",
        )


def metric(
    value: float,
    *,
    full: float,
    zero: float | None = None,
    name: str = "",
    constant: float | None = None,
    hint: str = "",
) -> None:
    """Full marks at `full` or better, none at `zero` or worse, and a straight ramp between.

    `constant` is what the best constant prediction scores. The functions of `metrics` supply it.
    """
    constant = getattr(value, "constant", None) if constant is None else float(constant)
    name = name or getattr(value, "name", "score")
    zero = full if zero is None else zero
    higher = getattr(value, "higher_is_better", None if zero == full else bool(full > zero))
    if higher is None or (zero != full and higher != (full > zero)):
        raise ValueError("`full` must be better than `zero`; a metric of your own needs both")
    if math.isfinite(value):
        measured.append(Metric(name, float(value), float(full), float(zero), higher, constant))
    if value >= full if higher else value <= full:
        return
    on_ramp = zero != full and math.isfinite(value)
    ramp = f" (no points from {zero:g})" if zero != full else ""
    shown, bar = _told_apart(value, full)
    raise Failure(
        f"The {name} is too {'low' if higher else 'high'}.",
        expected=f"{bar} or {'more' if higher else 'less'}{ramp}",
        actual=shown,
        hint=hint,
        credit=max(0.0, (value - zero) / (full - zero)) if on_ramp else 0,
        safe_to_show=True,
    )


def _told_apart(value: float, bar: float) -> tuple[str, str]:
    """Both as text, with enough digits to show on which side of the bar the value is."""
    for digits in range(4, 18):
        shown, shown_bar = f"{value:.{digits}g}", f"{bar:.{max(digits, 6)}g}"
        if np.sign(float(shown) - float(shown_bar)) == np.sign(value - bar):
            return shown, shown_bar
    return f"{value:g}", f"{bar:g}"


def _nearly_same(first: Any, second: Any, *, scale: Any = None) -> bool:
    """float32 sums depend a little on the batch, in proportion to the values in `scale`."""
    if isinstance(first, Handle) or isinstance(second, Handle):
        return True  # their contents cannot be compared
    try:
        left, right = np.asarray(first, dtype=float), np.asarray(second, dtype=float)
    except (TypeError, ValueError):
        return bool(_plain(first) == _plain(second))
    sizes = np.abs(right if scale is None else np.asarray(scale, dtype=float))
    noise = 1e-4 * sizes[np.isfinite(sizes)].max(initial=1e-3)
    return left.shape == right.shape and np.allclose(left, right, atol=noise, equal_nan=True)


def _differs(summary: str, expected: Any, actual: Any, hint: str) -> NoReturn:
    fail(summary, expected=_brief.repr(expected), actual=_brief.repr(actual), hint=hint)


def _shape(value: Any, what: str) -> tuple[int, ...]:
    if isinstance(value, np.ndarray | pd.DataFrame | pd.Series | pd.Index):
        return tuple(value.shape)
    if not isinstance(value, list | tuple):
        fail(f"{what} should be an array, tensor, table or list.", actual=type_name(value))
    try:
        return np.shape(value)
    except ValueError:
        fail(f"{what} has rows of different lengths.")


def _items(array: Any) -> Any:
    """`tolist` alone would make integers of times in nanoseconds."""
    if array.dtype.kind in "mM":
        array = pd.Series(array.reshape(-1)).to_numpy(object).reshape(array.shape)
    return array.tolist()


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | pd.DataFrame | pd.Series | pd.Index | np.generic):
        value = _items(np.asarray(value))
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return value

"""Assertions that say what was expected, what arrived and what to try.

`what` names the thing for the student, and `hint` suggests the next step.
"""

import math
import reprlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from autograder.checks.failure import Failure, measured
from autograder.checks.student import Student, as_number, as_numbers, type_name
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
        fail(summary, expected=expected, actual=f"{number:,g}", hint=hint)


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


def row_by_row(student: Student, name: str, table: pd.DataFrame, *, numeric: bool = True) -> None:
    """The function gives each row one prediction, whatever other rows come with it."""
    together = student.predict(name, table, numeric=numeric)
    count = len(table)
    for chosen in (np.arange(count)[::-1], np.arange(0, count, 3), np.array([count // 2])):
        apart = student.predict(name, table.iloc[chosen], numeric=numeric)
        if numeric:  # float32 sums depend a little on the batch
            noise = 1e-4 * max(float(np.abs(together.astype(float)).max()), 1e-3)
            same = np.allclose(apart.astype(float), together[chosen].astype(float), atol=noise)
        else:
            same = apart.tolist() == together[chosen].tolist()
        that(
            same,
            f"{name} gives a row a different prediction when the other rows change.",
            hint="Reuse the scalers and encoders fitted on the training rows instead of fitting "
            "them again, keep the rows in order, and put a network in eval() mode.",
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
    raise Failure(
        f"The {name} is too {'low' if higher else 'high'}.",
        expected=f"{full:g} or {'more' if higher else 'less'}{ramp}",
        actual=f"{value:.4g}",
        hint=hint,
        credit=max(0.0, (value - zero) / (full - zero)) if on_ramp else 0,
        safe_to_show=True,
    )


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

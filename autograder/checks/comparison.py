"""The `like_solution` fixture: comparing with the solution, and saying how an answer differs."""

import io
import itertools
import math
import numbers
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from autograder.assignment.expected import ExpectedValues
from autograder.checks.failure import Failure
from autograder.checks.student import CheckBroke, StudentNotebook, as_numbers
from autograder.runtime import wire

_LARGEST_KEPT = 10_000_000  # numbers; of a larger array, a few sums of each row are compared
_SEQUENCES = (list, tuple, range, np.ndarray, pd.Series, pd.Index)
_NOT_GIVEN: Any = object()


class Tolerance(NamedTuple):
    rtol: float
    atol: float | None  # None: `rtol` times the size of the solution's typical number
    any_order: bool


class _Differs(Exception):
    """`how` completes a sentence about the value. Neither part gives the solution away."""

    def __init__(self, how: str, count: str = "") -> None:
        self.how, self.count = how, count


class SolutionComparer:
    """While the solution is graded it records each value, with the arguments that gave it."""

    def __init__(self, student: StudentNotebook, expected: ExpectedValues, check_id: str) -> None:
        self._student, self._expected = student, expected
        self._keys = (f"{check_id} {number}" for number in itertools.count(1))

    def __call__(
        self,
        name: str,
        /,
        *arguments: Any,
        value: Any = _NOT_GIVEN,
        rtol: float = 1e-4,
        atol: float | None = None,
        any_order: bool = False,
        hint: str = "",
    ) -> None:
        """Compare a variable, or what a function returns for `arguments`, or else `value`."""
        key, recorded = next(self._keys), self._expected.solution_values
        if self._expected.recording:
            answer = self._answer(name, arguments, value)
            shape = getattr(answer, "shape", ())
            is_large = len(shape) > 1 and math.prod(shape) > _LARGEST_KEPT
            answer = self._row_sums(answer) if is_large else answer
            recorded[key] = _packed(name, (arguments, answer, shape if is_large else None))
            return
        if key not in recorded:
            raise CheckBroke(f"The check did not compare {name} here when it ran on the solution.")
        # The solution's own arguments, so that no difference in random numbers can cost points.
        arguments, wanted, large_shape = wire.receive(io.BytesIO(recorded[key]))
        answer = self._answer(name, arguments, value)
        what = f"The result of {name}" if arguments else name
        try:
            if large_shape:
                _same_shape(getattr(answer, "shape", ()), large_shape)
                answer = self._row_sums(answer)
            _compare(answer, wanted, Tolerance(rtol, atol, any_order))
        except _Differs as found:
            summary = f"{what} {found.how}."
            raise Failure(summary, actual=found.count, hint=hint, safe_to_show=True) from None

    def _answer(self, name: str, arguments: tuple[Any, ...], value: Any) -> Any:
        if value is not _NOT_GIVEN:
            return value
        return self._student.call(name, *arguments) if arguments else self._student[name]

    def _row_sums(self, value: Any) -> Any:
        def weighted_row_sums(rows: Any) -> Any:
            import numpy as np

            rows = rows.detach().cpu() if hasattr(rows, "detach") else rows
            rows = rows if hasattr(rows, "tocsr") else np.asarray(rows).reshape(len(rows), -1)
            weights = np.random.default_rng(0).normal(size=(rows.shape[1], 4))
            return np.asarray(rows @ weights, dtype=float)

        return self._student.apply(weighted_row_sums, value)


def _packed(name: str, value: Any) -> bytes:
    try:
        return b"".join(wire.pack(value))
    except wire.WireError as error:
        raise CheckBroke(
            f"like_solution({name!r}) compares data, and takes data as arguments: {error}. "
            "For a model, compare what it predicts."
        ) from None


def _compare(answer: Any, wanted: Any, tolerance: Tolerance) -> None:
    if isinstance(wanted, pd.DataFrame):
        _require(isinstance(answer, pd.DataFrame), "should be a DataFrame", answer)
        _same_labels(list(answer.columns), list(wanted.columns), "columns")
        _compare_labelled(answer[wanted.columns], wanted, tolerance)
    elif isinstance(wanted, pd.Series) and isinstance(answer, pd.Series):
        _compare_labelled(answer.to_frame(), wanted.to_frame(), tolerance)
    elif isinstance(wanted, dict):
        _require(isinstance(answer, dict | pd.Series), "should be a dictionary", answer)
        _same_labels(list(answer.keys()), list(wanted), "keys")
        _compare([answer[key] for key in wanted], list(wanted.values()), tolerance)
    elif isinstance(wanted, set | frozenset):
        _require(isinstance(answer, (set, frozenset, *_SEQUENCES)), "should be a set", answer)
        _same_labels(list(answer), list(wanted), "members")
    elif _has_parts(wanted):
        _require(isinstance(answer, list | tuple), "should be a list or a tuple", answer)
        _require(len(answer) == len(wanted), "has the wrong number of parts")
        for answer_part, wanted_part in zip(answer, wanted, strict=True):
            _compare(answer_part, wanted_part, tolerance)
    elif isinstance(wanted, (*_SEQUENCES, numbers.Number)):
        _compare_arrays(answer, np.asarray(wanted), tolerance)
    else:
        _require(type(answer) is type(wanted), f"should be of type {type(wanted).__name__}", answer)
        _require(answer == wanted, "is not right")


def _compare_arrays(answer: Any, wanted: NDArray[Any], tolerance: Tolerance) -> None:
    is_data = isinstance(answer, (*_SEQUENCES, pd.DataFrame, numbers.Number, np.generic))
    _require(is_data, "should be an array" if wanted.ndim else "should be a number", answer)
    try:
        found = np.asarray(answer)
    except ValueError:
        raise _Differs("has rows of different lengths") from None
    if wanted.ndim == 0 and found.size == 1:
        found = found.reshape(())
    _same_shape(found.shape, wanted.shape)
    rows = len(wanted) if wanted.ndim else 1
    if wanted.size:
        answer_rows, wanted_rows = found.reshape(rows, -1), wanted.reshape(rows, -1)
        _compare_tables(pd.DataFrame(answer_rows), pd.DataFrame(wanted_rows), tolerance)


def _compare_labelled(answer: pd.DataFrame, wanted: pd.DataFrame, tolerance: Tolerance) -> None:
    """Rows with names are matched by them. Row numbers depend on how the table was made."""
    if wanted.index.is_unique and pd.api.types.is_string_dtype(wanted.index):
        _same_labels(list(answer.index), list(wanted.index), "row labels")
        answer = answer.loc[wanted.index]
    _same_shape(answer.shape, wanted.shape)
    _compare_tables(answer, wanted, tolerance)


def _compare_tables(answer: pd.DataFrame, wanted: pd.DataFrame, tolerance: Tolerance) -> None:
    got, right, is_number = _as_numbers(answer, wanted)
    atol = tolerance.rtol * _typical(right) if tolerance.atol is None else tolerance.atol

    # Counts and codes are exact, however large they are.
    is_whole = np.array([dtype.kind in "biu" for dtype in wanted.infer_objects().dtypes])
    is_whole &= tolerance.atol is None
    rtol, atol = np.where(is_whole, 0, tolerance.rtol), np.where(is_whole, 1e-6, atol)

    def agrees(one: NDArray[Any], other: NDArray[Any]) -> Any:
        with np.errstate(invalid="ignore"):
            close = np.isfinite(other) & (np.abs(one - other) <= atol + rtol * np.abs(other))
        close |= (one == other) | (np.isnan(one) & np.isnan(other))
        return np.where(is_number, close, one == other)

    wrong = ~agrees(got, right)
    if not wrong.any():
        return
    rows = int(wrong.any(axis=1).sum())
    count = f"{rows:,} of {len(right):,} rows differ" if len(right) > 1 else ""
    if agrees(_in_order(got), _in_order(right)).all():
        if tolerance.any_order:
            return
        raise _Differs("has the right rows in another order", count)
    if (np.isnan(got) & ~np.isnan(right)).any():
        raise _Differs("has missing values or NaN where there should be none", count)
    columns = wrong.any(axis=0)
    if is_number[columns].all():
        with np.errstate(all="ignore"):
            for how, mended in _simple_mistakes(got[:, columns], right[:, columns]):
                whole = got.copy()
                whole[:, columns] = mended
                if agrees(whole, right).all():
                    raise _Differs(how, count)
    raise _Differs("has wrong values" if right.size > 1 else "is not right", count)


def _simple_mistakes(got: NDArray[Any], right: NDArray[Any]) -> Iterator[tuple[str, NDArray[Any]]]:
    """Each with the answer as it would be without that mistake."""
    yield "has the opposite sign", -got
    yield "is upside down: it is 1 divided by the right value", 1 / got
    factor = np.nanmedian((got / right)[right != 0]) if (right != 0).any() else np.nan
    size = "large" if abs(factor) > 1 else "small"
    if len(np.unique(right)) > 2:  # any two numbers differ by some factor, and by some amount
        yield f"is too {size} by a constant factor", got / factor
        yield "is off by a constant amount", got - np.nanmedian(got - right)
    elif factor > 0 and (power := round(math.log10(min(factor, 1e300)))):
        yield f"is too {size} by a power of ten: look at its unit", got / 10.0**power


def _as_numbers(answer: pd.DataFrame, wanted: pd.DataFrame) -> tuple[Any, Any, NDArray[Any]]:
    """Both as arrays of floats, where other columns are numbered by their values."""
    got, right = np.empty(wanted.shape), np.empty(wanted.shape)
    is_number = np.array([dtype.kind in "biuf" for dtype in wanted.infer_objects().dtypes])
    for index in range(wanted.shape[1]):
        ours, theirs = wanted.iloc[:, index], answer.iloc[:, index]
        try:
            if is_number[index]:
                right[:, index] = ours.astype(float)
                got[:, index] = as_numbers(theirs.where(theirs.notna(), np.nan), "", finite=False)
            else:
                codes, _ = pd.factorize(
                    np.concatenate([ours.astype(object), theirs.astype(object)])
                )
                right[:, index], got[:, index] = np.split(codes, 2)
        except (Failure, TypeError):
            raise _Differs("holds values of the wrong type") from None
    return got, right, is_number


def _typical(right: NDArray[Any]) -> NDArray[Any]:
    sizes = pd.DataFrame(np.abs(right)).replace([0, np.inf], np.nan)
    return sizes.median().fillna(0.01).to_numpy()  # a column of zeros is met within rounding


def _in_order(rows: NDArray[Any]) -> NDArray[Any]:
    """Rounded for sorting, so that the last digits cannot change the order."""
    return rows[np.lexsort(rows.astype(np.float32).T)]


def _has_parts(value: Any) -> bool:
    """A list or a tuple of whole values, as a function with several results returns."""
    wholes = (np.ndarray, pd.DataFrame, pd.Series, dict, set, type(None))
    if not isinstance(value, list | tuple):
        return False
    lengths = {len(part) if isinstance(part, list | tuple) else None for part in value}
    is_text = {isinstance(part, str) for part in value}
    return len(lengths) > 1 or len(is_text) > 1 or any(isinstance(part, wholes) for part in value)


def _same_shape(got: tuple[int, ...], wanted: tuple[int, ...]) -> None:
    if tuple(got) == tuple(wanted):
        return
    if len(got) != len(wanted):
        raise _Differs(f"has too {'many' if len(got) > len(wanted) else 'few'} dimensions")
    if tuple(got) == tuple(wanted)[::-1]:
        raise _Differs("has its rows and columns swapped")
    axis = next(axis for axis in range(len(got)) if got[axis] != wanted[axis])
    amount = "many" if got[axis] > wanted[axis] else "few"
    raise _Differs(f"has too {amount} {'columns' if axis else 'rows'}")


def _same_labels(got: list[Any], wanted: list[Any], what: str) -> None:
    try:
        missing, extra = set(wanted) - set(got), len(got) - len(set(got) & set(wanted))
    except TypeError:
        raise _Differs(f"has {what} of the wrong type") from None
    _require(not missing, f"lacks some of the {what} that it should have")
    _require(not extra, f"has {what} that do not belong")


def _require(condition: object, how: str, answer: Any = _NOT_GIVEN) -> None:
    if not condition:
        raise _Differs(f"{how}, and is None" if answer is None else how)

"""Making the columns of two versions of a table comparable, however they were named and spelt."""

import warnings
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from autograder.tables import Row

Keys = NDArray[np.uint64]  # one for each row; equal where the rows' values are equal
_MISSING = ["na", "n/a", "#n/a", "nan", "null"]
_EXACT_DIGITS = 15  # that a float keeps
_SAMPLED_VALUES = 200
_MIXER = np.uint64(0x9E3779B97F4A7C15)


class Column:
    """Everything is worked out for the distinct values, and then spread over the rows."""

    def __init__(self, name: str, cells: Sequence[str]) -> None:
        self.name = name.casefold()
        self._places, distinct = pd.factorize(np.array(cells, dtype=object))
        text = pd.Series(distinct, dtype=object).str.casefold()
        self.text = text.mask(text.isin(_MISSING), "")
        numbers = pd.to_numeric(self.text, errors="coerce").astype(float)
        self.numbers = numbers.mask(numbers.abs() >= 10**_EXACT_DIGITS)  # such as a long id

    def keys_of(self, reading: "pd.Series[Any]") -> Keys:
        """For each distinct value. Where the reading has none, its text stands in."""
        keys: Keys = pd.util.hash_array(reading.to_numpy(dtype=float) + 0.0)  # -0.0 is 0.0
        unread = reading.isna().to_numpy()
        keys[unread] = pd.util.hash_array(self.text.to_numpy()[unread], categorize=False)
        return keys

    def spread(self, keys: Keys) -> Keys:
        return keys[self._places]

    @cached_property
    def keys(self) -> Keys:
        return self.spread(self.keys_of(self.numbers))

    @cached_property
    def shares(self) -> "pd.Series[float]":
        return pd.Series(self.keys).value_counts(normalize=True, sort=False)

    @cached_property
    def information(self) -> float:
        """How much a value tells about which row it is in."""
        return float(-(self.shares * np.log(self.shares)).sum())

    @cached_property
    def sample(self) -> dict[Any, float]:
        """The values with the lowest keys, so that two columns of like values pick the same."""
        shares = self.shares.sort_index().head(_SAMPLED_VALUES)
        return (shares / shares.sum()).to_dict()

    @cached_property
    def decimals(self) -> int:
        numbers = self.numbers.dropna()
        exact = (n for n in range(_EXACT_DIGITS) if numbers.round(n).equals(numbers))
        return next(exact, _EXACT_DIGITS)

    @cached_property
    def dates(self) -> "list[pd.Series[float]]":
        """In seconds, with the month first and with the day first, if the column holds dates."""
        readings = []
        for day_first in (False, True):
            with warnings.catch_warnings(action="ignore"):
                if _as_dates(self.text.head(20), day_first).notna().mean() > 0.5:
                    since = _as_dates(self.text, day_first) - pd.Timestamp(0, tz="UTC")
                    readings.append(since.dt.total_seconds())
        return readings


def columns_of(header: Row, rows: list[Row]) -> list[Column]:
    return [Column(name, [row[place] for row in rows]) for place, name in enumerate(header)]


def row_keys(columns: Sequence[Keys]) -> Keys:
    combined = np.zeros_like(columns[0])
    for keys in columns:
        combined = pd.util.hash_array(combined * _MIXER + keys)
    return combined


def paired(old: list[Column], new: list[Column]) -> list[tuple[Column, Column]]:
    """By name, and then by their values, for those that were renamed."""
    pairs, unpaired, renamed = [], list(old), []
    for column in new:
        if namesake := next((other for other in unpaired if other.name == column.name), None):
            unpaired.remove(namesake)
            pairs.append((namesake, column))
        else:
            renamed.append(column)
    likenesses = [
        (_likeness(other, column), other, column) for column in renamed for other in unpaired
    ]
    for likeness, other, column in sorted(likenesses, key=lambda each: -each[0]):
        if likeness > 0.5 and other in unpaired and column in renamed:
            unpaired.remove(other)
            renamed.remove(column)
            pairs.append((other, column))
    return pairs


def comparable(old: Column, new: Column) -> tuple[Keys, Keys]:
    """The keys of both columns, under the reading by which most of their values agree."""
    best, best_overlap = (old.keys, new.keys), 0.0
    for old_reading, new_reading in _readings(old, new):
        before, after = old.keys_of(old_reading), new.keys_of(new_reading)
        overlap = pd.Series(after).isin(before).mean()
        if overlap > best_overlap + 0.1:
            best, best_overlap = (old.spread(before), new.spread(after)), overlap
        if best_overlap >= 0.9:
            break
    return best


def _readings(old: Column, new: Column) -> "Iterator[tuple[pd.Series[Any], pd.Series[Any]]]":
    yield old.numbers, new.numbers
    if old.decimals != new.decimals:
        decimals = min(old.decimals, new.decimals)
        yield old.numbers.round(decimals), new.numbers.round(decimals)
    if _is_rescaled(old.numbers, new.numbers):
        yield old.numbers.rank(method="dense"), new.numbers.rank(method="dense")
    if old.numbers.count() < len(old.text) / 2 and new.numbers.count() < len(new.text) / 2:
        for before in old.dates:
            for after in new.dates:
                yield before, after


def _is_rescaled(old: "pd.Series[float]", new: "pd.Series[float]") -> bool:
    """Whether these are the same numbers in another unit."""
    before, after = (np.unique(numbers[np.isfinite(numbers)]) for numbers in (old, new))
    if len(before) != len(after) or len(before) < 2:
        return False
    before, after = ((values - values[0]) / np.ptp(values) for values in (before, after))
    # Two samples of one population differ by about 1 / sqrt(n).
    return bool(np.abs(before - after).max() < 0.1 / np.sqrt(len(before)))


def _likeness(old: Column, new: Column) -> float:
    both = old.sample.keys() & new.sample.keys()
    return sum(min(old.sample[key], new.sample[key]) for key in both)


def _as_dates(text: "pd.Series[Any]", day_first: bool) -> "pd.Series[pd.Timestamp]":
    upper = text.str.upper()  # the T and Z of ISO dates
    return pd.to_datetime(upper, errors="coerce", format="mixed", dayfirst=day_first, utc=True)

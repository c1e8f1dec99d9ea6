"""Finding the rows of an earlier cut again in a table that has been edited since."""

import math
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from autograder.assignment.columns import Column, Keys, columns_of, comparable, paired, row_keys
from autograder.assignment.cut_history import Halves

Mask = NDArray[np.bool_]
Places = NDArray[np.intp]
Scores = NDArray[np.float64]
# Rows are looked up by parts of their columns, so one is found if an edit left any part whole.
_PARTS = 5
_NARROW = 16  # columns. A part of so few may fit many rows, so each is also left out alone.
_ROWS_TO_MEASURE_CHANCE = 1000
_RARE = 0.05  # the share of unrelated rows that may score as high as an edited row
_TIE = 1e-9


class Edited(NamedTuple):
    """The side of the row that each row seems to be an edit of."""

    given: Mask
    held: Mask
    either: Mask


def repeats_by_necessity(columns: list[Column]) -> bool:
    """With more rows than its values can form, a table's equal rows are separate cases."""
    return math.prod(len(column.shares) for column in columns) < len(columns[0].keys)


class Comparison:
    """A table beside one earlier cut. Each result has an entry for each row of the table."""

    def __init__(self, earlier: Halves, columns: list[Column], group: str) -> None:
        old_columns = columns_of(earlier.header, earlier.given + earlier.held)
        pairs = paired(old_columns, columns)
        keys = [comparable(old, new) for old, new in pairs]
        self._old, self._new = [old for old, _ in keys], [new for _, new in keys]
        self._group = [
            place for place, (_, new) in enumerate(pairs) if new.name == group.casefold()
        ]
        self._weights = np.array([min(old.information, new.information) for old, new in pairs])
        self._whole = min(sum(c.information for c in table) for table in (old_columns, columns))
        self._was_given = np.arange(len(earlier.given) + len(earlier.held)) < len(earlier.given)

        self.given = np.zeros(len(columns[0].keys), dtype=bool)
        self.held = self.given.copy()
        self._gone = np.ones_like(self._was_given)
        # Tables that share little, such as only their label, do not share rows.
        if pairs and self._weights.sum() >= self._whole / 2:
            old, new = row_keys(self._old), row_keys(self._new)
            if repeats_by_necessity(columns):
                old, new = _with_copy_number(old), _with_copy_number(new)
            self.given = _is_in(new, old[self._was_given])
            self.held = _is_in(new, old[~self._was_given])
            self._gone = ~_is_in(old, new)
        # All the rows of a group share its value, so that does not say which row is which.
        self._whole -= self._weights[self._group].sum()
        self._weights[self._group] = 0

    @property
    def in_given_group(self) -> Mask:
        if not self._group:
            return np.zeros_like(self.given)
        place = self._group[0]
        return _is_in(self._new[place], self._old[place][self._was_given])

    def edited(self, unknown: Mask) -> Edited:
        rows = np.flatnonzero(unknown)
        most = self._weights.sum()
        # A row that is still in its group goes with it, so there the one cell is the group's.
        one_cell = 0 if self._group else self._weights.max(initial=0)
        one_cell_changed = max(most - one_cell, self._whole / 2) - _TIE
        scores = np.zeros((2, len(unknown)))  # against the given rows, and against the held ones
        by_chance = 0.0  # the share of unrelated rows that would resemble one
        for side, was_here in enumerate((self._was_given, ~self._was_given)):
            gone = np.flatnonzero(was_here & self._gone)
            if len(rows) and len(gone) and most:
                unrelated = self._unrelated_scores(np.flatnonzero(~was_here), gone)
                bar = min(float(np.quantile(unrelated, 1 - _RARE)) + _TIE, one_cell_changed)
                found = self._best_scores(self._new, rows, gone)
                scores[side, rows] = np.where(found > bar, found, 0)
                by_chance = max(by_chance, float(np.mean(unrelated > bar)))
        given, held = scores[0] > scores[1] + _TIE, scores[1] > scores[0] + _TIE
        either = (scores[0] > 0) & ~(given | held)

        resembling = np.count_nonzero(scores.max(axis=0))
        true_edits = float(resembling)
        if by_chance < 1 - _RARE:
            true_edits = max(resembling - by_chance * len(rows), 0) / (1 - by_chance)
        explained = (given | either).sum() * true_edits / max(resembling, 1)
        unexplained = max(round((self._was_given & self._gone).sum() - explained), 0)
        is_mostly_new = len(rows) - true_edits > len(unknown) / 2
        if is_mostly_new and unexplained > self._was_given.sum() / 2:
            # Another table has taken its place, so a likeness counts only if it is close and rare.
            is_clear = (scores.max(axis=0) > one_cell_changed) & (by_chance <= _RARE)
            return Edited(given & is_clear, held & is_clear, either & is_clear)
        # A given row that is gone may have been edited beyond recognition.
        strangers = np.flatnonzero(unknown & ~(given | held | either))
        either[self._likest_to_given(strangers)[:unexplained]] = True
        return Edited(given, held, either)

    def _likest_to_given(self, rows: Places) -> Places:
        gone = np.flatnonzero(self._was_given & self._gone)
        if not (len(rows) and len(gone) and self._weights.sum()):
            return rows
        return rows[np.argsort(-self._best_scores(self._new, rows, gone), kind="stable")]

    def _unrelated_scores(self, other_side: Places, gone: Places) -> Scores:
        """Rows of the other side are known to be different rows, from the same population."""
        sample = other_side[:: len(other_side) // _ROWS_TO_MEASURE_CHANCE + 1]
        return self._best_scores(self._old, sample, gone) if len(sample) else np.zeros(1)

    def _best_scores(self, table: list[Keys], rows: Places, gone: Places) -> Scores:
        """For each row, the information in the cells that it shares with its likest gone row."""
        sought, known = [keys[rows] for keys in table], [keys[gone] for keys in self._old]
        best = np.zeros(len(rows))
        for lookup in self._lookups:
            known_keys = pd.Series(row_keys([known[place] for place in lookup])).drop_duplicates()
            sought_keys = pd.Index(row_keys([sought[place] for place in lookup]))
            found = pd.Index(known_keys).get_indexer(sought_keys)
            hits = np.flatnonzero(found >= 0)
            partners = known_keys.index.to_numpy()[found[hits]]
            score = np.zeros(len(hits))
            for weight, ours, theirs in zip(self._weights, sought, known, strict=True):
                score += weight * (ours[hits] == theirs[partners])
            best[hits] = np.maximum(best[hits], score)
        return best

    @cached_property
    def _lookups(self) -> set[tuple[int, ...]]:
        ranked = [place for place in np.argsort(-self._weights).tolist() if self._weights[place]]
        parts = [ranked[first::_PARTS] for first in range(min(_PARTS, len(ranked)))]
        lookups: set[tuple[int, ...]] = {(ranked[0],)}  # such as an id
        if 1 < len(ranked) <= _NARROW:
            lookups.update(combinations(ranked, len(ranked) - 1))
        for size in range(1, len(parts) + 1):
            for chosen in combinations(parts, size):
                lookups.add(tuple(place for part in chosen for place in part))
        return lookups


def _is_in(keys: Keys, others: Keys) -> Mask:
    return pd.Series(keys).isin(others).to_numpy(copy=True)


def _with_copy_number(keys: Keys) -> Keys:
    copies = pd.Series(keys).groupby(keys).cumcount()
    return row_keys([keys, np.array(copies, dtype=np.uint64)])

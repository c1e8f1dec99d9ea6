"""Choosing each row's side of a cut. A row that students were given is never held out."""

import random

import numpy as np
import pandas as pd

from autograder.assignment.columns import Column, Keys, row_keys
from autograder.assignment.cut_history import Halves
from autograder.assignment.row_matching import Comparison, Mask, repeats_by_necessity
from autograder.assignment.settings import Split


def held_out(
    header: tuple[str, ...], table: list[Column], split: Split, past: list[Halves]
) -> Mask:
    if split.group:
        groups = table[header.index(split.group)].keys
    elif repeats_by_necessity(table):
        groups = np.arange(len(table[0].keys), dtype=np.uint64)
    else:
        groups = row_keys([column.keys for column in table])  # equal rows stay together
    given, held = _earlier_sides(table, groups, split, past)
    return draw(groups, split, given, held)


def draw(groups: Keys, split: Split, given: Mask, held: Mask) -> Mask:
    """Adds groups that have no side yet to the holdout, until it has its share."""
    numbers, _ = pd.factorize(groups)
    sizes = np.bincount(numbers)
    is_given = np.bincount(numbers, given) > 0
    is_held = (np.bincount(numbers, held) > 0) & ~is_given
    chance = random.Random(split.seed).random  # the one method whose results Python keeps stable
    order = np.argsort([chance() for _ in sizes], kind="stable")
    free = order[~(is_given | is_held)[order]]
    lacking = round(split.holdout * len(groups)) - sizes[is_held].sum()
    rows_before = np.cumsum(sizes[free]) - sizes[free]
    is_held[free[rows_before < lacking]] = True
    return is_held[numbers]


def _earlier_sides(
    table: list[Column], groups: Keys, split: Split, past: list[Halves]
) -> tuple[Mask, Mask]:
    """Which rows were given, and which held out. Where a row may be both, given counts."""
    comparisons = [Comparison(halves, table, split.group) for halves in reversed(past)]
    given, held = np.zeros((2, len(groups)), dtype=bool)
    for comparison in comparisons:
        given |= comparison.given
        held |= comparison.held

    may_be_given = np.zeros_like(given)
    for comparison in comparisons:
        edited = comparison.edited(unknown=~(given | held))
        given |= edited.given
        held |= edited.held
        may_be_given |= edited.either | comparison.in_given_group
    in_held_group = pd.Series(groups).isin(groups[held]).to_numpy()
    return given | (may_be_given & ~in_held_group), held

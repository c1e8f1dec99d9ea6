"""Pairs of submissions whose own code is alike: a lead for a person, never a grade."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from markupsafe import Markup

from autograder.records.grades import Grade
from autograder.records.outline import Outline
from autograder.records.results import SubmissionResult
from autograder.reports import highlight
from autograder.reports.fingerprints import statements

# Code that more students share than this is how the task is done, not a sign of copying.
COMMON_SHARE, COMMON_AT_LEAST, COMMON_AT_MOST = 0.1, 4, 30
# Less own code than this (about eight lines) is scored as if it were this much, so that two
# students who filled a few blanks alike stay far from 1.
ENOUGH_FINGERPRINTS = 60
MIN_SIMILARITY = 0.4
MIN_STATEMENTS = 3


class Work(NamedTuple):
    student_id: str
    cells: tuple[tuple[int, str], ...]  # number and source of each code cell that they changed


class Line(NamedTuple):
    html: Markup
    shared: bool


@dataclass(frozen=True)
class Pair:
    a: Work
    b: Work
    similarity: float  # the part of the shorter work's uncommon code that the other has too
    # Each side's fingerprints that a few others have. Pairs share these lists, to stay small.
    matches: tuple[list[int], list[int]]

    @property
    def row(self) -> tuple[str, str, float]:
        """student_a, student_b, similarity"""
        return self.a.student_id, self.b.student_id, self.similarity

    def excerpts(self, work: Work) -> Iterator[tuple[int, list[Line]]]:
        """The cells of one side that hold shared code, with those lines marked."""
        shared = frozenset(self.matches[0]).intersection(self.matches[1])
        for number, source in work.cells:
            found = (s for s in statements(source) if s.fingerprints & shared)
            if marked := {line for statement in found for line in statement.lines}:
                lines = highlight.python(source).split("\n")
                yield number, [Line(html, index in marked) for index, html in enumerate(lines)]


def class_pairs(
    outline: Outline, grades: Iterable[Grade], load: Callable[[str], SubmissionResult]
) -> list[Pair]:
    """Like `similar_pairs`, with one member standing for each group that handed in together."""
    students = sorted((grade.student for grade in grades), key=lambda student: student.student_id)
    senders = {s.group or (s.student_id,): s.student_id for s in students}
    return similar_pairs(outline, map(load, senders.values()))


def similar_pairs(outline: Outline, results: Iterable[SubmissionResult]) -> list[Pair]:
    """Highest first. `results` is read once and only code is kept, so it may be a generator."""
    ordered = sorted(work for work in map(_own_work, results) if work.cells)
    sizes = np.zeros(len(ordered))  # how much uncommon code each student has
    matches: list[list[int]] = [[] for _ in ordered]  # the part of it that others have too
    holders: dict[int, np.ndarray] = {}
    for fingerprint, members in _uncommon(outline, ordered):
        if len(members) == 1:
            sizes[members[0]] += 1
            continue
        holders[fingerprint] = np.array(members)
        sizes[members] += _weight(len(members))
        for member in members:
            matches[member].append(fingerprint)

    pairs = []
    for first, own in enumerate(matches):
        if not own:
            continue
        partners = [holders[fingerprint] for fingerprint in own]
        lengths = np.array([len(members) for members in partners])
        weights = np.repeat(_weight(lengths), lengths)
        overlap = np.bincount(np.concatenate(partners), weights, minlength=len(ordered))
        scores = overlap / np.maximum(np.minimum(sizes, sizes[first]), ENOUGH_FINGERPRINTS)
        for second in np.flatnonzero(scores[first + 1 :] >= MIN_SIMILARITY) + first + 1:
            score = round(float(scores[second]), 3)
            pair = Pair(ordered[first], ordered[second], score, (own, matches[second]))
            if _spans_enough_statements(pair):
                pairs.append((-score, -overlap[second], first, second, pair))
    return [pair for *_, pair in sorted(pairs)]


def _own_work(result: SubmissionResult) -> Work:
    cells = (cell for cell in result.cells if cell.kind == "code" and not cell.provided)
    return Work(result.student_id, tuple((cell.number, cell.source) for cell in cells))


def _uncommon(outline: Outline, works: Sequence[Work]) -> Iterator[tuple[int, list[int]]]:
    """Each fingerprint that is not the template's and that few have, with who has it."""
    template = _fingerprints(outline.template_code)
    holders: dict[int, list[int]] = defaultdict(list)
    for index, work in enumerate(works):
        for fingerprint in _fingerprints(source for _, source in work.cells) - template:
            holders[fingerprint].append(index)
    few = min(max(COMMON_SHARE * len(works), COMMON_AT_LEAST), COMMON_AT_MOST)
    limit = max(2, min(few, len(works) // 2))
    return (entry for entry in holders.items() if len(entry[1]) <= limit)


def _weight(holders: int | np.ndarray) -> np.ndarray:
    """Code that only two students have counts in full, and less with each further one."""
    return np.asarray((holders - 1) ** -0.5)


def _fingerprints(sources: Iterable[str]) -> set[int]:
    return set().union(*(s.fingerprints for source in sources for s in statements(source)))


def _spans_enough_statements(pair: Pair) -> bool:
    """One long line, such as a pasted list of columns, is not a copied piece of work."""
    theirs, found = frozenset(pair.matches[1]), set()
    for _, source in pair.a.cells:
        found |= {
            s.fingerprints for s in statements(source) if not theirs.isdisjoint(s.fingerprints)
        }
        if len(found) >= MIN_STATEMENTS:
            return True
    return False

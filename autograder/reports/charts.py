"""The bars and marks of a histogram, in percent of its width. A template draws them as SVG."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from autograder.records.results import Metric


class Bar(NamedTuple):
    low: float
    high: float
    students: int


class Histogram(NamedTuple):
    bars: list[Bar]
    ticks: list[float]
    outside: int  # values beyond the axis, which the end bars count

    @property
    def tallest(self) -> int:
        return max(1, *(bar.students for bar in self.bars))

    def position(self, value: float) -> float:
        low, high = self.bars[0].low, self.bars[-1].high
        return round(100 * (value - low) / (high - low), 2)


def histogram(values: Sequence[float], low: float, high: float, bins: int = 20) -> Histogram:
    """About `bins` bars of a round width that cover `low` to `high`."""
    width = _round_up(((high - low) or abs(high) or 1) / bins)
    first = math.floor(low / width + 1e-9)
    last = max(math.ceil(high / width - 1e-9), first + 1)
    start, end = first * width, last * width
    counts = Counter(
        min(math.floor(min(max(value, start), end) / width + 1e-9), last - 1) for value in values
    )
    every = int(_round_up((last - first) / 6 if last - first > 6 else 1))
    return Histogram(
        bars=[Bar(i * width, (i + 1) * width, counts[i]) for i in range(first, last)],
        ticks=[i * width for i in range(first, last + 1) if i % every == 0],
        outside=sum(not start - width / 1e6 <= value <= end + width / 1e6 for value in values),
    )


def metric_histogram(values: Sequence[float], metric: Metric) -> Histogram:
    """Centred on the thresholds, so that one diverged model does not flatten the class."""
    marks = sorted(mark for mark in (metric.full, metric.zero) if math.isfinite(mark)) or [0]
    reach = max(marks[-1] - marks[0], abs(marks[0]) / 10) or 1
    low = max(min(values), marks[0] - 3 * reach)
    high = min(max(values), marks[-1] + 3 * reach)
    return histogram(values, min(low, marks[0] - reach / 3), max(high, marks[-1] + reach / 3), 30)


def _round_up(value: float) -> float:
    """To 1, 2 or 5 times a power of ten."""
    power = 10.0 ** math.floor(math.log10(value))
    return next(step * power for step in (1, 2, 5, 10) if step * power >= value * (1 - 1e-9))

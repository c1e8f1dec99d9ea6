"""A bar is one call of `expect.metric`: its thresholds, and how each answer fares against them."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal

from autograder.authoring.calibration.trials import SOLUTION, Trial
from autograder.records.results import Metric


@dataclass
class AnswerSpread:
    answer: str
    correct: bool
    values: list[float] = field(default_factory=list)
    # False for a wrong answer that clears this bar and loses its points to another check.
    relies_on_bar: bool = False

    @property
    def mean(self) -> float:
        return statistics.mean(self.values)

    @property
    def deviation(self) -> float:
        return statistics.stdev(self.values) if len(self.values) > 1 else 0

    @property
    def role(self) -> str:
        if self.correct:
            return "correct"
        return "wrong" if self.relies_on_bar else "caught elsewhere"


@dataclass
class MetricBar:
    question: str
    check: str
    metric: Metric  # for its name, thresholds and direction
    spreads: dict[str, AnswerSpread] = field(default_factory=dict)
    constant: float | None = None

    @property
    def title(self) -> str:
        return f"{self.question}: {self.metric.name} in {self.check}"

    def lead(self, value: float, threshold: float) -> float:
        """By how much `value` is better than `threshold`."""
        return value - threshold if self.metric.higher_is_better else threshold - value

    def worst(self, values: Sequence[float]) -> float:
        return min(values) if self.metric.higher_is_better else max(values)

    def best(self, values: Sequence[float]) -> float:
        return max(values) if self.metric.higher_is_better else min(values)

    def having(self, role: str) -> list[AnswerSpread]:
        return [spread for spread in self.spreads.values() if spread.role == role]

    def deviation(self, spread: AnswerSpread) -> float:
        """An answer that hardly varies still stands for students' variants of it, which do."""
        solution = self.spreads.get(SOLUTION, spread)
        return max(spread.deviation, solution.deviation if spread.correct else 0)

    def room(self, spread: AnswerSpread) -> float:
        """Standard deviations from the mean to full marks: negative on the losing side."""
        lead, deviation = self.lead(spread.mean, self.metric.full), self.deviation(spread)
        return lead / deviation if deviation > 1e-9 * abs(lead) else math.copysign(math.inf, lead)

    def proposed_full(self, margin: float) -> float | None:
        way = -1 if self.metric.higher_is_better else 1
        edges = [
            edge
            for spread in self.having("correct")
            for edge in (spread.mean + way * margin * self.deviation(spread), *spread.values)
        ]
        return _rounded(self.worst(edges), up=way > 0) if edges else None

    def proposed_zero(self) -> float | None:
        """The best that a constant, or a wrong answer that only this bar stops, has scored."""
        rivals = [value for spread in self.having("wrong") for value in spread.values]
        if self.constant is not None:
            rivals.append(self.constant)
        return _rounded(self.best(rivals), up=self.metric.higher_is_better) if rivals else None


def collect_bars(trials: Sequence[Trial]) -> list[MetricBar]:
    bars: dict[tuple[str, int], MetricBar] = {}
    for trial in trials:
        results = [trial.results[seed] for seed in sorted(trial.results)]
        for question in (question for result in results for question in result.questions):
            full_marks = all(check.status == "passed" for check in question.checks)
            for check in question.checks:
                for place, metric in enumerate(check.metrics):
                    bar = bars.setdefault(
                        (check.id, place), MetricBar(question.name, check.id, metric)
                    )
                    spread = bar.spreads.setdefault(
                        trial.name, AnswerSpread(trial.name, trial.correct)
                    )
                    spread.values.append(metric.value)
                    spread.relies_on_bar |= full_marks or bar.lead(metric.value, metric.full) < 0
                    if constants := [c for c in (bar.constant, metric.constant) if c is not None]:
                        bar.constant = bar.best(constants)
    return list(bars.values())


def _rounded(value: float, *, up: bool) -> float:
    """To three significant digits."""
    context = Context(prec=3, rounding=ROUND_CEILING if up else ROUND_FLOOR)
    return float(context.plus(Decimal(repr(value))))

"""What a class's grades have in common."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import NamedTuple

from autograder.records.grades import Grade
from autograder.records.outline import Outline, Question
from autograder.records.results import CheckResult, Metric

# A check is suspect when at most this share passes it, out of at least this many who reached it.
SUSPECT_PASS_RATE, SUSPECT_MIN_STUDENTS = 0.2, 5


@dataclass
class CheckTally:
    question: Question
    check: CheckResult  # any one student's, for its title and points
    outcomes: Counter[str] = field(default_factory=Counter)

    @property
    def reached(self) -> int:
        return self.outcomes.total() - self.outcomes["skipped"]

    @property
    def suspect(self) -> bool:
        enough = self.reached >= SUSPECT_MIN_STUDENTS
        return enough and self.outcomes["passed"] <= SUSPECT_PASS_RATE * self.reached


class QuestionTally(NamedTuple):
    question: Question
    mean: float | None
    waiting: int
    checks: list[CheckTally]


class Mistake(NamedTuple):
    question: Question
    summary: str
    grades: list[Grade]


class Spread(NamedTuple):
    question: Question
    check: CheckResult
    metric: Metric  # any one student's, for its name and thresholds
    values: list[float]

    @property
    def at_full_marks(self) -> int:
        sign = 1 if self.metric.higher_is_better else -1
        return sum(sign * value >= sign * self.metric.full for value in self.values)


def tally_questions(outline: Outline, grades: Sequence[Grade]) -> list[QuestionTally]:
    checks: dict[str, dict[str, CheckTally]] = defaultdict(dict)
    for _, question, check in _every_check(outline, grades):
        tallies = checks[question.name]
        if check.id not in tallies:
            tallies[check.id] = CheckTally(question, check)
        tallies[check.id].outcomes[check.status] += 1
    found = []
    for index, question in enumerate(outline.questions):
        scores = [grade.questions[index].score for grade in grades if grade.score is not None]
        given = [score for score in scores if score is not None]
        # Until most are marked, the few scores are mainly those of empty answers.
        mean = fmean(given) if 2 * len(given) > len(scores) else None
        own = list(checks[question.name].values())
        found.append(QuestionTally(question, mean, len(scores) - len(given), own))
    return found


def common_mistakes(outline: Outline, grades: Sequence[Grade]) -> list[Mistake]:
    """Commonest first. A skipped check only repeats the mistake that it waited on."""
    found: dict[tuple[str, str], Mistake] = {}
    for grade, question, check in _every_check(outline, grades):
        if check.feedback and check.status in ("failed", "partial"):
            summary = check.feedback.summary
            mistake = found.setdefault((question.name, summary), Mistake(question, summary, []))
            if not mistake.grades or mistake.grades[-1] is not grade:
                mistake.grades.append(grade)
    # Among equally common ones, a good student's slip says more than an untouched notebook.
    return sorted(
        found.values(), key=lambda m: (-len(m.grades), -max(g.score or 0 for g in m.grades))
    )


def metric_spreads(outline: Outline, grades: Sequence[Grade]) -> list[Spread]:
    found: dict[tuple[int, str, int], Spread] = {}
    for _, question, check in _every_check(outline, grades):
        for index, metric in enumerate(check.metrics):
            if not math.isnan(metric.value):
                key = question.number, check.id, index
                spread = found.setdefault(key, Spread(question, check, metric, []))
                spread.values.append(metric.value)
    return sorted(found.values(), key=lambda spread: spread.question.number)


def _every_check(
    outline: Outline, grades: Sequence[Grade]
) -> Iterator[tuple[Grade, Question, CheckResult]]:
    questions = {question.name: question for question in outline.questions}
    return (
        (grade, questions[result.name], check)
        for grade in grades
        for result in grade.result.questions
        if result.name in questions
        for check in result.telling_checks
    )

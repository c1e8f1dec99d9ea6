"""What the runs say about an assignment: faults, which fail the command, and cautions."""

from collections.abc import Iterator

from autograder.assignment.model import Assignment
from autograder.authoring.answers import Answer
from autograder.authoring.calibration.bars import MetricBar
from autograder.authoring.calibration.trials import SOLUTION, Trial
from autograder.grading.solution import explain
from autograder.records.results import QuestionResult, SubmissionResult


def seeds_as_declared(trial: Trial) -> int:
    return sum(
        not any(_fault(trial.answer, question) for question in _autograded(result))
        for result in trial.results.values()
    )


def trial_faults(trial: Trial) -> Iterator[str]:
    found: dict[str, dict[int, QuestionResult]] = {}
    for seed, result in sorted(trial.results.items()):
        for question in _autograded(result):
            if fault := _fault(trial.answer, question):
                found.setdefault(fault, {})[seed] = question
    for fault, cases in found.items():
        seed, question = next(iter(cases.items()))
        how_often = f"on {len(cases)} of {len(trial.results)} seeds, such as {seed}"
        yield f"{trial.name} {fault} {how_often}.\n{explain(question)}".rstrip()


def trial_cautions(assignment: Assignment, trial: Trial) -> Iterator[str]:
    for name, loss in trial.answer.loses.items():
        told = [
            explain(question, for_staff=False).lower()
            for result in trial.results.values()
            for question in result.questions
            if question.name == name and question.score != assignment.question(name).points
        ]
        if untold := sum(loss.says.lower() not in text for text in told):
            yield f"{trial.name} is not told {loss.says!r} on {untold} of {len(told)} seeds."


def bar_faults(bar: MetricBar) -> Iterator[str]:
    if bar.constant is not None and bar.lead(bar.constant, bar.metric.full) >= 0:
        yield (
            f"{bar.title}: a constant prediction scores {bar.constant:.4g} and passes. Make the "
            "bar harder, or use a metric that rewards no constant."
        )


def bar_cautions(bar: MetricBar, margin: float) -> Iterator[str]:
    for caution in (*_about_constant(bar), *_about_spreads(bar, margin)):
        yield f"{bar.title}: {caution}"


def _about_constant(bar: MetricBar) -> Iterator[str]:
    if bar.constant is None:
        yield "no constant prediction was tried. Give expect.metric its score as constant=."
    elif (
        bar.lead(bar.constant, bar.metric.zero) > 0 and bar.lead(bar.constant, bar.metric.full) < 0
    ):
        yield f"a constant prediction scores {bar.constant:.4g}, which earns part of the points."


def _about_spreads(bar: MetricBar, margin: float) -> Iterator[str]:
    for spread in bar.having("correct"):
        if 0 <= (room := bar.room(spread)) < margin:
            yield f"{spread.answer} is only {room:.1f} standard deviations from losing points."
    for spread in bar.having("wrong"):
        if -margin < (room := bar.room(spread)) < 0:
            yield f"{spread.answer} is only {-room:.1f} standard deviations from passing."
    solution = bar.spreads.get(SOLUTION)
    if solution and len(solution.values) > 1 and len(set(solution.values)) == 1:
        yield (
            "the solution scores the same on every seed, so its margin is unknown. If it sets a "
            "seed or a random_state, add an answer that does not."
        )
    full, zero = bar.proposed_full(margin), bar.proposed_zero()
    if full is not None and zero is not None and bar.lead(zero, full) >= 0:
        yield (
            "no threshold keeps that margin and also stops every wrong answer and the constant. "
            "Catch such a mistake with a check that does not depend on chance."
        )


def _autograded(result: SubmissionResult) -> list[QuestionResult]:
    return [question for question in result.questions if question.checks]


def _fault(answer: Answer, question: QuestionResult) -> str:
    if question.score is None:
        return f"needs review in question {question.name}"
    full_marks = all(check.score == check.points for check in question.checks)
    if question.name in answer.loses:
        return f"is wrong but passes question {question.name}" if full_marks else ""
    return "" if full_marks else f"is correct but loses points in question {question.name}"

"""Grading one submission, from its file to its result."""

import contextlib
import math
import time
from collections.abc import Callable, Mapping
from pathlib import Path

from msgspec.structs import replace

from autograder.assignment.expected import ExpectedValues
from autograder.checks.suite import Suite
from autograder.grading import verdicts
from autograder.grading.jobs import Job
from autograder.grading.layout import OURS
from autograder.grading.loop import Place, not_run, run_checks
from autograder.grading.plan import Plan, make_plan
from autograder.grading.run import Budget, NotebookRun
from autograder.grading.solution import SolutionFacts
from autograder.notebook.reading import Unreadable, read_notebook
from autograder.records.outline import Question
from autograder.records.results import CheckResult, QuestionResult, SubmissionResult
from autograder.runtime.spawning import KernelSource

_Found = dict[Place, dict[str, CheckResult]]  # by the id of their check


def grade_submission(
    suite: Suite,
    job: Job,
    kernels: KernelSource,
    expected: ExpectedValues,
    last_start: float = math.inf,
    watch: Callable[[SubmissionResult], None] | None = None,
) -> SubmissionResult:
    """`watch` is given the result so far after each check. `Budget` explains `last_start`."""
    began, submission = time.monotonic(), job.submission
    try:
        saved = read_notebook(Path(submission.notebook)).cells
    except Unreadable as cause:
        student_id = submission.student_id
        return SubmissionResult(student_id=student_id, status="unreadable", problem=str(cause))
    solution = SolutionFacts.of(suite.assignment, expected)
    assignment = solution.with_room(suite.assignment)
    questions = [q for q in assignment.questions if job.only is None or q.name in job.only]
    checked = [question.name for question in questions if not question.written]
    budget = Budget(assignment.settings.limits, last_start)
    plan = make_plan(assignment, saved, submission.helpers, job.seed)
    plan.runs_to_the_end = job.only is None
    found: _Found = {place: {} for place in plan.places(checked)}

    def result_so_far(machine_trouble: str = "") -> SubmissionResult:
        results = [_judge(suite, question, plan, found) for question in questions]
        holds = tuple(verdicts.holds(plan, results, solution.failing, machine_trouble))
        must_wait = holds or any(result.score is None for result in results)
        return SubmissionResult(
            student_id=submission.student_id,
            status="needs_review" if must_wait else "graded",
            questions=tuple(results),
            holds=holds,
        )

    def check(plan: Plan, places: Mapping[Place, Place]) -> NotebookRun:
        """`places` gives the place in `found` for each place of this run."""
        copies = [p for p in places if any(check.hidden for check in suite.checks[p.question])]
        with contextlib.closing(NotebookRun(plan, kernels, budget, copies)) as run:
            for place, result in run_checks(suite, run, list(places), expected):
                _keep(result, found[places[place]])
                if watch:
                    watch(result_so_far(run.machine_trouble))
        return run

    run = check(plan, {place: place for place in found})
    machine_trouble = run.machine_trouble
    if solution.in_sequence and assignment.other_tool:
        # As the course's own tool runs it, with hidden tests in place. None of it is shown.
        swapped = assignment.other_tool.full_cells
        whole = make_plan(assignment, saved, submission.helpers, job.seed, swapped)
        whole.runs_to_the_end = False
        second = check(whole, {place._replace(copy_at=None): place for place in found})
        machine_trouble = machine_trouble or second.machine_trouble
    return replace(
        result_so_far(machine_trouble),
        cells=tuple(cell for cell in plan.cells if cell.number != OURS),
        adaptations=tuple(plan.adaptations),
        seconds=round(time.monotonic() - began, 3),
        device=run.device,
    )


def _keep(result: CheckResult, found: dict[str, CheckResult]) -> None:
    """Hidden inputs may reach a second run's text, so it changes a public result only for more."""
    first = found.get(result.id)
    if not first or result.hidden or result.status == "passed" or result.score > first.score:
        found[result.id] = result


def _judge(suite: Suite, question: Question, plan: Plan, found: _Found) -> QuestionResult:
    if question.written:
        return verdicts.judge_written(question, plan)
    checks = suite.checks[question.name]
    tries = [
        tuple(
            results.get(check.id) or not_run(check, "Grading did not finish.") for check in checks
        )
        for place, results in found.items()
        if place.question == question.name
    ]
    best = max(tries, key=lambda results: sum(result.score for result in results))
    return verdicts.judge_autograded(question, plan, best)

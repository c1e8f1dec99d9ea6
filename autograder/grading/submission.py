"""Grading one submission, in a process whose checks have been collected."""

import contextlib
import time
from collections.abc import Sequence
from pathlib import Path

from autograder.assignment.expected import ExpectedValues
from autograder.checks.plugin import Scoring
from autograder.checks.session import run_checks
from autograder.grading import verdicts
from autograder.grading.foreign.submission import ForeignGrading, Watch
from autograder.grading.jobs import Job
from autograder.grading.plan import Plan, make_plan
from autograder.grading.reading import SubmittedCell, Unreadable, read_notebook
from autograder.grading.run import NotebookRun
from autograder.records.results import QuestionResult, SubmissionResult
from autograder.runtime.spawning import KernelSource


def grade_submission(
    scoring: Scoring,
    job: Job,
    kernels: KernelSource,
    expected: ExpectedValues,
    watch: Watch | None = None,
) -> SubmissionResult:
    """`watch` follows an Otter or nbgrader course, whose tests pass through no hook of pytest."""
    began, assignment, submission = time.monotonic(), scoring.assignment, job.submission
    try:
        submitted = read_notebook(Path(submission.notebook))
    except Unreadable as cause:
        return SubmissionResult(
            student_id=submission.student_id, status="unreadable", problem=str(cause)
        )
    if assignment.foreign:
        grading = ForeignGrading(assignment, job, submitted, expected, watch)
        results, plan, device = grading.run(kernels), grading.plan, grading.device
    else:
        results, plan, device = _run_checks(scoring, job, submitted, kernels, expected)
    return SubmissionResult(
        student_id=submission.student_id,
        status="needs_review" if any(result.score is None for result in results) else "graded",
        questions=results,
        cells=tuple(plan.cells),
        adaptations=tuple(plan.adaptations),
        seconds=round(time.monotonic() - began, 3),
        device=device,
    )


def _run_checks(
    scoring: Scoring,
    job: Job,
    submitted: Sequence[SubmittedCell],
    kernels: KernelSource,
    expected: ExpectedValues,
) -> tuple[tuple[QuestionResult, ...], Plan, str]:
    assignment, submission = scoring.assignment, job.submission
    seed = assignment.settings.seed if job.seed is None else job.seed
    plan = make_plan(assignment, submitted, submission.helpers, seed)
    questions = [q for q in assignment.questions if job.only is None or q.name in job.only]
    names = [question.name for question in questions]
    hidden = {c.question for c in scoring.checks.values() if c.hidden and c.question in names}

    with contextlib.closing(NotebookRun(assignment, plan, kernels, sorted(hidden))) as run:
        if job.only is not None:
            run.last_cell = max(map(run.position, names), default=0)
        scoring.begin(run, expected)
        run_checks(scoring, names)
        if run.failure:
            raise run.failure
        run.finish()

    verdicts.note_errors(plan.cells)
    results = tuple(
        verdicts.judge_written(question, plan)
        if question.written
        else verdicts.judge_autograded(question, plan, scoring.results_of(question.name))
        for question in questions
    )
    return results, plan, run.device

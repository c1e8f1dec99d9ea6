"""Grading one notebook against a clock, with each check's result kept as soon as it is known."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest
from msgspec.structs import replace

from autograder.assignment.expected import ExpectedValues
from autograder.checks.plugin import Scoring, Work
from autograder.checks.session import with_checks
from autograder.gradescope.source import Source
from autograder.grading.jobs import Job
from autograder.grading.submission import grade_submission
from autograder.grading.warm import warm_kernels
from autograder.records.results import CheckResult, Feedback, QuestionResult, SubmissionResult
from autograder.records.submission import Submission
from autograder.runtime.host.machine import strongest_isolation

_NOT_RUN = Feedback("Not graded: grading ended before this check.")
# Is given the results so far, and whether every check has been run.
Save = Callable[[SubmissionResult, bool], None]


def grade_in_time(
    source: Source, submission: Submission, secrets: Path, last_start: float, save: Save
) -> None:
    """`last_start` is a time of `time.monotonic`. `secrets` is closed to the notebook."""
    scoring = _TimedScoring(source, last_start, save)
    # Nobody sees the notebook's output, so the cells after the last question are not run.
    names = tuple(question.name for question in source.assignment.questions)
    job = Job(submission=submission, only=names)
    with warm_kernels(source.assignment, [secrets]) as kernels:

        def grade() -> None:
            isolated = replace(kernels, isolation=strongest_isolation(kernels))
            print(f"Isolation: {isolated.isolation}")
            result = grade_submission(scoring, job, isolated, source.expected, scoring.watch)
            save(scoring.filled(result), not scoring.cut_short)

        with_checks(scoring, grade)


class _TimedScoring(Scoring):
    def __init__(self, source: Source, last_start: float, save: Save) -> None:
        super().__init__(source.assignment)
        self._last_start, self._save = last_start, save
        self.cut_short = False
        self._reached = 0  # how many of the notebook's cells have been run

    def begin(self, work: Work, expected: ExpectedValues) -> None:
        super().begin(work, expected)
        self._notebook: Any = work

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> bool | None:
        """Once time is short, leaves out the checks that need more cells to be run."""
        self._save_so_far()
        position = self._notebook.position(self.checks[item].question)
        if time.monotonic() > self._last_start:
            self._notebook.last_cell = self._reached
            if position > self._reached:
                self.cut_short = True
                return True
        self._reached = max(self._reached, position)
        return None

    def watch(self, so_far: tuple[QuestionResult, ...]) -> bool:
        """The same for Otter's and nbgrader's tests: whether to begin another question."""
        self._save(SubmissionResult(student_id="", status="needs_review", questions=so_far), False)
        self.cut_short = time.monotonic() > self._last_start
        return not self.cut_short

    def filled(self, result: SubmissionResult) -> SubmissionResult:
        """With a result for each check that was not run."""
        return replace(result, questions=tuple(map(self._filled, result.questions)))

    def _save_so_far(self) -> None:
        questions = tuple(
            QuestionResult(name=question.name, score=None, checks=self.results_of(question.name))
            for question in self.assignment.questions
        )
        so_far = SubmissionResult(student_id="", status="needs_review", questions=questions)
        self._save(self.filled(so_far), False)

    def _filled(self, question: QuestionResult) -> QuestionResult:
        left = tuple(
            CheckResult(
                id=check.id,
                title=check.title,
                hidden=check.hidden,
                points=check.points,
                score=0,
                status="error",
                feedback=_NOT_RUN,
            )
            for check in self.checks.values()
            if check.question == question.name and check not in self.results
        )
        return replace(question, score=None, checks=question.checks + left) if left else question

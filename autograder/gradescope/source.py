"""What `build` leaves in gradescope.zip for the runner, and grading with it."""

import math
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from autograder.assignment.expected import ExpectedValues
from autograder.assignment.manifest import PackedAssignment
from autograder.grading.environment import warm_kernels
from autograder.grading.jobs import Job
from autograder.grading.loop import open_suite
from autograder.grading.submission import grade_submission
from autograder.platforms.extensions import Extension
from autograder.records.results import SubmissionResult
from autograder.records.submission import Submission
from autograder.runtime.host.machine import strongest_isolation

SOURCE_FILE = "source.json"
FOLDER = "assignment"


class GradescopeSource(PackedAssignment, kw_only=True):
    expected: ExpectedValues
    solution_scores: dict[str, float | None]
    timeout_minutes: float
    extensions: list[Extension]


def read_source(folder: Path) -> GradescopeSource:
    return GradescopeSource.unpack((folder / SOURCE_FILE).read_bytes(), folder / FOLDER)


def grade_here(
    source: GradescopeSource,
    submission: Submission,
    secrets: Path,
    last_start: float = math.inf,
    watch: Callable[[SubmissionResult], None] | None = None,
) -> SubmissionResult:
    """In this process, since the container has little memory to spare for a worker."""
    assignment = source.assignment
    # Nobody sees the notebook's output, so the cells after the last question are not run.
    job = Job(submission=submission, only=tuple(question.name for question in assignment.questions))
    with warm_kernels(assignment, [secrets]) as kernels:
        suite = open_suite(assignment)
        kernels = replace(kernels, alone=True)
        kernels = replace(kernels, isolation=strongest_isolation(kernels))
        print(f"Isolation: {kernels.isolation}")
        return grade_submission(suite, job, kernels, source.expected, last_start, watch)


def last_start_seconds(timeout_minutes: float) -> float:
    """No question is begun after this, so that those before it still get their hidden checks."""
    return timeout_minutes * 60 * 0.65


def stop_seconds(timeout_minutes: float) -> float:
    return timeout_minutes * 60 * 0.92

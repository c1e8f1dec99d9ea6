"""Writing the archives that leave the instructor's machine."""

from collections.abc import Callable, Mapping
from pathlib import Path

from autograder.assignment.data import write_if_changed
from autograder.assignment.expected import ExpectedValues
from autograder.assignment.model import Assignment
from autograder.authoring.student_bundle import student_zip
from autograder.records.results import SubmissionResult


def write_bundles(
    assignment: Assignment,
    expected: ExpectedValues,
    received: Mapping[str, bytes],
    solved: SubmissionResult,
    folder: Path,
    report: Callable[[str], None],
) -> None:
    write_if_changed(folder / "student.zip", student_zip(assignment, received))

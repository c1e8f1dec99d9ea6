"""Writing the archives that leave the instructor's machine."""

from collections.abc import Callable, Mapping
from pathlib import Path

from autograder.assignment.data import write_if_changed
from autograder.assignment.expected import ExpectedValues
from autograder.assignment.model import Assignment
from autograder.authoring.footprint import Footprint
from autograder.authoring.gradescope_bundle import advice, gradescope_zip, needs
from autograder.authoring.student_bundle import student_zip
from autograder.records.results import SubmissionResult


def write_bundles(
    assignment: Assignment,
    expected: ExpectedValues,
    received: Mapping[str, bytes],
    solved: SubmissionResult,
    folder: Path,
    report: Callable[[str], None],
    footprint: Footprint,
) -> None:
    """`footprint` is that of the run that gave `solved`."""
    needed = needs(assignment, footprint)
    for_gradescope = gradescope_zip(assignment, expected, solved, needed.minutes)
    write_if_changed(folder / "student.zip", student_zip(assignment, received))
    write_if_changed(folder / "gradescope.zip", for_gradescope)
    report(advice(needed, footprint))

"""`autograder check`: a notebook's public checks from a clean start, as the grader runs them."""

from pathlib import Path

from autograder.assignment.manifest import find_manifest
from autograder.errors import AutograderError
from autograder.grading.grader import Grader
from autograder.records.results import SubmissionResult
from autograder.records.submission import Submission


def check_notebook(notebook: str | Path) -> SubmissionResult:
    """`notebook` is in the folder that student.zip unpacked to."""
    path = Path(notebook).resolve()
    if not path.is_file():
        raise AutograderError(f"{notebook} is not a file. Give the path of your .ipynb notebook.")
    manifest = find_manifest(path.parent)
    helpers = {helper.name: str(helper) for helper in path.parent.glob("*.py")}
    submission = Submission(student_id=path.stem, notebook=str(path), helpers=helpers)
    with Grader(manifest.assignment, sandbox=False, expected=manifest.expected) as grader:
        (result,) = grader.grade([submission])
    if result.problem:
        raise AutograderError(result.problem)
    return result

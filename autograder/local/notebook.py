"""`autograder check`: a notebook's public checks from a clean start, as the grader runs them."""

from pathlib import Path

from autograder.assignment.manifest import Manifest
from autograder.errors import AutograderError
from autograder.grading.grader import Grader
from autograder.local.folder import open_work, with_changed_files
from autograder.local.stale import with_stale_notes
from autograder.records.results import SubmissionResult
from autograder.records.submission import Submission


def check_notebook(notebook: str | Path) -> SubmissionResult:
    """`notebook` is in the folder that student.zip unpacked to."""
    manifest, submission = open_work(notebook)
    with Grader(manifest.assignment, sandbox=False, expected=manifest.expected) as grader:
        (result,) = grader.grade([submission])
    return explained(result, manifest, submission)


def explained(
    result: SubmissionResult, manifest: Manifest, submission: Submission
) -> SubmissionResult:
    """With why it may differ from what the student saw before, or from what the grader will."""
    if result.problem:
        raise AutograderError(result.problem)
    return with_changed_files(with_stale_notes(result, Path(submission.notebook)), manifest)

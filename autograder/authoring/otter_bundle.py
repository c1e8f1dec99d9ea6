"""`build --otter`: an assignment of ours for a course that grades with Otter."""

import subprocess
import sys
import tempfile
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path

import msgspec
from msgspec.structs import replace

from autograder.assignment.expected import ExpectedValues
from autograder.assignment.manifest import MANIFEST_FILE, Manifest
from autograder.assignment.model import Assignment, MasterCell
from autograder.assignment.notebooks import solution_draft, template_draft, to_notebook
from autograder.authoring.archives import below, unzipped, zipped
from autograder.authoring.libraries import PYTHON, libraries, pinned_for_linux, requirements
from autograder.authoring.student_bundle import student_zip
from autograder.authoring.wheel import wheel
from autograder.errors import AutograderError
from autograder.files import fill_scratch, read_files
from autograder.records.results import SubmissionResult

# Otter replaces a submission's tests/ with its own, and no other folder.
_STAFF_FOLDER = "tests/assignment"
_TEST_FILE = """\
from otter.test_files import test_case

from autograder.local.otter import QuestionChecks

OK_FORMAT = False
name = {question!r}
checks = QuestionChecks({folder!r}, name)
"""
_TEST_CASE = """

@test_case(name={check.title!r}, points={check.points!r}, hidden={check.hidden})
def test_{number}():
    checks.require({check.id!r})
"""


def require_otter() -> None:
    if find_spec("otter") is None:
        raise AutograderError("--otter needs Otter itself. Install it: pip install otter-grader")


def otter_bundle(
    assignment: Assignment,
    expected: ExpectedValues,
    received: Mapping[str, bytes],
    solved: SubmissionResult,
) -> dict[str, bytes]:
    """The files of the folder otter/, by name."""
    notebook = assignment.notebook_name
    settings = replace(
        assignment.settings, packages=(*assignment.settings.packages, "otter-grader")
    )
    edition = replace(assignment, settings=settings, cells=tuple(map(_for_otter, assignment.cells)))
    template = to_notebook(template_draft(edition))
    for_students = {**received, notebook: template, **_test_files(solved, for_staff=False)}

    manifest = msgspec.json.decode(received[MANIFEST_FILE], type=Manifest)
    staff = read_files(assignment.located())
    staff[MANIFEST_FILE] = msgspec.json.encode(replace(manifest, expected=expected))
    # Our package lies beside the notebook, since Otter installs before it has copied any file.
    beside = {name: content for name, content in received.items() if name != notebook}
    beside |= unzipped(wheel())
    for_grading = {
        **_generated_by_otter(assignment, _test_files(solved, for_staff=True)),
        **below(_STAFF_FOLDER, staff),
        **below("files", beside),
    }
    return {
        "student.zip": student_zip(edition, for_students),
        "autograder.zip": zipped(for_grading),
        "template.ipynb": template,
        "solution.ipynb": to_notebook(solution_draft(edition)),
    }


def _for_otter(cell: MasterCell) -> MasterCell:
    if cell.role == "check":
        code = f"grader.{cell.template}"
    elif cell.id == "setup":
        code = f"{cell.template}\nimport otter\n\ngrader = otter.Notebook()"
    else:
        return cell
    return replace(cell, template=code, solution=code)


def _test_files(solved: SubmissionResult, *, for_staff: bool) -> dict[str, bytes]:
    files = {}
    for question in (question for question in solved.questions if question.checks):
        checks = [check for check in question.checks if for_staff or not check.hidden]
        text = _TEST_FILE.format(question=question.name, folder=_STAFF_FOLDER if for_staff else ".")
        text += "".join(_TEST_CASE.format(check=c, number=n) for n, c in enumerate(checks, 1))
        files[f"tests/{question.name}.py"] = text.encode("ascii", "backslashreplace")
    return files


def _generated_by_otter(assignment: Assignment, tests: Mapping[str, bytes]) -> dict[str, bytes]:
    """Otter writes the scripts that build and run its image, so that they suit its version."""
    pins = pinned_for_linux(libraries(assignment, for_students=False))
    with tempfile.TemporaryDirectory() as scratch:
        fill_scratch(Path(scratch), {**tests, "requirements.txt": requirements(pins)})
        command = [sys.executable, "-m", "otter", "generate", "--python-version", PYTHON]
        done = subprocess.run(command, cwd=scratch, capture_output=True, text=True)
        if done.returncode:
            raise AutograderError(f"`otter generate` failed:\n{done.stderr[-2000:]}")
        return dict(sorted(unzipped(Path(scratch, "autograder.zip").read_bytes()).items()))

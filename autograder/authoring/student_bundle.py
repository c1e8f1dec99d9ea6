"""student.zip: the template, its data and its public checks, in one folder."""

import io
import zipfile
from collections.abc import Mapping
from pathlib import Path

from autograder.assignment.expected import ExpectedValues
from autograder.assignment.manifest import MANIFEST_FILE, student_manifest
from autograder.assignment.model import PUBLIC_CHECKS, Assignment
from autograder.assignment.notebooks import template_draft, to_notebook

_SHARED_CHECK_FILES = [PUBLIC_CHECKS.as_posix(), "checks/conftest.py"]


def student_files(assignment: Assignment, expected: ExpectedValues) -> dict[str, bytes]:
    """Each file that comes from the assignment, by its path in the student's folder."""
    checks = {n: path for n, path in assignment.files("checks").items() if n in _SHARED_CHECK_FILES}
    return {
        f"{assignment.name}.ipynb": to_notebook(template_draft(assignment)),
        MANIFEST_FILE: student_manifest(assignment, expected),
        **{n: Path(path).read_bytes() for n, path in (assignment.provided_files | checks).items()},
    }


def student_zip(assignment: Assignment, files: Mapping[str, bytes]) -> bytes:
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as bundle:
        for name, content in files.items():
            bundle.writestr(f"{assignment.name}/{name}", content)
    return archive.getvalue()

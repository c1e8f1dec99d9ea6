"""student.zip: the template, its data, its public checks and our wheel, in one folder."""

import ast
from collections.abc import Mapping
from pathlib import Path

from msgspec.structs import replace

from autograder.assignment.expected import ExpectedValues
from autograder.assignment.manifest import MANIFEST_FILE, student_manifest
from autograder.assignment.model import PUBLIC_CHECKS, Assignment
from autograder.assignment.notebooks import template_draft, to_notebook
from autograder.assignment.wording import COLAB_SCRIPT
from autograder.authoring.archives import bundled, zipped
from autograder.authoring.libraries import libraries
from autograder.authoring.own_files import starters
from autograder.authoring.wheel import wheel, wheel_name
from autograder.errors import AssignmentError
from autograder.local import colab
from autograder.reports.wording import hidden_notice

_SHARED_CHECK_FILES = [PUBLIC_CHECKS.as_posix(), "checks/conftest.py"]


def student_files(assignment: Assignment, expected: ExpectedValues) -> dict[str, bytes]:
    """Each file that comes from the assignment, by its path in the student's folder."""
    checks = {n: path for n, path in assignment.files("checks").items() if n in _SHARED_CHECK_FILES}
    for path in checks.values():
        _require_standing_alone(Path(path))
    # Students change their own files and hand them in, so the manifest does not list those.
    own = starters(assignment)
    if assignment.other_tool:
        files = tuple(name for name in assignment.other_tool.files if name not in own)
        assignment = replace(assignment, other_tool=replace(assignment.other_tool, files=files))
    given = {n: Path(path).read_bytes() for n, path in (assignment.provided_files | checks).items()}
    return {
        f"{assignment.name}.ipynb": to_notebook(template_draft(assignment)),
        MANIFEST_FILE: student_manifest(assignment, expected, given),
        **({"pytest.ini": bundled("pytest.ini")} if PUBLIC_CHECKS.as_posix() in checks else {}),
        **given,
        **{name: starter for name, starter in own.items() if starter is not None},
    }


def student_zip(assignment: Assignment, received: Mapping[str, bytes]) -> bytes:
    """`received`, with what installs it."""
    required = [f"./setup/{wheel_name()}", *libraries(assignment, for_students=True)]
    readme = bundled(
        "README.md",
        name=assignment.name,
        title=assignment.settings.title,
        tool=assignment.other_tool.name if assignment.other_tool else None,
        downloads=bool(assignment.settings.student_zip_url),
        seconds=f"{assignment.settings.limits.cell_seconds:g}",
        hidden=hidden_notice(sum(question.hidden_points for question in assignment.questions)),
    )
    files = {
        "README.md": readme,
        **received,
        "requirements.txt": "".join(f"{line}\n" for line in required).encode(),
        f"setup/{wheel_name()}": wheel(),
        COLAB_SCRIPT: Path(colab.__file__).read_bytes(),
    }
    return zipped({f"{assignment.name}/{name}": content for name, content in files.items()})


def _require_standing_alone(path: Path) -> None:
    """Grading has all of checks/, so such an import would fail only on students' machines."""
    for node in ast.parse(path.read_bytes()).body:
        if isinstance(node, ast.ImportFrom) and node.level:
            for module in [node.module] if node.module else [alias.name for alias in node.names]:
                if f"checks/{module}.py" not in _SHARED_CHECK_FILES:
                    raise AssignmentError(
                        f"{path}, line {node.lineno} imports {module}, which students do not "
                        "receive. Move what it needs into that file or checks/conftest.py."
                    )

"""student.zip: the template, its data, its public checks and our wheel, in one folder."""

import ast
import re
from collections.abc import Mapping
from pathlib import Path

from autograder.assignment.expected import ExpectedValues
from autograder.assignment.load import reader_for
from autograder.assignment.manifest import MANIFEST_FILE, student_manifest
from autograder.assignment.model import PUBLIC_CHECKS, Assignment
from autograder.assignment.notebooks import template_draft, to_notebook
from autograder.assignment.readers.markers import MarkupError
from autograder.assignment.wording import COLAB_SCRIPT
from autograder.authoring.archives import below, bundled, zipped
from autograder.authoring.libraries import libraries
from autograder.authoring.wheel import wheel, wheel_name
from autograder.errors import AssignmentError
from autograder.files import read_files
from autograder.local import colab
from autograder.reports.wording import hidden_notice

_UNFINISHED = re.compile(
    r"NotImplementedError|(?i:\bYOUR (?:CODE|ANSWER|SOLUTION)\b)|\bTODO\b"
    r"|(?:^|=|:|\breturn)[ \t]*\.\.\.[ \t]*(?:#.*)?$|^[ \t]*def .*:\s+pass\b",
    re.MULTILINE,
)


def student_files(assignment: Assignment, expected: ExpectedValues) -> dict[str, bytes]:
    """Each file that comes from the assignment, by its path in the student's folder."""
    own = starters(assignment)
    given = assignment.located(lambda file: file.received and file.name not in own)
    for name in sorted(given.keys() & assignment.files("checks").keys()):
        _require_standing_alone(Path(given[name]), given)
    contents = read_files(given)
    has_public_checks = assignment.root / PUBLIC_CHECKS in assignment.check_files
    return {
        assignment.notebook_name: to_notebook(template_draft(assignment)),
        MANIFEST_FILE: student_manifest(assignment, expected, contents),
        **({"pytest.ini": bundled("pytest.ini")} if has_public_checks else {}),
        **contents,
        **{name: starter for name, starter in own.items() if starter is not None},
    }


def student_zip(assignment: Assignment, received: Mapping[str, bytes]) -> bytes:
    """`received`, with what installs it."""
    required = [f"./setup/{wheel_name()}", *libraries(assignment, for_students=True)]
    readme = bundled(
        "README.md",
        name=assignment.name,
        title=assignment.settings.title,
        tool=assignment.tool,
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
    return zipped(below(assignment.name, files))


def starters(assignment: Assignment) -> dict[str, bytes | None]:
    """For each released file that students complete and hand in. None where it looks solved."""
    own = {Path(file.name).as_posix() for file in assignment.file_table() if file.handed_in}
    released = assignment.located(lambda file: file.received and file.name in own)
    return {name: _starter(assignment, Path(path)) for name, path in released.items()}


def _starter(assignment: Assignment, path: Path) -> bytes | None:
    content = path.read_bytes()
    text = content.decode(errors="surrogateescape").replace("\r\n", "\n")
    try:
        blanked = reader_for(assignment).blanked(text, is_code=path.suffix == ".py")
    except MarkupError as error:
        raise AssignmentError(f"{path}: {error}") from error
    if blanked != text:
        return blanked.encode(errors="surrogateescape")
    return content if _UNFINISHED.search(text) or not text.strip() else None


def _require_standing_alone(path: Path, given: Mapping[str, str]) -> None:
    """Grading has all of checks/, so such an import would fail only on students' machines."""
    for node in ast.parse(path.read_bytes()).body:
        if isinstance(node, ast.ImportFrom) and node.level:
            for module in [node.module] if node.module else [alias.name for alias in node.names]:
                if f"checks/{module}.py" not in given:
                    raise AssignmentError(
                        f"{path}, line {node.lineno} imports {module}, which students do not "
                        "receive. Move what it needs into that file or checks/conftest.py."
                    )

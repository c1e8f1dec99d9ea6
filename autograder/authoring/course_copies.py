"""solutions/ and student_templates/, which a course keeps beside its assignments/ folder."""

import contextlib
from collections.abc import Iterator, Mapping
from pathlib import Path

from autograder.assignment.model import Assignment
from autograder.notebook.reading import Unreadable, parse_notebook, read_notebook


def course_copies(
    assignment: Assignment, student_files: Mapping[str, bytes], solution: bytes, data_changed: bool
) -> dict[Path, bytes]:
    """With the students' other files, both notebooks run where they are."""
    if not (folders := _folders(assignment)):
        return {}
    files = {
        folder / name: content
        for folder in folders
        for name, content in student_files.items()
        if not name.startswith("data/")
    }
    solved = folders[0] / assignment.notebook_name
    files[solved] = solution
    # Plots differ by a few bytes between machines, which is no reason to change the file.
    if not data_changed and _has_same_text(solved, solution):
        del files[solved]
    return files


def link_data(assignment: Assignment) -> None:
    for folder in _folders(assignment):
        with contextlib.suppress(OSError):  # it is there already, or links are not allowed
            (folder / "data").symlink_to(f"../../assignments/{assignment.name}/data", True)


def others_among_templates(
    assignment: Assignment, student_files: Mapping[str, bytes]
) -> Iterator[tuple[str, bytes]]:
    """What else lies in student_templates/<name>/, such as a file that an earlier build wrote."""
    for folder in _folders(assignment)[1:]:
        for path in sorted(folder.rglob("*")):
            name = path.relative_to(folder).as_posix()
            if path.is_file() and name not in student_files and "__pycache__" not in path.parts:
                yield f"student_templates/{assignment.name}/{name}", path.read_bytes()


def _folders(assignment: Assignment) -> list[Path]:
    if assignment.other_tool or assignment.root.parent.name != "assignments":
        return []
    course = assignment.root.parent.parent
    return [course / kind / assignment.name for kind in ("solutions", "student_templates")]


def _has_same_text(path: Path, notebook: bytes) -> bool:
    try:
        old, new = read_notebook(path), parse_notebook(notebook, path.name)
    except Unreadable:
        return False
    return [cell.source for cell in old.cells] == [cell.source for cell in new.cells]

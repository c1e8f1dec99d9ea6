"""solutions/ and student_templates/, which a course keeps beside its assignments/ folder."""

import contextlib
import json
from collections.abc import Mapping
from pathlib import Path

from autograder.assignment.data import write_if_changed
from autograder.assignment.model import Assignment


def update_course_copies(
    assignment: Assignment, student_files: Mapping[str, bytes], solution: bytes, data_changed: bool
) -> None:
    if assignment.root.parent.name != "assignments":
        return
    course, notebook = assignment.root.parent.parent, f"{assignment.name}.ipynb"
    solved = course / "solutions" / assignment.name
    # Plots differ by a few bytes between machines, which is no reason to change the file.
    if data_changed or _sources(solved / notebook) != _sources_of(solution):
        write_if_changed(solved / notebook, solution)
    blank = course / "student_templates" / assignment.name
    write_if_changed(blank / notebook, student_files[notebook])
    for folder in (solved, blank):  # with these, both notebooks run where they are
        for name, content in student_files.items():
            if name != notebook and not name.startswith("data/"):
                write_if_changed(folder / name, content)
        with contextlib.suppress(OSError):  # it is there already, or links are not allowed
            (folder / "data").symlink_to(f"../../assignments/{assignment.name}/data", True)


def _sources(path: Path) -> list[object]:
    try:
        return _sources_of(path.read_bytes())
    except (OSError, ValueError):
        return []


def _sources_of(notebook: bytes) -> list[object]:
    return [cell["source"] for cell in json.loads(notebook)["cells"]]

"""Loading an assignment from the instructor's folder, or from another tool's notebook."""

from pathlib import Path

from autograder.assignment.data import verify_data
from autograder.assignment.load_foreign import load_foreign
from autograder.assignment.master import Master
from autograder.assignment.model import HIDDEN_CHECKS, PUBLIC_CHECKS, Assignment
from autograder.assignment.settings import SETTINGS_FILE, Settings, read_toml
from autograder.assignment.wording import setup_cell
from autograder.errors import AssignmentError

_MASTERS = ["master.ipynb", "master.py", "master.md"]


def load_assignment(path: Path) -> Assignment:
    if path.is_file():
        return load_foreign(path)
    root = path.resolve()
    settings = load_settings(path)
    masters = [path / name for name in _MASTERS if (path / name).is_file()]
    if len(masters) != 1:
        raise AssignmentError(f"{path} must hold exactly one of {', '.join(_MASTERS)}.")
    verify_data(path, settings)
    master = Master(masters[0], setup_cell(root.name, settings))
    assignment = Assignment(
        folder=str(root),
        name=root.name,
        settings=settings,
        questions=tuple(master.questions),
        cells=tuple(master.cells),
        cell_seconds=master.cell_seconds,
    )
    if not assignment.check_files:
        raise AssignmentError(f"{path} has neither {PUBLIC_CHECKS} nor {HIDDEN_CHECKS}.")
    return assignment


def load_settings(path: Path) -> Settings:
    if not (path / SETTINGS_FILE).is_file():
        problem = f"has no {SETTINGS_FILE}" if path.exists() else "does not exist"
        raise AssignmentError(
            f"{path} {problem}. Give an assignment's folder, or the path of an Otter master or "
            "nbgrader source notebook, or make an assignment: autograder new NAME"
        )
    return read_toml(path / SETTINGS_FILE, Settings)

"""Loading an assignment from the instructor's folder, or from another tool's notebook."""

from pathlib import Path

from autograder.assignment.data import verify_data
from autograder.assignment.model import HIDDEN_CHECKS, PUBLIC_CHECKS, Assignment
from autograder.assignment.readers.base import MasterReader
from autograder.assignment.readers.files import read_master
from autograder.assignment.readers.native import NativeReader
from autograder.assignment.readers.nbgrader import NbgraderReader
from autograder.assignment.readers.otter import OtterReader
from autograder.assignment.settings import SETTINGS_FILE, Settings, read_toml
from autograder.errors import AssignmentError

_READERS: dict[str, type[MasterReader]] = {  # by `Assignment.tool`
    "": NativeReader,
    "Otter": OtterReader,
    "nbgrader": NbgraderReader,
}
_MASTERS = ["master.ipynb", "master.py", "master.md"]


def load_assignment(path: Path) -> Assignment:
    return _load_notebook(path) if path.is_file() else _load_folder(path)


def reader_for(assignment: Assignment) -> MasterReader:
    """To ask how the assignment's format marks what is secret."""
    notebook = assignment.root / assignment.notebook_name
    return _READERS[assignment.tool](notebook, assignment.settings)


def load_settings(path: Path) -> Settings:
    if not (path / SETTINGS_FILE).is_file():
        problem = f"has no {SETTINGS_FILE}" if path.exists() else "does not exist"
        raise AssignmentError(
            f"{path} {problem}. Give an assignment's folder, or the path of an Otter master or "
            "nbgrader source notebook, or make an assignment: autograder new NAME"
        )
    return read_toml(path / SETTINGS_FILE, Settings)


def _load_folder(path: Path) -> Assignment:
    settings = load_settings(path)
    masters = [path / name for name in _MASTERS if (path / name).is_file()]
    if len(masters) != 1:
        raise AssignmentError(f"{path} must hold exactly one of {', '.join(_MASTERS)}.")
    verify_data(path, settings)
    assignment = NativeReader(masters[0], settings).read(read_master(masters[0]))
    if not assignment.check_files:
        raise AssignmentError(f"{path} has neither {PUBLIC_CHECKS} nor {HIDDEN_CHECKS}.")
    return assignment


def _load_notebook(path: Path) -> Assignment:
    if path.suffix.lower() in (".rmd", ".qmd", ".r"):
        raise AssignmentError(f"{path}: R is not supported. Only Python notebooks are.")
    has_settings = (path.parent / SETTINGS_FILE).is_file()
    if has_settings and (path.parent / "checks").is_dir():
        raise AssignmentError(f"Give the assignment's folder, {path.parent}, not a file in it.")
    notebook = read_master(path)
    language = notebook.metadata.get("kernelspec", {}).get("language")
    language = language or notebook.metadata.get("language_info", {}).get("name") or "python"
    if not str(language).lower().startswith(("python", "ipython")):
        raise AssignmentError(f"{path}: {language} is not supported. Only Python is.")
    settings = load_settings(path.parent) if has_settings else Settings(title=path.stem)
    reader = next((each for each in _READERS.values() if each.recognises(notebook)), None)
    if reader is None:
        raise AssignmentError(
            f"{path} has neither Otter's question blocks nor nbgrader's graded cells. Give the "
            "notebook that holds the solutions, not the one that students receive."
        )
    assignment = reader(path, settings).read(notebook)
    if not assignment.questions:
        raise AssignmentError(f"{path} has no test and no manual question, so nothing to grade.")
    return assignment

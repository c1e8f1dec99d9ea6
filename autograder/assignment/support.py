"""The files beside an Otter or nbgrader notebook, less those that would give its secrets away."""

import re
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path

from autograder.assignment.settings import SETTINGS_FILE

_MARKED = re.compile(rb"BEGIN (SOLUTION|HIDDEN TESTS|TESTS|MARK SCHEME)|# ?SOLUTION\b")
_EXPORTS = {".ipynb", ".py", ".md", ".html", ".tex", ".txt", ".rst", ".qmd", ".bak", ".orig"}
# One of these marks a folder as a tool's own, and no part of the assignment.
_FOLDER_SIGNS = ["gradebook.sqlite", "gradescope.zip", "*/gradescope.zip", "pyvenv.cfg"]
_TOOL_FILES = {SETTINGS_FILE, "gradebook.db", "nbgrader_config.py"}


def files_below(folder: Path, skip: Callable[[Path], bool] = lambda path: False) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if path.name.startswith(".") or path.name in ("__pycache__", *_TOOL_FILES) or skip(path):
            continue
        if path.is_file():
            yield path
        elif path.is_dir() and not any(any(path.glob(sign)) for sign in _FOLDER_SIGNS):
            yield from files_below(path, skip)


def is_copy_of(master: Path, path: Path) -> bool:
    """Whether a file is the master in another form, such as a paired script or an export."""
    suffix = path.suffix.lower()
    if suffix == ".zip" and zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            return any(master.stem in n and n.endswith(".ipynb") for n in archive.namelist())
    named_alike = suffix == ".ipynb" or master.stem in path.stem
    return named_alike and suffix in _EXPORTS and bool(_MARKED.search(path.read_bytes()))

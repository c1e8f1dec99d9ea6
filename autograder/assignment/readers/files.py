"""The instructor's notebook as it was saved, and the files that lie beside it."""

import re
import zipfile
from collections.abc import Callable, Iterator
from itertools import cycle
from pathlib import Path
from typing import Any

from autograder import slow_imports
from autograder.assignment.settings import SETTINGS_FILE
from autograder.errors import AssignmentError
from autograder.notebook.reading import Notebook, Unreadable, decode_notebook, notebook_from
from autograder.records.results import Cell

_FENCED = re.compile(r"^[ \t]*```otter[ \t]*\n(.*?)^[ \t]*```[ \t]*$", re.DOTALL | re.MULTILINE)
_MARKED = re.compile(rb"BEGIN (SOLUTION|HIDDEN TESTS|TESTS|MARK SCHEME)|# ?SOLUTION\b")
_EXPORTS = {".ipynb", ".py", ".md", ".html", ".tex", ".txt", ".rst", ".qmd", ".bak", ".orig"}
# One of these marks a folder as a tool's own, and no part of the assignment.
_FOLDER_SIGNS = ["gradebook.sqlite", "gradescope.zip", "*/gradescope.zip", "pyvenv.cfg"]
_TOOL_FILES = {SETTINGS_FILE, "gradebook.db", "nbgrader_config.py"}


def read_master(path: Path) -> Notebook:
    """Without the limits on a submission, since Otter's tests need their saved outputs."""
    try:
        if path.suffix.lower() == ".ipynb":
            return decode_notebook(path.read_bytes(), str(path))
        with slow_imports.hidden(slow_imports.URL_GRAMMAR):
            import jupytext
        return notebook_from(jupytext.reads(path.read_text(encoding="utf-8-sig"), path.suffix))
    except Unreadable as error:
        raise AssignmentError(str(error)) from error
    except Exception as error:  # each format has errors of its own
        raise AssignmentError(f"{path} cannot be read as a notebook: {error}") from error


def unfenced(cell: Cell) -> list[Cell]:
    """Where raw cells are not to be had, an `otter` fence in a text cell stands for one."""
    pieces = _FENCED.split(cell.source) if cell.kind == "markdown" else []
    if len(pieces) < 2:
        return [cell]
    return [
        Cell(
            number=cell.number,
            kind=kind,
            source=text.strip("\n"),
            attachments=images_in(cell, text),
        )
        for kind, text in zip(cycle(["markdown", "raw"]), pieces)
    ]


def images_in(cell: Cell, text: str) -> dict[str, Any]:
    """The attachments that a part of the cell shows. One in a hidden part is a secret."""
    images = cell.attachments.items()
    return {name: image for name, image in images if re.split(r"[^\w.-]", name)[-1] in text}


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

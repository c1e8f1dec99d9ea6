"""The one reader of notebooks. Outputs and metadata that are out of order cannot make it fail."""

import json
from pathlib import Path
from typing import Any
from urllib.parse import quote

import msgspec
from msgspec import Struct

from autograder.records.results import Cell

MAX_NOTEBOOK_BYTES = 100 << 20
MAX_SOURCE_BYTES = 20 << 20
MAX_CELLS = 2000
_MOST_IMAGES = 20  # in one cell
_MOST_BRACKETS = 3_000_000  # each may become an object of a hundred bytes


class Unreadable(Exception):
    """The text says why, for the instructor and the student."""


class Notebook(Struct):
    cells: list[Cell]
    metadata: dict[str, Any]


class _CellFields(Struct):
    """The file format, which `_cell` turns into a `Cell`."""

    cell_type: str | None = None
    source: str | list[str] | None = None
    input: str | list[str] | None = None  # a code cell's source in nbformat 3
    id: Any = None
    metadata: Any = None
    attachments: Any = None
    outputs: Any = None
    execution_count: Any = None


class _Worksheet(Struct):
    cells: list[_CellFields]


def read_notebook(path: Path) -> Notebook:
    try:
        with path.open("rb") as file:
            content = file.read(min(path.stat().st_size, MAX_NOTEBOOK_BYTES) + 1)
    except OSError as error:
        raise Unreadable(f"{path.name} cannot be opened: {error.strerror}.") from error
    return parse_notebook(content, path.name)


def parse_notebook(content: bytes, name: str) -> Notebook:
    if len(content) > MAX_NOTEBOOK_BYTES:
        raise Unreadable(f"{name} is over {MAX_NOTEBOOK_BYTES >> 20} MB. Clear its outputs.")
    if content.count(b"[") + content.count(b"{") > _MOST_BRACKETS:
        raise Unreadable(f"{name} holds too much data. Clear its outputs.")
    notebook = decode_notebook(content, name)
    if len(notebook.cells) > MAX_CELLS:
        raise Unreadable(f"{name} has more than {MAX_CELLS:,} cells.")
    if sum(len(cell.source) for cell in notebook.cells) > MAX_SOURCE_BYTES:
        raise Unreadable(f"{name} has over {MAX_SOURCE_BYTES >> 20} MB of code and text.")
    return notebook


def decode_notebook(content: bytes, name: str) -> Notebook:
    """Of any size, so only for the instructor's own."""
    try:
        return notebook_from(json.loads(content, strict=False))
    except (ValueError, msgspec.ValidationError, RecursionError) as error:
        raise Unreadable(f"{name} {_why_not_a_notebook(content, error)}") from error


def notebook_from(tree: Any) -> Notebook:
    """`tree` is a notebook's decoded JSON, in nbformat 3 or 4."""
    is_old = "cells" not in _table(tree) and "worksheets" in _table(tree)
    sheets = msgspec.convert(tree["worksheets"] if is_old else [tree], list[_Worksheet])
    saved = (fields for sheet in sheets for fields in sheet.cells)
    cells = [_cell(number, fields) for number, fields in enumerate(saved, 1)]
    return Notebook(cells, _table(tree.get("metadata")))


def text_with_images(cell: Cell) -> str:
    """So that whoever marks a written answer sees the pictures that were pasted into it."""
    try:
        images = msgspec.convert(cell.attachments, dict[str, dict[str, str | list[str]]])
    except msgspec.ValidationError:
        return cell.source
    text = cell.source
    for name, forms in list(images.items())[:_MOST_IMAGES]:
        for media, lines in forms.items():
            encoded = "".join("".join(lines).split())
            url = f"data:{media};base64,{encoded}"
            if url.isascii():
                for spelling in {name, quote(name, errors="replace")}:
                    text = text.replace(f"(attachment:{spelling})", f"({url})", 1)
    return text


def _cell(number: int, saved: _CellFields) -> Cell:
    metadata = _table(saved.metadata)
    source = "".join(saved.source or saved.input or "").replace("\r\n", "\n")
    outputs = saved.outputs if isinstance(saved.outputs, list) else []
    return Cell(
        number=number,
        kind=(saved.cell_type or "code").lower(),
        source=source.encode(errors="replace").decode(),  # half of a surrogate pair cannot be sent
        outputs=[output for output in outputs if isinstance(output, dict)],
        ids=tuple(found for found in (saved.id, metadata.get("id")) if isinstance(found, str)),
        metadata=metadata,
        attachments=_table(saved.attachments),
        was_run=saved.execution_count is not None,
    )


def _table(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _why_not_a_notebook(content: bytes, error: Exception) -> str:
    if not content.strip():
        return "is empty."
    if content.startswith(b"version https://git-lfs"):
        return "is a Git LFS pointer, not the notebook itself."
    if b"\n<<<<<<< " in b"\n" + content:
        return "holds an unresolved merge conflict."
    if content.lstrip().startswith(b"<"):
        return "is a web page, not the notebook itself. Download it again as .ipynb."
    began_well = content.lstrip().startswith(b"{")
    if began_well and isinstance(error, json.JSONDecodeError) and error.msg != "Extra data":
        never_closed = error.msg.startswith("Unterminated") or "}" not in error.doc[error.pos :]
        if never_closed:
            return "ends too early: its download or upload was cut short."
    if isinstance(error, UnicodeDecodeError):
        return "is not UTF-8 text. Save it again from Jupyter or Colab, as .ipynb."
    return f"is not a Jupyter notebook ({error}). Save it again as .ipynb."

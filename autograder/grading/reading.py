"""Reading a submitted notebook. Outputs and metadata that are out of order cannot make it fail."""

import json
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

MAX_NOTEBOOK_BYTES = 100 << 20
MAX_SOURCE_BYTES = 20 << 20
MAX_CELLS = 2000
_MOST_IMAGES = 20  # in one cell
_MOST_BRACKETS = 3_000_000  # each may become an object of a hundred bytes


class Unreadable(Exception):
    """The text says why, for the instructor and the student."""


class SubmittedCell(Struct):
    kind: str
    source: str
    ids: tuple[str, ...] = ()
    metadata: dict[str, Any] = {}
    images: dict[str, str] = {}  # pasted into a text cell: name -> data URL


class _SavedCell(Struct):
    cell_type: str | None = None
    source: str | list[str] | None = None
    input: str | list[str] | None = None  # a code cell's source in nbformat 3
    id: Any = None
    metadata: Any = None
    attachments: Any = None


class _Worksheet(Struct):
    cells: list[_SavedCell]


def read_notebook(path: Path) -> list[SubmittedCell]:
    try:
        with path.open("rb") as file:
            content = file.read(min(path.stat().st_size, MAX_NOTEBOOK_BYTES) + 1)
    except OSError as error:
        raise Unreadable(f"{path.name} cannot be opened: {error.strerror}.") from error
    if len(content) > MAX_NOTEBOOK_BYTES:
        raise Unreadable(f"{path.name} is over {MAX_NOTEBOOK_BYTES >> 20} MB. Clear its outputs.")
    if content.count(b"[") + content.count(b"{") > _MOST_BRACKETS:
        raise Unreadable(f"{path.name} holds too much data. Clear its outputs.")
    try:
        saved = _saved_cells(json.loads(content, strict=False))
    except (ValueError, msgspec.ValidationError, RecursionError) as error:
        raise Unreadable(f"{path.name} {_why_not_a_notebook(content, error)}") from error
    if len(saved) > MAX_CELLS:
        raise Unreadable(f"{path.name} has more than {MAX_CELLS:,} cells.")
    cells = [_plain(cell) for cell in saved]
    if sum(len(cell.source) for cell in cells) > MAX_SOURCE_BYTES:
        raise Unreadable(f"{path.name} has over {MAX_SOURCE_BYTES >> 20} MB of code and text.")
    return cells


def _saved_cells(notebook: Any) -> list[_SavedCell]:
    old = isinstance(notebook, dict) and "cells" not in notebook and "worksheets" in notebook
    sheets = msgspec.convert(notebook["worksheets"], list[_Worksheet]) if old else None
    return [
        cell for sheet in sheets or [msgspec.convert(notebook, _Worksheet)] for cell in sheet.cells
    ]


def _plain(cell: _SavedCell) -> SubmittedCell:
    metadata = cell.metadata if isinstance(cell.metadata, dict) else {}
    ids = tuple(found for found in (cell.id, metadata.get("id")) if isinstance(found, str))
    source = "".join(cell.source or cell.input or "").replace("\r\n", "\n")
    source = source.encode(errors="replace").decode()  # half of a surrogate pair cannot be sent
    kind = (cell.cell_type or "code").lower()
    return SubmittedCell(kind, source, ids, metadata, _images(cell.attachments))


def _images(attachments: Any) -> dict[str, str]:
    try:
        bundles = msgspec.convert(attachments, dict[str, dict[str, str | list[str]]])
    except msgspec.ValidationError:
        return {}
    urls = {
        name: f"data:{media};base64,{''.join(''.join(data).split())}"
        for name, bundle in list(bundles.items())[:_MOST_IMAGES]
        for media, data in bundle.items()
    }
    return {name: url for name, url in urls.items() if url.isascii()}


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

"""Reading a submitted notebook. Only types, sources and ids matter, so nothing else can fail."""

from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

MAX_NOTEBOOK_BYTES = 100 << 20
MAX_SOURCE_BYTES = 20 << 20
MAX_CELLS = 2000


class Unreadable(Exception):
    """The text says why, for the instructor and the student."""


class SubmittedCell(Struct):
    kind: str
    source: str
    ids: tuple[str, ...] = ()


class _SavedCell(Struct):
    cell_type: str = "code"
    source: str | list[str] | None = None
    id: Any = None
    metadata: Any = None


class _SavedNotebook(Struct):
    cells: list[_SavedCell]


def read_notebook(path: Path) -> list[SubmittedCell]:
    try:
        if path.stat().st_size > MAX_NOTEBOOK_BYTES:
            raise Unreadable(
                f"{path.name} is over {MAX_NOTEBOOK_BYTES >> 20} MB. Clear its outputs."
            )
        content = path.read_bytes().removeprefix(b"\xef\xbb\xbf")
        saved = msgspec.json.decode(content, type=_SavedNotebook).cells
    except OSError as error:
        raise Unreadable(f"{path.name} cannot be opened: {error.strerror}.") from error
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise Unreadable(f"{path.name} {_why_not_a_notebook(content, error)}") from error
    if len(saved) > MAX_CELLS:
        raise Unreadable(f"{path.name} has more than {MAX_CELLS:,} cells.")
    cells = [_plain(cell) for cell in saved]
    if sum(len(cell.source) for cell in cells) > MAX_SOURCE_BYTES:
        raise Unreadable(f"{path.name} has over {MAX_SOURCE_BYTES >> 20} MB of code and text.")
    return cells


def _plain(cell: _SavedCell) -> SubmittedCell:
    colab_id = cell.metadata.get("id") if isinstance(cell.metadata, dict) else None
    ids = tuple(found for found in (cell.id, colab_id) if isinstance(found, str))
    return SubmittedCell(cell.cell_type, "".join(cell.source or "").replace("\r\n", "\n"), ids)


def _why_not_a_notebook(content: bytes, error: Exception) -> str:
    if not content.strip():
        return "is empty."
    if content.startswith(b"version https://git-lfs"):
        return "is a Git LFS pointer, not the notebook itself."
    if b"\n<<<<<<< " in b"\n" + content:
        return "holds an unresolved merge conflict."
    if "truncated" in str(error):
        return "ends too early: its download or upload was cut short."
    return f"is not a Jupyter notebook ({error}). Save it again as .ipynb."

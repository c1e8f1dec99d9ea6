"""The instructor's notebook as it was saved, whichever tool it is written for."""

import json
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from autograder.errors import AssignmentError


class SourceCell(Struct):
    cell_type: str
    source: Any = ""  # text, once it has been read
    id: str = ""
    metadata: dict[str, Any] = {}
    outputs: list[dict[str, Any]] = []
    attachments: dict[str, Any] = {}


class Source(Struct):
    cells: list[SourceCell]
    metadata: dict[str, Any] = {}

    @property
    def language(self) -> str:
        stated = self.metadata.get("kernelspec", {}).get("language")
        return str(stated or self.metadata.get("language_info", {}).get("name") or "python")


def read_source(path: Path) -> Source:
    try:
        text = path.read_text(encoding="utf-8-sig")
        if path.suffix.lower() == ".ipynb":
            source = msgspec.convert(json.loads(text), Source)
        else:
            import jupytext  # takes a second

            source = msgspec.convert(jupytext.reads(text, path.suffix), Source)
        for cell in source.cells:
            cell.source = "".join(cell.source).replace("\r\n", "\n")
    except Exception as error:  # each format has errors of its own
        raise AssignmentError(f"{path} cannot be read as a notebook: {error}") from error
    return source

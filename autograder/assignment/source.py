"""The instructor's notebook as it was saved, whichever tool it is written for."""

import json
import re
from itertools import cycle
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from autograder import slow_imports
from autograder.errors import AssignmentError

_FENCED = re.compile(r"^[ \t]*```otter[ \t]*\n(.*?)^[ \t]*```[ \t]*$", re.DOTALL | re.MULTILINE)


class SourceCell(Struct):
    cell_type: str
    source: Any = ""  # text, once it has been read
    id: str = ""
    metadata: dict[str, Any] = {}
    outputs: list[dict[str, Any]] = []
    attachments: dict[str, Any] = {}

    def attachments_in(self, text: str) -> dict[str, Any]:
        """Those that a part of the cell shows. One in a hidden part is a secret."""
        images = self.attachments.items()
        return {name: image for name, image in images if re.split(r"[^\w.-]", name)[-1] in text}

    def unfenced(self) -> "list[SourceCell]":
        """Where raw cells are not to be had, an `otter` fence in a text cell stands for one."""
        pieces = _FENCED.split(self.source) if self.cell_type == "markdown" else []
        if len(pieces) < 2:
            return [self]
        return [
            SourceCell(kind, piece.strip("\n"), attachments=self.attachments_in(piece))
            for kind, piece in zip(cycle(["markdown", "raw"]), pieces)
        ]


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
            with slow_imports.hidden(slow_imports.URL_GRAMMAR):
                import jupytext

            source = msgspec.convert(jupytext.reads(text, path.suffix), Source)
        for cell in source.cells:
            cell.source = "".join(cell.source).replace("\r\n", "\n")
    except Exception as error:  # each format has errors of its own
        raise AssignmentError(f"{path} cannot be read as a notebook: {error}") from error
    return source

"""Which of a student's notebooks is the one to grade."""

import re
from collections.abc import Sequence

import msgspec

from autograder.platforms.intake.files import BadFile, File, Reader

# A notebook with this share of the template's lines is a copy of this assignment.
RESEMBLANCE = 0.3


class _Cell(msgspec.Struct):
    cell_type: str = ""
    source: str | list[str] = ""


class _Notebook(msgspec.Struct):
    cells: list[_Cell]


def candidates(notebooks: Sequence[File], reader: Reader, template: Sequence[str]) -> list[File]:
    """Those that could be the student's answer, judged by content: names say too little.

    Copies, checkpoints, the untouched template and unrelated notebooks drop out.
    """
    notebooks = [n for n in notebooks if not re.search(r"-checkpoint\.ipynb$", n.path)] or notebooks
    if len(notebooks) < 2:
        return list(notebooks)
    blank = _lines(template)
    code: dict[File, set[str] | None] = {}  # None: damaged, so it could hold anything
    seen = set()
    for notebook in notebooks:
        try:
            content = reader.read(notebook).removeprefix(b"\xef\xbb\xbf")
            cells = msgspec.json.decode(content, type=_Notebook).cells
        except (BadFile, msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            code[notebook] = None
            continue
        sources = tuple("".join(cell.source).strip() for cell in cells)
        if sources not in seen:
            seen.add(sources)
            code[notebook] = _lines(["".join(c.source) for c in cells if c.cell_type == "code"])
    code = {notebook: lines for notebook, lines in code.items() if lines != blank} or code
    alike = [
        n for n, lines in code.items() if lines and len(lines & blank) > RESEMBLANCE * len(blank)
    ]
    return [n for n, lines in code.items() if not alike or n in alike or lines is None]


def _lines(sources: Sequence[str]) -> set[str]:
    return {line.strip() for source in sources for line in source.splitlines()} - {""}

"""Which of a student's notebooks is the one to grade."""

import re
from collections.abc import Sequence

from autograder.notebook.reading import Unreadable, parse_notebook
from autograder.platforms.intake.files import BadFile, File, Reader

# A notebook with this share of the template's lines is a copy of this assignment.
RESEMBLANCE = 0.3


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
            cells = parse_notebook(reader.read(notebook), notebook.path).cells
        except (BadFile, Unreadable):
            code[notebook] = None
            continue
        sources = tuple(cell.source.strip() for cell in cells)
        if sources not in seen:
            seen.add(sources)
            code[notebook] = _lines([cell.source for cell in cells if cell.kind == "code"])
    code = {notebook: lines for notebook, lines in code.items() if lines != blank} or code
    alike = [
        n for n, lines in code.items() if lines and len(lines & blank) > RESEMBLANCE * len(blank)
    ]
    return [n for n, lines in code.items() if not alike or n in alike or lines is None]


def _lines(sources: Sequence[str]) -> set[str]:
    return {line.strip() for source in sources for line in source.splitlines()} - {""}

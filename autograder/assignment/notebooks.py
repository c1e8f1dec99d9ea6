"""Writing an assignment's cells out as a notebook."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from autograder.assignment.model import Assignment, MasterCell

Draft = list[tuple[MasterCell, str]]  # each cell with the source that it has in this notebook
_FIXED = {"deletable": False, "editable": False}
_METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python"},
}


def solution_draft(assignment: Assignment, left_blank: Iterable[str | None] = ()) -> Draft:
    blank, draft = set(left_blank), []
    for cell in assignment.cells:
        source = cell.template if cell.question in blank else cell.solution
        if source is not None:
            draft.append((cell, source))
    return draft


def template_draft(assignment: Assignment) -> Draft:
    return [(cell, cell.template) for cell in assignment.cells if cell.template is not None]


def to_notebook(draft: Draft, outputs: Mapping[int, Sequence[Any]] | None = None) -> bytes:
    """`outputs` is keyed by cell number, from 1."""
    cells, count = [], 0
    for number, (cell, source) in enumerate(draft, 1):
        fixed = cell.locked or cell.role in ("heading", "check")
        written: dict[str, Any] = {
            "cell_type": cell.kind,
            "id": cell.id,
            "metadata": (_FIXED if fixed else {}) | (cell.metadata or {}),
            "source": source.splitlines(keepends=True),
        }
        if cell.kind == "code":
            count += 1
            written["execution_count"] = None if outputs is None else count
            written["outputs"] = [_counted(out, count) for out in (outputs or {}).get(number, ())]
        elif cell.attachments:
            written["attachments"] = cell.attachments
        cells.append(written)
    notebook = {"cells": cells, "metadata": _METADATA, "nbformat": 4, "nbformat_minor": 5}
    return json.dumps(notebook, indent=1, sort_keys=True, ensure_ascii=False).encode() + b"\n"


def _counted(output: dict[str, Any], count: int) -> dict[str, Any]:
    return output | {"execution_count": count} if "execution_count" in output else output

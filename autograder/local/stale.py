"""Pointing out work that ran in the student's own kernel, but does not from a clean start."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from autograder.grading.reading import MAX_CELLS
from autograder.notebook.code import bound_names
from autograder.records.results import Cell, QuestionResult, SubmissionResult
from autograder.reports.inline import passed_question

_UNDEFINED = re.compile(r"NameError: name '(\w+)' is not defined")
_names_in = lru_cache(MAX_CELLS)(bound_names)  # each failed cell asks about all the others
_PASSED_BEFORE = (
    "This passed in your open notebook but not from a clean start, which is what the grader sees."
)
_STALE = (
    "It relied on what a cell left behind before it was edited, deleted or run out of order. "
    "Restart the kernel and run all cells to see it."
)


class _SavedCell(Struct):
    execution_count: Any = None
    outputs: list[dict[str, Any]] | None = None

    @property
    def finished(self) -> bool:
        failed = any(output.get("output_type") == "error" for output in self.outputs or ())
        return self.execution_count is not None and not failed


class _SavedNotebook(Struct):
    cells: list[_SavedCell]


def with_stale_notes(result: SubmissionResult, notebook: Path) -> SubmissionResult:
    """Compares a clean run with the outputs that are saved in the notebook."""
    try:
        content = notebook.read_bytes().removeprefix(b"\xef\xbb\xbf")
        saved = msgspec.json.decode(content, type=_SavedNotebook).cells
    except msgspec.DecodeError:
        return result  # the grader reads no outputs, so odd ones are no fault
    passed = {passed_question(out.get("data")) for cell in saved for out in cell.outputs or ()}

    def noted(question: QuestionResult) -> QuestionResult:
        if all(check.status == "passed" for check in question.checks):
            return question
        own = [cell for cell in result.cells if cell.question == question.name]
        notes = list(_leftovers(own, result.cells, saved))
        if question.name in passed:
            explained = notes or any(cell.problem for cell in own)
            notes = [_PASSED_BEFORE if explained else f"{_PASSED_BEFORE} {_STALE}", *notes]
        return replace(question, notes=(*notes, *question.notes))

    return replace(result, questions=tuple(map(noted, result.questions)))


def _leftovers(
    own: Sequence[Cell], cells: Sequence[Cell], saved: Sequence[_SavedCell]
) -> Iterator[str]:
    for cell in own:
        undefined = _UNDEFINED.search(cell.problem)
        if not (undefined and any(c.finished for c in saved[cell.number - 1 : cell.number])):
            continue
        name = undefined[1]
        setters = [c.number for c in cells if c.kind == "code" and name in _names_in(c.source)]
        if not setters:
            yield f"Cell {cell.number} uses {name}, which no cell sets any more. Put its code back."
        elif setters[0] > cell.number:
            yield f"Cell {cell.number} uses {name} before cell {setters[0]} sets it. Swap them."

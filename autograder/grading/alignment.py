"""Finding the questions of an Otter or nbgrader notebook, by aligning it with the template."""

import difflib
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from autograder.assignment.model import Assignment, MasterCell
from autograder.assignment.other_tool import OtherTool
from autograder.assignment.wording import OTTER_PLACEHOLDER
from autograder.grading.layout import OURS, Layout, Span
from autograder.notebook.code import bare_text
from autograder.records.results import Cell

_CHECK_CALL = re.compile(r"""^[^#\n]*\bcheck\(\s*(?:question\s*=\s*)?["']([^"'\n]+)["']""", re.M)
# How the cells that `otter assign` adds begin.
_OTTER_CELL = re.compile(
    r"# Initialize Otter|# Save your notebook first|grader\.\w+\(.*\)\Z|%pip install -q otter"
    r"|## Submission\s+Make sure you have run|---\s+To double-check your work"
)
_OTTER_START = (
    "__import__('autograder.runtime.guest.otter').runtime.guest.otter.stand_in()\n"
    "__import__('autograder').runtime.guest.otter.seeding.start({seed!r}, {variable!r})"
)


def find_questions(assignment: Assignment, cells: list[Cell]) -> Layout:
    assert assignment.other_tool
    return _Aligned(assignment, assignment.other_tool, cells).layout


class _Aligned:
    def __init__(self, assignment: Assignment, tool: OtherTool, cells: list[Cell]) -> None:
        self._questions, self._tool, self._cells = assignment.questions, tool, cells
        self._template = [cell for cell in assignment.cells if cell.template is not None]
        self._found = _align(self._template, cells)
        self.layout = Layout(cells)
        if tool.name == "Otter":
            self._insert(0, _OTTER_START.format(seed=tool.seed, variable=tool.seed_variable))
            self._mark_otters_cells()
            self._find_otter_spans()
        else:
            self._mend_nbgrader_cells()
            self._find_nbgrader_spans()
        self.layout.origins = {self._template[o].id: index for o, index in self._found.items()}

    def _mark_otters_cells(self) -> None:
        """`otter assign` writes blanks a little differently from us, and adds cells."""
        lines = {line.strip() for c in self._template for line in (c.template or "").split("\n")}
        for index, cell in enumerate(self._cells):
            own = {line.strip() for line in cell.source.split("\n")} - lines
            is_blank = "..." in cell.source and own <= {"...", ""}
            if is_blank or bare_text(cell.source) == bare_text(OTTER_PLACEHOLDER):
                self.layout.blank_answers.add(index)
                cell.provided = True
            elif _OTTER_CELL.match(cell.source):
                cell.provided = True
            tags = _listed(cell.metadata.get("tags"))
            is_ignored = "otter_ignore" in tags or _setting(cell, "otter", "ignore")
            if is_ignored and cell.kind == "code":
                cell.kind, cell.source = "markdown", f"```python\n{cell.source}\n```"
                cell.provided = True

    def _find_otter_spans(self) -> None:
        count = len(self._cells)
        checked: dict[str, int] = {}  # the last check of a question is the one that counts
        for index, cell in enumerate(self._cells):
            calls = _CHECK_CALL.findall(cell.source) if cell.kind == "code" else []
            checked |= dict.fromkeys(calls + _listed(_setting(cell, "otter", "tests")), index)
        for question in self._questions:
            name = question.name
            span = self._span_of(name) or self._span_of(name.removesuffix("_manual"))
            span = span or Span(count, count)
            if not question.written and name in checked:
                span = Span(min(span.start, checked[name]), checked[name] + 1)
            elif not question.written and span.end < count:
                span = replace(span, other_end=count)  # where Otter tests it without a check cell
            self.layout.spans[name] = span

    def _mend_nbgrader_cells(self) -> None:
        for origin, original in enumerate(self._template):
            if original.question in self._tool.tests and origin not in self._found:
                self._put_back(origin)
            if origin in self._found and original.metadata and not original.locked:
                self._cells[self._found[origin]].kind = original.kind

    def _find_nbgrader_spans(self) -> None:
        spans, start = self.layout.spans, 0
        graded = sorted((i, self._template[origin].question) for origin, i in self._found.items())
        for index, name in graded:
            if name in self._tool.tests:
                spans[name] = Span(start, index + 1, test_cells=1)
            if name:
                start = index + 1
        for name in (question.name for question in self._questions if question.written):
            span = self._span_of(name)
            assert span
            if name in self._tool.tasks:  # the work for a task is in the cells that follow it
                later = [index for index, other in graded if other and index > span.start]
                span = Span(span.start, min(later, default=len(self._cells)))
            spans[name] = span

    def _span_of(self, name: str) -> Span | None:
        """From the question's first cell to the next cell that the template has after it."""
        own = [index for index, cell in enumerate(self._template) if cell.question == name]
        if not own:
            return None
        here = [self._found[origin] for origin in own if origin in self._found]
        earlier = [self._found[origin] + 1 for origin in sorted(self._found) if origin < own[0]]
        start = self._found.get(own[0], min([*here, *earlier[-1:]], default=0))
        last = max([start - 1, *here])
        others = (index for origin, index in self._found.items() if origin not in own)
        end = min((index for index in others if index > last), default=len(self._cells))
        answers = [origin for origin in own if self._template[origin].role == "answer"]
        if self._tool.name == "nbgrader" and answers and not here:
            return Span(start, end, "The cell for this answer is gone.")
        return Span(start, end)

    def _put_back(self, origin: int) -> None:
        """A test cell that was deleted goes before the cell that followed it."""
        earliest = max((i + 1 for other, i in self._found.items() if other < origin), default=0)
        following = [i for other, i in self._found.items() if other > origin and i >= earliest]
        index = min(following, default=len(self._cells))
        self._insert(index, self._template[origin].template or "")
        self._found[origin] = index
        name = self._template[origin].question
        self.layout.adaptations.append(f"The test cell {name} was missing, so it was put back.")

    def _insert(self, index: int, code: str) -> None:
        self._cells.insert(index, Cell(number=OURS, kind="code", source=code, provided=True))
        self._found = {origin: i + 1 if i >= index else i for origin, i in self._found.items()}


def _align(template: Sequence[MasterCell], cells: Sequence[Cell]) -> dict[int, int]:
    """Index in the template -> index in the submission, by grade id, cell id or else text."""
    by_id = {cell.id: origin for origin, cell in enumerate(template)}
    by_grade_id = {str(_setting(c, "nbgrader", "grade_id")): o for o, c in enumerate(template)}
    by_grade_id.pop("None", None)
    found: dict[int, int] = {}
    for index, cell in enumerate(cells):  # of several copies, nbgrader takes the last
        grade_id = str(_setting(cell, "nbgrader", "grade_id"))
        origins = [by_grade_id.get(grade_id), *map(by_id.get, cell.ids)]
        if known := [origin for origin in origins if origin is not None]:
            found[known[0]] = index

    ours: list[object] = [bare_text(cell.template) or object() for cell in template]
    theirs: list[object] = [bare_text(cell.source) for cell in cells]
    for origin, index in found.items():
        ours[origin] = theirs[index] = origin
    matcher = difflib.SequenceMatcher(None, ours, theirs, autojunk=False)
    for origin, index, size in matcher.get_matching_blocks():
        found |= {origin + step: index + step for step in range(size)}
    return found


def _setting(cell: Cell | MasterCell, tool: str, name: str) -> Any:
    table = (cell.metadata or {}).get(tool)
    return table.get(name) if isinstance(table, dict) else None


def _listed(value: object) -> list[str]:
    return [str(item) for item in value] if isinstance(value, list) else []

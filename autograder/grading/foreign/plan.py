"""What will be run for one submission, and where each question's tests meet it."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from autograder.assignment.foreign import Foreign
from autograder.assignment.model import Assignment, MasterCell
from autograder.assignment.otter import PLACEHOLDER
from autograder.grading.foreign.alignment import align, plain, setting
from autograder.grading.layout import Span
from autograder.grading.plan import Plan, make_plan
from autograder.grading.reading import SubmittedCell
from autograder.records.results import Cell

OURS = 0  # the number of a cell that the student did not hand in, and is not shown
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


def before(question: str) -> str:
    """The span that ends just before an nbgrader test cell."""
    return f"{question}\n before"


def at_the_end(question: str) -> str:
    """The span that Otter uses for a question whose check cell is gone."""
    return f"{question}\n at the end"


def make_foreign_plan(
    assignment: Assignment,
    submitted: Sequence[SubmittedCell],
    helpers: dict[str, str],
    with_hidden: bool = False,
) -> Plan:
    """`with_hidden` runs hidden regions in their cells, as nbgrader does."""
    assert assignment.foreign
    bare = replace(assignment, questions=(), cells=())
    plan = make_plan(bare, submitted, helpers | assignment.grading_files, 0)
    plan.files |= {
        name: helpers[name] for name in assignment.foreign.students_own if name in helpers
    }
    plan.seed = None
    planner = _Planner(assignment, assignment.foreign, submitted, plan)
    if assignment.foreign.tool == "Otter":
        planner.arrange_for_otter()
    else:
        planner.arrange_for_nbgrader(assignment.foreign.full_cells if with_hidden else {})
    planner.mark_cells()
    return plan


class _Planner:
    def __init__(
        self, assignment: Assignment, foreign: Foreign, cells: Sequence[SubmittedCell], plan: Plan
    ) -> None:
        self._assignment, self._foreign, self._plan = assignment, foreign, plan
        self._template = [cell for cell in assignment.cells if cell.template is not None]
        self._metadata = [cell.metadata for cell in cells]
        self._found = align(self._template, cells)

    def arrange_for_otter(self) -> None:
        foreign, plan = self._foreign, self._plan
        start = _OTTER_START.format(seed=foreign.seed, variable=foreign.seed_variable)
        self._insert(0, start)
        checked: dict[str, int] = {}  # the last check of a question is the one that counts
        for index, (cell, metadata) in enumerate(zip(plan.cells, self._metadata, strict=True)):
            if "otter_ignore" in _listed(metadata.get("tags")) or setting(
                metadata, "otter", "ignore"
            ):
                if cell.kind == "code":
                    cell.kind, cell.source = "markdown", f"```python\n{cell.source}\n```"
                    cell.provided = True
                continue
            calls = _CHECK_CALL.findall(cell.source) if cell.kind == "code" else []
            checked |= dict.fromkeys(calls + _listed(setting(metadata, "otter", "tests")), index)
        for question in self._assignment.questions:
            name = question.name
            span = self._span_of(name) or self._span_of(name.removesuffix("_manual"))
            span = span or Span(len(plan.cells), len(plan.cells))
            if not question.written and name in checked:
                span = Span(min(span.start, checked[name]), checked[name] + 1)
            elif not question.written and span.end < len(plan.cells):
                plan.spans[at_the_end(name)] = Span(span.start, len(plan.cells))
            plan.spans[name] = span

    def arrange_for_nbgrader(self, full_cells: dict[str, str]) -> None:
        plan = self._plan
        for origin, original in enumerate(self._template):
            if original.question in self._foreign.tests and origin not in self._found:
                self._put_back(origin)
            if origin in self._found and original.metadata:
                self._restore(original, plan.cells[self._found[origin]], full_cells)
        start = 0
        graded = sorted((i, self._template[origin].question) for origin, i in self._found.items())
        for index, name in graded:
            if name in self._foreign.tests:
                plan.spans[name], plan.spans[before(name)] = Span(start, index + 1), Span(0, index)
            start = index + 1 if name else start
        for name in (question.name for question in self._assignment.questions if question.written):
            span = self._span_of(name)
            assert span
            if name in self._foreign.tasks:  # the work for a task is in the cells that follow it
                later = [index for index, other in graded if other and index > span.start]
                span = Span(span.start, min(later, default=len(plan.cells)))
            plan.spans[name] = span

    def mark_cells(self) -> None:
        plan, texts = self._plan, {plain(cell.template) for cell in self._template}
        texts |= {plain(PLACEHOLDER), ""}
        lines = {line.strip() for c in self._template for line in (c.template or "").split("\n")}
        for cell in plan.cells:
            cell.provided |= plain(cell.source) in texts
            if self._foreign.tool == "Otter":
                own = {line.strip() for line in cell.source.split("\n")} - lines
                is_blank = "..." in cell.source and own <= {"...", ""}  # its blanks differ a little
                cell.provided |= is_blank or bool(_OTTER_CELL.match(cell.source))
        for question in sorted(self._assignment.questions, key=lambda question: question.written):
            span = plan.spans[question.name]
            for cell in plan.cells[span.start : span.end]:
                cell.question = question.name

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
        end = min((index for index in others if index > last), default=len(self._plan.cells))
        answers = [origin for origin in own if self._template[origin].role == "answer"]
        if self._foreign.tool == "nbgrader" and answers and not here:
            return Span(start, end, "The cell for this answer is gone.")
        return Span(start, end)

    def _put_back(self, origin: int) -> None:
        """A test cell that was deleted goes before the cell that followed it."""
        earliest = max((i + 1 for other, i in self._found.items() if other < origin), default=0)
        following = [i for other, i in self._found.items() if other > origin and i >= earliest]
        index = min(following, default=len(self._plan.cells))
        self._insert(index, self._template[origin].template or "")
        self._found[origin] = index
        name = self._template[origin].question
        self._plan.adaptations.append(f"The test cell {name} was missing, so it was put back.")

    def _restore(self, original: MasterCell, cell: Cell, full_cells: dict[str, str]) -> None:
        if original.locked:
            if plain(cell.source) != plain(original.template) or cell.kind != original.kind:
                note = f"Cell {cell.number} is locked, so its original was run."
                self._plan.adaptations.append(note)
            cell.source = full_cells.get(original.id, original.template or "")
        cell.kind = original.kind

    def _insert(self, index: int, code: str) -> None:
        self._plan.cells.insert(index, Cell(number=OURS, kind="code", source=code, provided=True))
        self._metadata.insert(index, {})
        self._found = {origin: i + (i >= index) for origin, i in self._found.items()}


def _listed(value: object) -> list[str]:
    return [str(item) for item in value] if isinstance(value, list) else []

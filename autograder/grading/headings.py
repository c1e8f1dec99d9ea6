"""Finding the questions of our own notebooks by their headings, however they were rearranged."""

from collections.abc import Iterable, Sequence
from functools import cache

from autograder.assignment import wording
from autograder.assignment.model import Assignment, MasterCell
from autograder.grading.layout import Layout, Span
from autograder.notebook.code import bare_text, bound_names, find_blanks
from autograder.records.outline import Question
from autograder.records.results import Cell

_LOST = "The question's heading and check cell are gone, so its place is unknown."
_TWICE = "The question appears more than once in the notebook."
_NO_END = "The question's check cell and the next heading are gone, so its end is unknown."
_ASTRAY = "The answer is not under the question's heading."


def find_questions(assignment: Assignment, cells: list[Cell]) -> Layout:
    finder = _Finder(assignment, cells)
    layout = Layout(cells, {q.name: finder.span(q) for q in assignment.questions})
    for locked in (cell for cell in assignment.cells if cell.locked):
        if (index := _copy_of_locked(locked, cells)) is not None:
            layout.origins[locked.id] = index
    return layout


def _copy_of_locked(locked: MasterCell, cells: Sequence[Cell]) -> int | None:
    """Known by its id or its notice. Of several, an unchanged one is the one to run."""
    original = locked.template or ""
    notice = next(line for line in original.splitlines() if line.startswith("# Locked"))
    by_id = [index for index, cell in enumerate(cells) if locked.id in cell.ids]
    by_notice = [index for index, cell in enumerate(cells) if notice in cell.source.splitlines()]
    unchanged = [
        i for i in by_notice if cells[i].kind == "code" and cells[i].source.strip() == original
    ]
    return next(iter(unchanged + by_id + by_notice), None)


class _Finder:
    def __init__(self, assignment: Assignment, cells: Sequence[Cell]) -> None:
        self._assignment, self._cells = assignment, cells
        self._calls: dict[str, list[int]] = {question.name: [] for question in assignment.questions}
        for index, cell in enumerate(cells):
            for name in wording.CHECK_CALL.findall(cell.source) if cell.kind == "code" else ():
                self._calls.get(name, []).append(index)
        self._anchors = {
            q.name: self._headings(q) or self._own_cells(q.name)[:1] or self._calls[q.name][:1]
            for q in assignment.questions
        }

    def span(self, question: Question) -> Span:
        name, count = question.name, len(self._cells)
        if not self._anchors[name]:
            return Span(count, count, _LOST if self._attempted(name) else "")
        regions = {self._next_anchor(name, start): start for start in reversed(self._anchors[name])}
        limit, start = min(regions.items())
        doubt = _TWICE if len(regions) > 1 else ""
        if question.written:
            return Span(start, limit, doubt)
        check = max((index for index in self._calls[name] if start <= index < limit), default=None)
        if check is None:
            end = self._end_of_answer(
                name, start, self._first_cell_after(name, start, limit), limit
            )
            doubt = doubt or (_NO_END if end == limit and self._next_is_lost(question) else "")
        else:
            end = self._end_of_answer(name, start, check + 1, limit)
        if (astray := self._answer_further_on(name, start, end, limit)) is not None:
            later_checks = (index + 1 for index in self._calls[name] if index >= astray)
            return Span(start, min([self._next_anchor(name, astray), *later_checks]), _ASTRAY)
        return Span(start, end, doubt)

    def _headings(self, question: Question) -> list[int]:
        cells, title = list(enumerate(self._cells)), f"# {wording.heading_text(question)}"
        marked = [i for i, c in cells if question.name in wording.HEADING_MARKER.findall(c.source)]
        return marked or [i for i, c in cells if c.kind != "code" and title in c.source]

    def _own_cells(self, name: str) -> list[int]:
        return self._copies_of([cell for cell in self._assignment.cells if cell.question == name])

    def _copies_of(self, originals: Sequence[MasterCell]) -> list[int]:
        """Cells that came from these of the template, by id or by text found nowhere else."""
        ids = {cell.id for cell in originals if cell.template}
        texts = {bare_text(cell.template) for cell in originals} - {""}
        texts -= {bare_text(c.template) for c in self._assignment.cells if c.id not in ids}
        return [
            index
            for index, cell in enumerate(self._cells)
            if ids.intersection(cell.ids) or bare_text(cell.source) in texts
        ]

    def _next_anchor(self, name: str, after: int) -> int:
        others = (i for other, found in self._anchors.items() if other != name for i in found)
        return min((index for index in others if index > after), default=len(self._cells))

    def _next_is_lost(self, question: Question) -> bool:
        following = self._assignment.questions[question.number : question.number + 1]
        return any(not (self._anchors[q.name] or q.written) for q in following)

    def _first_cell_after(self, name: str, start: int, limit: int) -> int:
        """Where the template's own cells between the questions begin, or else `limit`."""
        template = self._assignment.cells
        last = max(index for index, cell in enumerate(template) if cell.question == name)
        between = self._copies_of([cell for cell in template[last:] if cell.question is None])
        own = [index for index in self._own_cells(name) if index < limit]
        return min((i for i in between if max([start, *own]) < i < limit), default=limit)

    def _end_of_answer(self, name: str, start: int, end: int, limit: int) -> int:
        """`end`, or a later cell before `limit` if the answer was only written there."""
        if all(cell.kind != "code" for cell in self._cells[end:limit]):
            return end
        unanswered = self._answer_names(name)
        for index in range(start, limit):
            if answered := self._bound(index) & unanswered:
                end, unanswered = max(end, index + 1), unanswered - answered
        return end

    def _answer_further_on(self, name: str, start: int, end: int, limit: int) -> int | None:
        """The cell that answers the question, if that is only under a later heading."""
        if any(_is_filled_answer(cell, name, self._assignment) for cell in self._cells[start:end]):
            return None
        others = (c for c in self._assignment.cells if c.question != name and c.kind == "code")
        wanted = self._answer_names(name) - _names(
            s for c in others for s in (c.template, c.solution)
        )
        first = next((i for i in range(len(self._cells)) if self._bound(i) & wanted), None)
        return first if first is not None and first >= limit else None

    def _attempted(self, name: str) -> bool:
        wanted = self._answer_names(name)
        code = (cell.source for cell in self._cells if cell.kind == "code")
        return not wanted or bool(wanted & _names(code))

    def _answer_names(self, name: str) -> frozenset[str]:
        answers = [c for c in self._assignment.cells if c.question == name and c.role == "answer"]
        return _names(cell.template for cell in answers if cell.kind == "code")

    def _bound(self, index: int) -> frozenset[str]:
        cell = self._cells[index]
        finished = cell.kind == "code" and not find_blanks(cell.source)
        return _names([cell.source] if finished else [])


def _is_filled_answer(cell: Cell, name: str, assignment: Assignment) -> bool:
    """A shortcut that saves parsing the cells of an orderly notebook."""
    answers = {c.id for c in assignment.cells if c.question == name and c.role == "answer"}
    return bool(answers.intersection(cell.ids)) and "?" not in cell.source


def _names(sources: Iterable[str | None]) -> frozenset[str]:
    return frozenset().union(*(_names_in(source) for source in sources if source))


@cache
def _names_in(source: str) -> frozenset[str]:
    return frozenset(bound_names(source))

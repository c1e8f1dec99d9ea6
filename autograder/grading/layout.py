"""Finding where each question begins and ends in a notebook that a student has rearranged."""

from collections.abc import Sequence
from dataclasses import dataclass

from autograder.assignment import wording
from autograder.assignment.model import Assignment
from autograder.grading.reading import SubmittedCell
from autograder.kernel.bindings import bound_names
from autograder.kernel.blanks import find_blanks
from autograder.records.outline import Question


@dataclass(frozen=True)
class Span:
    start: int
    end: int  # the question's checks run once the cells before this one have
    doubt: str = ""  # why a person should look, unless the question earns full marks anyway


def find_questions(assignment: Assignment, cells: Sequence[SubmittedCell]) -> dict[str, Span]:
    headings = {q.name: _headings(q, cells) for q in assignment.questions}
    calls: dict[str, list[int]] = {question.name: [] for question in assignment.questions}
    for index, cell in enumerate(cells):
        for name in wording.CHECK_CALL.findall(cell.source) if cell.kind == "code" else ():
            calls.get(name, []).append(index)
    anchors = {
        name: found or _own_cells(assignment, name, cells)[:1] or calls[name][:1]
        for name, found in headings.items()
    }

    spans = {}
    for question in assignment.questions:
        name = question.name
        if not anchors[name]:
            spans[name] = Span(len(cells), len(cells), _doubt_if_attempted(assignment, name, cells))
            continue
        others = [index for other, found in anchors.items() if other != name for index in found]
        regions = {
            min((index for index in others if index > start), default=len(cells)): start
            for start in reversed(anchors[name])
        }
        end, start = min(regions.items())
        if not question.written:
            end = _end_at_check(assignment, name, cells, range(start, end), calls[name])
        doubt = "The question appears more than once in the notebook." if len(regions) > 1 else ""
        spans[name] = Span(start, end, doubt)
    return spans


def _headings(question: Question, cells: Sequence[SubmittedCell]) -> list[int]:
    marked = [
        index
        for index, cell in enumerate(cells)
        if question.name in wording.HEADING_MARKER.findall(cell.source)
    ]
    title = f"# {wording.heading_text(question)}"
    return marked or [i for i, c in enumerate(cells) if c.kind != "code" and title in c.source]


def _own_cells(assignment: Assignment, name: str, cells: Sequence[SubmittedCell]) -> list[int]:
    """Cells that came from this question of the template, by id or by text found nowhere else."""
    own = [cell for cell in assignment.cells if cell.question == name and cell.template]
    elsewhere = {cell.template for cell in assignment.cells if cell.question != name}
    ids, texts = {cell.id for cell in own}, {cell.template for cell in own} - elsewhere
    return [i for i, cell in enumerate(cells) if cell.source in texts or ids.intersection(cell.ids)]


def _answer_names(assignment: Assignment, name: str) -> set[str]:
    answers = [c for c in assignment.cells if c.question == name and c.role == "answer"]
    return {bound for c in answers if c.kind == "code" for bound in bound_names(c.template or "")}


def _end_at_check(
    assignment: Assignment,
    name: str,
    cells: Sequence[SubmittedCell],
    region: range,
    calls: list[int],
) -> int:
    """The last check cell, or a later cell of the region if the answer was only written there."""
    check = max((index for index in calls if index in region), default=None)
    if check is None:
        return region.stop
    end = check + 1
    code = [index for index in region if cells[index].kind == "code"]
    if code[-1] == check:
        return end
    unanswered = _answer_names(assignment, name)
    for index in code:
        bound = set() if find_blanks(cells[index].source) else bound_names(cells[index].source)
        if bound & unanswered:
            end, unanswered = max(end, index + 1), unanswered - bound
    return end


def _doubt_if_attempted(assignment: Assignment, name: str, cells: Sequence[SubmittedCell]) -> str:
    wanted = _answer_names(assignment, name)
    attempted = any(cell.kind == "code" and wanted & bound_names(cell.source) for cell in cells)
    if attempted or not wanted:
        return "The question's heading and check cell are gone, so its place is unknown."
    return ""

"""One student's feedback page."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from autograder.records.grades import Grade, QuestionGrade
from autograder.records.outline import Outline, Question
from autograder.records.results import Cell, QuestionResult
from autograder.reports import pages
from autograder.reports.tokens import has_blank


class Section(NamedTuple):
    """All that is known of one question in one submission."""

    question: Question
    grade: QuestionGrade
    result: QuestionResult
    cells: list[Cell]


def render(outline: Outline, grade: Grade, cells: Sequence[Cell]) -> str:
    return "".join(pieces(outline, grade, cells))


def pieces(outline: Outline, grade: Grade, cells: Sequence[Cell]) -> Iterator[str]:
    """A self-contained page without scripts. Nothing that is for staff only is on it."""
    parts = sections(outline, grade, cells)
    placed = {cell.number for part in parts for cell in part.cells}
    rest = [cell for cell in cells if cell.number not in placed and _worth_showing(cell)]
    return pages.pieces("feedback.html", outline=outline, grade=grade, sections=parts, rest=rest)


def sections(outline: Outline, grade: Grade, cells: Sequence[Cell]) -> list[Section]:
    results = {result.name: result for result in grade.result.questions}
    found = []
    for question, scored in zip(outline.questions, grade.questions, strict=True):
        result = results.get(question.name) or QuestionResult(name=question.name, score=None)
        own = [
            cell
            for cell in cells
            if cell.number in result.answer_cells
            or (cell.question == question.name and _worth_showing(cell))
        ]
        if result.follow_through and result.follow_through.points:
            result = result.without_hints()
        said = {check.feedback.summary for check in result.checks if check.feedback}
        result = replace(result, notes=tuple(note for note in result.notes if note not in said))
        found.append(Section(question, scored, result, own))
    return found


def _worth_showing(cell: Cell) -> bool:
    if not cell.provided:
        return bool(cell.source.strip())
    # The instructor's own cells matter where they show something or still wait to be filled in.
    return cell.kind == "code" and bool(cell.outputs or cell.problem or has_blank(cell.source))

"""What will be run for one submission: its cells, once adapted, and where the questions are."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from urllib.parse import quote

from autograder.assignment.model import Assignment, MasterCell
from autograder.grading.layout import Span, find_questions, without_spacing
from autograder.grading.reading import SubmittedCell
from autograder.records.results import Cell


@dataclass
class Plan:
    cells: list[Cell]
    spans: dict[str, Span]
    files: dict[str, str]  # path in the working folder -> the file to copy there
    seed: int | None  # None leaves seeding to the notebook
    adaptations: list[str] = field(default_factory=list)
    missing_modules: list[str] = field(default_factory=list)  # imported, but not on the grader
    interruption: str = ""  # why the notebook could not be run to its end


def make_plan(
    assignment: Assignment, submitted: Sequence[SubmittedCell], helpers: dict[str, str], seed: int
) -> Plan:
    spans = find_questions(assignment, submitted)
    owners = {i: name for name, span in spans.items() for i in range(span.start, span.end)}
    provided = {without_spacing(cell.template) for cell in assignment.cells}
    cells = [
        Cell(
            number=index + 1,
            kind="code" if cell.kind == "code" else "markdown",
            source=cell.source if cell.kind == "code" else _with_images(cell),
            question=owners.get(index),
            provided=without_spacing(cell.source) in provided,
        )
        for index, cell in enumerate(submitted)
    ]
    plan = Plan(cells, spans, _working_files(helpers, assignment.provided_files), seed)
    for locked in (cell for cell in assignment.cells if cell.locked):
        _restore(locked, submitted, plan)
    return plan


def _working_files(helpers: dict[str, str], provided: dict[str, str]) -> dict[str, str]:
    """The instructor's files win, also over a helper that has the name of their folder."""
    folders = {str(folder) for name in provided for folder in PurePosixPath(name).parents}
    kept = {
        name: origin
        for name, origin in helpers.items()
        if name not in folders and provided.keys().isdisjoint(map(str, PurePosixPath(name).parents))
    }
    return kept | provided


def _with_images(cell: SubmittedCell) -> str:
    """So that whoever marks a written answer sees the pictures that were pasted into it."""
    source = cell.source
    for name, url in cell.images.items():
        for spelling in {name, quote(name, errors="replace")}:
            source = source.replace(f"(attachment:{spelling})", f"({url})", 1)
    return source


def _restore(locked: MasterCell, submitted: Sequence[SubmittedCell], plan: Plan) -> None:
    original = locked.template or ""
    notice = next(line for line in original.splitlines() if line.startswith("# Locked"))
    by_id = [index for index, cell in enumerate(submitted) if locked.id in cell.ids]
    by_notice = [i for i, cell in enumerate(submitted) if notice in cell.source.splitlines()]
    matches = [plan.cells[index] for index in by_id + by_notice]
    if matches and not any(c.kind == "code" and c.source.strip() == original for c in matches):
        cell = matches[0]
        cell.kind, cell.source, cell.provided = "code", original, True
        plan.adaptations.append(f"Cell {cell.number} is locked, so its original was run.")

"""What will be run for one submission: its cells and files, and where the questions are."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from msgspec.structs import replace

from autograder.assignment.model import Assignment, MasterCell
from autograder.grading import alignment, headings
from autograder.grading.layout import Span
from autograder.grading.loop import Place
from autograder.notebook.code import added_statements, bare_text
from autograder.notebook.reading import text_with_images
from autograder.records.results import Cell


@dataclass
class Plan:
    assignment: Assignment
    cells: list[Cell]
    spans: dict[str, Span]
    files: dict[str, str]  # path in the working folder -> the file to copy there
    missing_files: list[str]  # that the student was to hand in
    seed: int | None  # None leaves seeding to the notebook
    seeded_at: set[int]  # indices of the cells at which a question begins
    blank_answers: set[int]  # indices of answer cells that are as the template has them
    adaptations: list[str] = field(default_factory=list)
    runs_to_the_end: bool = True  # or else only as far as the last question that is checked

    def places(self, questions: Collection[str]) -> list[Place]:
        """In the order of the notebook."""
        places = [
            Place(name, end, end - span.test_cells)
            for name, span in self.spans.items()
            for end in (span.end, span.other_end)
            if name in questions and end is not None
        ]
        return sorted(places, key=lambda place: place.end)

    def cells_of(self, question: str) -> list[Cell]:
        span = self.spans[question]
        return self.cells[span.start : span.end]

    def has_blank_answer(self, question: str) -> bool:
        span = self.spans[question]
        return not self.blank_answers.isdisjoint(range(span.start, span.end))

    def seconds_allowed(self, index: int) -> float:
        """A student's cell that belongs to no question may be a training cell that was moved."""
        cell, assignment = self.cells[index], self.assignment
        seconds = assignment.seconds_allowed(cell.question)
        if cell.question or cell.provided:
            return seconds
        return max([seconds, *assignment.cell_seconds.values()])


def make_plan(
    assignment: Assignment,
    saved: Sequence[Cell],
    helpers: Mapping[str, str],
    seed: int | None = None,
    swapped: Mapping[str, str] | None = None,
) -> Plan:
    """`swapped` gives other code to run for some of the template's cells, by their ids."""
    finder = alignment if assignment.other_tool else headings
    layout = finder.find_questions(assignment, [replace(cell) for cell in saved])
    texts = {"", *(bare_text(cell.template) for cell in assignment.cells)}
    cells = [_to_run(cell, texts) for cell in layout.cells]
    for question in sorted(assignment.questions, key=lambda question: question.written):
        span = layout.spans[question.name]
        for cell in cells[span.start : span.end]:
            cell.question = question.name

    blanks = {bare_text(c.template) for c in assignment.cells if c.role == "answer"} - {""}
    unchanged = {index for index, cell in enumerate(cells) if bare_text(cell.source) in blanks}
    table = assignment.file_table()  # it lists the assignment's folders, so ask only once
    provided = {f.name: str(assignment.root / f.name) for f in table if f.beside_notebook}
    if seed is None and not assignment.other_tool:
        seed = assignment.settings.seed
    plan = Plan(
        assignment=assignment,
        cells=cells,
        spans=layout.spans,
        files=_working_files(helpers, provided),
        missing_files=[file.name for file in table if file.handed_in and file.name not in helpers],
        seed=seed,
        seeded_at={span.start for span in layout.spans.values()},
        blank_answers=unchanged | layout.blank_answers,
        adaptations=layout.adaptations,
    )
    for original in assignment.cells:
        if (index := layout.origins.get(original.id)) is not None:
            if original.locked:
                _restore(original, cells[index], plan)
            cells[index].source = (swapped or {}).get(original.id, cells[index].source)
    return plan


def _to_run(saved: Cell, template_texts: Collection[str]) -> Cell:
    is_code = saved.kind == "code"
    return Cell(
        number=saved.number,
        kind="code" if is_code else "markdown",
        source=saved.source if is_code else text_with_images(saved),
        provided=saved.provided or bare_text(saved.source) in template_texts,
    )


def _working_files(helpers: Mapping[str, str], provided: dict[str, str]) -> dict[str, str]:
    """The instructor's files win, also over a helper that has the name of their folder."""
    folders = {str(folder) for name in provided for folder in PurePosixPath(name).parents}
    kept = {
        name: origin
        for name, origin in helpers.items()
        if name not in folders and provided.keys().isdisjoint(map(str, PurePosixPath(name).parents))
    }
    return kept | provided


def _restore(locked: MasterCell, cell: Cell, plan: Plan) -> None:
    """The original runs. What the student added to it, such as an import, runs after it."""
    original = locked.template or ""
    was_changed = cell.kind != locked.kind or bare_text(cell.source) != bare_text(original)
    tests = plan.assignment.kernel_tests
    takes_additions = was_changed and locked.kind == "code" and locked.question not in tests
    added = added_statements(original, cell.source) if takes_additions else []
    cell.kind, cell.source, cell.provided = locked.kind, "\n".join([original, *added]), not added
    if was_changed:
        rest = ", and then what you added to it" if added else ""
        plan.adaptations.append(f"Cell {cell.number} is locked, so its original was run{rest}.")

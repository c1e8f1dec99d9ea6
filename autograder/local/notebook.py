"""`autograder check`: a notebook's public checks from a clean start, as the grader runs them."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path

from msgspec.structs import replace

from autograder.errors import AutograderError
from autograder.grading.grader import Grader
from autograder.grading.jobs import Job
from autograder.local.folder import open_work
from autograder.notebook.code import bound_names
from autograder.notebook.reading import MAX_CELLS, read_notebook
from autograder.records.results import Cell, QuestionResult, SubmissionResult
from autograder.reports.inline import passed_question

_names_in = lru_cache(MAX_CELLS)(bound_names)  # each failed cell asks about all the others
_PASSED_BEFORE = (
    "This passed in your open notebook but not from a clean start, which is what the grader sees."
)
_STALE = (
    "It relied on what a cell left behind before it was edited, deleted or run out of order. "
    "Restart the kernel and run all cells to see it."
)


def check_notebook(notebook: str | Path) -> SubmissionResult:
    """`notebook` is in the folder that student.zip unpacked to."""
    return check_questions(Path(notebook), None)


def check_questions(notebook: Path, only: tuple[str, ...] | None) -> SubmissionResult:
    """With why the result may differ from what the student saw, or from what the grader will."""
    manifest, submission = open_work(notebook)
    with Grader(manifest.assignment, jobs=1, sandbox=False, expected=manifest.expected) as grader:
        (result,) = grader.run([Job(submission=submission, only=only)])
    if result.problem:
        raise AutograderError(result.problem)
    saved = read_notebook(notebook).cells
    questions = tuple(_with_stale_notes(found, result.cells, saved) for found in result.questions)
    changed = [
        f"{name} is not as it was handed out. The grader uses the original, so its results may "
        "differ from these. Take the file from student.zip again."
        for name in manifest.changed_files()
    ]
    held = [hold.cause for hold in result.holds]
    return replace(result, questions=questions, adaptations=(*result.adaptations, *changed, *held))


def _with_stale_notes(
    question: QuestionResult, cells: Sequence[Cell], saved: Sequence[Cell]
) -> QuestionResult:
    """Points out work that ran in the student's own kernel, but does not from a clean start."""
    if not question.has_failure:
        return question
    own = [cell for cell in cells if cell.question == question.name]
    notes = [note for cell in own for note in _leftover(cell, saved[cell.number - 1], cells)]
    passed = (passed_question(output.get("data")) for cell in saved for output in cell.outputs)
    if question.name in passed:
        is_explained = notes or any(cell.trouble for cell in own)
        notes.insert(0, _PASSED_BEFORE if is_explained else f"{_PASSED_BEFORE} {_STALE}")
    return replace(question, notes=(*notes, *question.notes))


def _leftover(cell: Cell, saved: Cell, cells: Sequence[Cell]) -> Iterator[str]:
    failed_before = any(output.get("output_type") == "error" for output in saved.outputs)
    if not (cell.trouble and cell.trouble.kind == "undefined" and saved.was_run) or failed_before:
        return
    name = cell.trouble.name
    if not name or name not in cell.source:
        return  # the trouble is that of an earlier cell
    setters = [c.number for c in cells if c.kind == "code" and name in _names_in(c.source)]
    if not setters:
        yield f"Cell {cell.number} uses {name}, which no cell sets any more. Put its code back."
    elif setters[0] > cell.number:
        yield f"Cell {cell.number} uses {name} before cell {setters[0]} sets it. Swap them."

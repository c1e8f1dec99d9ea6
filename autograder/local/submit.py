"""`autograder submit`: saying what is still open, and packing the work for hand-in."""

import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from autograder.assignment.model import Assignment
from autograder.errors import AutograderError
from autograder.grading.foreign.plan import make_foreign_plan
from autograder.grading.plan import Plan, make_plan
from autograder.grading.reading import Unreadable, read_notebook
from autograder.grading.verdicts import judge_written
from autograder.local.folder import SUBMISSION_ENDING, open_work
from autograder.notebook.code import find_blanks


@dataclass(frozen=True)
class Packed:
    archive: Path
    files: list[str]
    still_open: list[str]


def submit(notebook: str | Path) -> Packed:
    """Unfinished work is packed too: it earns more than none."""
    manifest, submission = open_work(notebook)
    assignment, path = manifest.assignment, Path(submission.notebook)
    try:
        cells = read_notebook(path)
    except Unreadable as cause:
        raise AutograderError(str(cause)) from cause
    if assignment.foreign:
        still_open = list(_untouched(assignment, make_foreign_plan(assignment, cells, {})))
    else:
        still_open = list(_still_open(assignment, make_plan(assignment, cells, {}, 0)))
    archive = path.with_name(assignment.name + SUBMISSION_ENDING)
    files = {path.with_suffix(".ipynb").name: str(path), **submission.helpers}
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as packed:
        for name, origin in files.items():
            packed.write(origin, name)
    return Packed(archive, list(files), still_open)


def _still_open(assignment: Assignment, plan: Plan) -> Iterator[str]:
    for question in assignment.questions:
        span, heading = plan.spans[question.name], f"Question {question.number}, {question.title}"
        code = [cell for cell in plan.cells[span.start : span.end] if cell.kind == "code"]
        labels = dict.fromkeys(blank.label for cell in code for blank in find_blanks(cell.source))
        if span.start == span.end:
            yield f"{heading}: not found. Copy its cells back from the template."
        elif labels:
            yield f"{heading}: {', '.join(labels)} {'is' if len(labels) == 1 else 'are'} still ?"
        elif question.written and not judge_written(question, plan).answer_cells:
            yield f"{heading}: no answer is written."


def _untouched(assignment: Assignment, plan: Plan) -> Iterator[str]:
    """Otter and nbgrader have no one mark for a blank, so this looks for unchanged answer cells."""
    unanswered = {(c.template or "").strip() for c in assignment.cells if c.role == "answer"} - {""}
    for question in assignment.questions:
        span = plan.spans[question.name]
        if any(cell.source.strip() in unanswered for cell in plan.cells[span.start : span.end]):
            yield f"Question {question.number}, {question.title}: an answer cell is unchanged."

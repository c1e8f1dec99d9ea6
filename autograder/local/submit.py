"""`autograder submit`: saying what is still open, and packing the work for hand-in."""

import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from autograder.errors import AutograderError
from autograder.grading.plan import Plan, make_plan
from autograder.grading.verdicts import judge_written
from autograder.local.folder import SUBMISSION_ENDING, open_work
from autograder.notebook.code import find_blanks
from autograder.notebook.reading import Unreadable, read_notebook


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
        cells = read_notebook(path).cells
    except Unreadable as cause:
        raise AutograderError(str(cause)) from cause
    still_open = list(_still_open(make_plan(assignment, cells, submission.helpers)))
    archive = path.with_name(assignment.name + SUBMISSION_ENDING)
    files = {path.with_suffix(".ipynb").name: str(path), **submission.helpers}
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as packed:
        for name, origin in files.items():
            packed.write(origin, name)
    return Packed(archive, list(files), still_open)


def _still_open(plan: Plan) -> Iterator[str]:
    for question in plan.assignment.questions:
        cells, heading = (
            plan.cells_of(question.name),
            f"Question {question.number}, {question.title}",
        )
        code = [cell.source for cell in cells if cell.kind == "code"]
        labels = dict.fromkeys(blank.label for source in code for blank in find_blanks(source))
        if not cells:
            yield f"{heading}: not found. Copy its cells back from the template."
        elif labels:
            yield f"{heading}: {', '.join(labels)} {'is' if len(labels) == 1 else 'are'} still ?"
        elif question.written and not judge_written(question, plan).answer_cells:
            yield f"{heading}: no answer is written."
        elif not question.written and plan.has_blank_answer(question.name):
            yield f"{heading}: an answer cell is unchanged."
    for name in plan.missing_files:
        yield f"{name} is missing. It is part of the work to hand in."

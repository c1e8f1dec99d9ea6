"""A small course, and the way to describe a generated submission with its fair result."""

import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from autograder.records.submission import Submission
from tests.notebooks import code, edit, index_of, insert_after, save, scores, solution_cells

# The matrix sets these for the suite that it runs again.
WARM = os.environ.get("SUITE_KERNELS", "warm") == "warm"
ISOLATION = os.environ.get("SUITE_ISOLATION")

FULL = (2, 4, 1)  # clean, fit (which needs clean), count
CLEAN = "clean = rows.dropna()"
FIT = 'slope, intercept = np.polyfit(clean["x"], clean["y"], 1)'
RETURN = 'return slope * table["x"] + intercept'
COUNT = "count = len(rows)"
WRITTEN = "They rise evenly."
READ = 'pd.read_csv("data/points.csv")'
HIDDEN_X = 987654


def make_course(course):
    root = shutil.copytree(Path(__file__).with_name("course"), course / "assignments" / "line")
    tables = {
        "data/points.csv": [f"{x},{3 * x + 2 if x % 10 else ''}" for x in range(40)],
        "holdout/unseen.csv": [f"{x},{3 * x + 2}" for x in (50, 60, HIDDEN_X)],
    }
    for name, lines in tables.items():
        (root / name).parent.mkdir()
        (root / name).write_text("\n".join(["x,y", *lines, ""]))
    return root


@dataclass
class Case:
    name: str
    change: Callable  # rearranges the solution's cells, or returns the bytes of a file
    scores: tuple | None = FULL  # None for an unreadable file
    told: str = ""  # is in the notes, the feedback or the cause
    adapted: str = ""
    printed: str = ""
    written: float | None = None
    helpers: dict = field(default_factory=dict)

    def submission(self, assignment, folder):
        cells, path = solution_cells(assignment), folder / f"{self.name}.ipynb"
        changed = self.change(cells)
        path.write_bytes(changed) if isinstance(changed, bytes) else save(cells, path)
        helpers = {name: folder / f"{self.name}-{i}" for i, name in enumerate(self.helpers)}
        for name, origin in helpers.items():
            origin.write_text(self.helpers[name])
        helpers = {name: str(origin) for name, origin in helpers.items()}
        return Submission(student_id=self.name, notebook=str(path), helpers=helpers)

    def verify(self, result):
        told = told_to(result)
        if self.scores is None:
            assert (result.status, result.questions) == ("unreadable", ())
        else:
            assert tuple(scores(result).values()) == (*self.scores, self.written), told
            waits = None in (*self.scores, self.written)
            assert result.status == ("needs_review" if waits else "graded")
        assert self.told in told
        assert self.adapted in "\n".join(result.adaptations)
        assert self.printed in printed_by(result), told
        if self.scores == FULL and not self.told:
            assert not [cell.problem for cell in result.cells if cell.problem]


def told_to(result):
    told = [result.problem, *(f"Cell {c.number}: {c.problem}" for c in result.cells if c.problem)]
    for question in result.questions:
        told += [question.review_reason, *question.notes]
        for check in question.checks:
            told += msgspec.structs.astuple(check.feedback) if check.feedback else ()
    return "\n".join(filter(None, told))


def printed_by(result):
    outputs = [output for cell in result.cells for output in cell.outputs]
    return "".join(out.get("text") or out.get("data", {}).get("text/plain", "") for out in outputs)


def replacing(old, new):
    return lambda cells: edit(cells, old, new)


def after(text, *sources):
    return lambda cells: insert_after(cells, text, *map(code, sources))


def at_start(*sources):
    """Cells of the student's own, before the first question."""
    return after("never_called", *sources)


def removing(*texts):
    def change(cells):
        cells[:] = [c for c in cells if not any(text in "".join(c["source"]) for text in texts)]

    return change


def moving(text, before):
    """`before` is text of the cell to put it above, or None for the end."""

    def change(cells):
        cell = cells.pop(index_of(cells, text))
        cells.insert(index_of(cells, before) if before else len(cells), cell)

    return change


def together(*changes):
    def change(cells):
        for one in changes:
            one(cells)

    return change

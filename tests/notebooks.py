"""Generated submissions: an assignment's own cells, to be rearranged by a test."""

import itertools
import json

from autograder.assignment.notebooks import solution_draft, to_notebook
from autograder.records.submission import Submission

_numbers = itertools.count()


def solution_cells(assignment, left_blank=()):
    return json.loads(to_notebook(solution_draft(assignment, left_blank)))["cells"]


def code(source):
    return {"cell_type": "code", "source": source, "metadata": {}, "outputs": []}


def markdown(source):
    return {"cell_type": "markdown", "source": source, "metadata": {}}


def index_of(cells, text):
    return next(index for index, cell in enumerate(cells) if text in "".join(cell["source"]))


def edit(cells, old, new):
    cell = cells[index_of(cells, old)]
    cell["source"] = "".join(cell["source"]).replace(old, new)
    return cells


def insert_after(cells, text, *new_cells):
    at = index_of(cells, text) + 1
    cells[at:at] = new_cells
    return cells


def save(cells, path):
    notebook = {"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 5}
    path.write_text(json.dumps(notebook), encoding="utf-8")
    return path


def grade_cells(grader, cells, folder, helpers=None):
    path = save(cells, folder / f"generated-{next(_numbers)}.ipynb")
    submission = Submission(student_id=path.stem, notebook=str(path), helpers=helpers or {})
    (result,) = grader.grade([submission])
    return result


def scores(result):
    return {question.name: question.score for question in result.questions}

"""Giving each autograded question the points of its checks."""

import math
from collections.abc import Collection

from msgspec.structs import replace

from autograder.assignment import wording
from autograder.assignment.model import Assignment
from autograder.checks.outcomes import Check
from autograder.errors import AssignmentError
from autograder.records.outline import Question


def with_points(assignment: Assignment, checks: Collection[Check]) -> Assignment:
    """Also writes the headings, which state the points."""
    if all(cell.template for cell in assignment.cells if cell.role == "heading"):
        return assignment  # from a bundle, which lacks the hidden checks and knows their points
    questions = {
        q.name: q if q.written else _pointed(assignment, q, checks) for q in assignment.questions
    }
    cells = list(assignment.cells)
    for index, cell in enumerate(cells):
        if cell.role == "heading" and cell.question:
            heading = wording.heading(questions[cell.question])
            cells[index] = replace(cell, template=heading, solution=heading)
    return replace(assignment, questions=tuple(questions.values()), cells=tuple(cells))


def _pointed(assignment: Assignment, question: Question, checks: Collection[Check]) -> Question:
    own = [check for check in checks if check.question == question.name]
    points = round(sum(check.points for check in own), 6)
    place = next(cell.place for cell in assignment.cells if cell.question == question.name)
    if not own:
        raise AssignmentError(
            f'{place}: question {question.name} has no check. Add one with @pytest.mark.question("'
            f'{question.name}"), or make it a written question with manual: true.'
        )
    if question.points and not math.isclose(question.points, points):
        raise AssignmentError(
            f"{place}: question {question.name} says {question.points:g} points, but its checks "
            f"add up to {points:g}. Remove the setting, or make them agree."
        )
    hidden_points = round(sum(check.points for check in own if check.hidden), 6)
    return replace(question, points=points, hidden_points=hidden_points)

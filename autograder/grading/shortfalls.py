"""Telling an instructor why one of their own notebooks lost points."""

import textwrap

from autograder.assignment.expected import ExpectedValues
from autograder.assignment.model import Assignment
from autograder.errors import AssignmentError
from autograder.grading.foreign.reference import Reference
from autograder.records.results import QuestionResult, SubmissionResult


def require_full_marks(assignment: Assignment, result: SubmissionResult) -> None:
    if result.problem:
        raise AssignmentError(f"The solution could not be graded: {result.problem}")
    if assignment.foreign:
        return  # its own tool would grade with these tests all the same
    solved = [cell for cell in assignment.cells if cell.solution is not None]
    for cell in result.cells:
        if cell.problem:
            place = solved[cell.number - 1].place
            raise AssignmentError(f"{place}: this cell of the solution failed. {cell.problem}")
    lost = [
        f"\nquestion {question.name}:\n{explain(question)}"
        for question in result.questions
        if any(check.status != "passed" for check in question.checks)
    ]
    if any(c.metrics and c.status != "passed" for q in result.questions for c in q.checks):
        lost.append(f"\nTo find a fair threshold, run: autograder calibrate {assignment.root}")
    if lost:
        raise AssignmentError(f"{assignment.name}: the solution loses points.{''.join(lost)}")


def failing_tests_notice(assignment: Assignment, expected: ExpectedValues) -> str:
    """For another tool's course, which is graded even if its solution loses points."""
    failing = set(Reference.of(expected).failing) if assignment.foreign else set()
    tests = assignment.foreign.tests if assignment.foreign else {}
    names = [name for name, cases in tests.items() if any(case.id in failing for case in cases)]
    if not names:
        return ""
    return (
        f"The solution itself loses points in {', '.join(names)}, with the libraries installed "
        "here, so students do too. `autograder build` says why."
    )


def explain(question: QuestionResult, *, for_staff: bool = True) -> str:
    lines = list(question.notes)
    for check in question.checks:
        if feedback := check.feedback:
            told = [feedback.summary, feedback.expected, feedback.actual, feedback.hint]
            detail = check.staff_detail if for_staff else ""
            lines.append(f"{check.id}: {detail or ' | '.join(filter(None, told))}")
    return textwrap.indent("\n".join(lines), "  ")

"""What the run of the solution tells, and why one of the instructor's notebooks lost points."""

import textwrap

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from autograder.assignment.expected import ExpectedValues
from autograder.assignment.model import Assignment
from autograder.errors import AssignmentError
from autograder.records.limits import Limits
from autograder.records.results import QuestionResult, SubmissionResult

_LEEWAY = 5  # how many times the whole solution's time one cell may take
_STEP_SECONDS = 30  # coarse, so that two builds agree
_SOLUTION_SECONDS = 600


class SolutionFacts(Struct):
    """What an Otter or nbgrader course does not state. It is kept with the expected values."""

    cell_seconds: float = 0
    in_sequence: bool = False  # tests rely on what earlier hidden tests leave behind
    failing: list[str] = []  # tests that the solution does not pass

    @classmethod
    def of(cls, assignment: Assignment, expected: ExpectedValues) -> "SolutionFacts":
        if not assignment.other_tool:
            return cls()
        facts = msgspec.convert(expected.public | expected.hidden, cls)
        return replace(facts, cell_seconds=_SOLUTION_SECONDS) if expected.recording else facts

    def with_room(self, assignment: Assignment) -> Assignment:
        """A slow solution raises our limits, unless the course has lowered them."""
        if not assignment.other_tool:
            return assignment
        limits = assignment.settings.limits
        seconds = self.cell_seconds if limits.cell_seconds >= Limits().cell_seconds else 0
        roomy = replace(
            limits,
            cell_seconds=max(limits.cell_seconds, seconds),
            submission_seconds=max(limits.submission_seconds, 3 * seconds),
            processes=limits.processes + 2 * len(assignment.questions),  # the forks
        )
        return replace(assignment, settings=replace(assignment.settings, limits=roomy))


def record_facts(expected: ExpectedValues, solved: SubmissionResult, seconds: float) -> None:
    expected.public["cell_seconds"] = seconds * _LEEWAY // _STEP_SECONDS * _STEP_SECONDS
    expected.hidden["failing"] = sorted(failing_checks(solved))


def failing_checks(result: SubmissionResult) -> set[str]:
    checks = (check for question in result.questions for check in question.checks)
    return {check.id for check in checks if check.status != "passed"}


def require_full_marks(assignment: Assignment, result: SubmissionResult) -> None:
    machine_trouble = [hold.cause for hold in result.holds if hold.kind == "machine"]
    if problem := result.problem or " ".join(machine_trouble):
        raise AssignmentError(f"The solution could not be graded: {problem}")
    if assignment.other_tool:
        return  # its own tool would grade with these tests all the same
    solved = [cell for cell in assignment.cells if cell.solution is not None]
    for cell in result.cells:
        if cell.problem:
            place = solved[cell.number - 1].place
            raise AssignmentError(f"{place}: this cell of the solution failed. {cell.problem}")
    lost = [
        f"\nquestion {question.name}:\n{explain(question)}"
        for question in result.questions
        if question.has_failure
    ]
    if any(c.metrics and c.status != "passed" for q in result.questions for c in q.checks):
        lost.append(f"\nTo find a fair threshold, run: autograder calibrate {assignment.root}")
    if lost:
        raise AssignmentError(f"{assignment.name}: the solution loses points.{''.join(lost)}")


def explain(question: QuestionResult, *, for_staff: bool = True) -> str:
    lines = list(filter(None, [question.review_reason, *question.notes]))
    for check in question.checks:
        if feedback := check.feedback:
            detail = check.staff_detail if for_staff else ""
            lines.append(f"{check.id}: {detail or ' | '.join(feedback.lines())}")
    if for_staff and question.follow_through:
        second = QuestionResult(name="", score=None, checks=question.follow_through.checks)
        lines += ["With the solution standing in:", explain(second)]
    return textwrap.indent("\n".join(lines), "  ")

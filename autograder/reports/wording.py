"""Phrases that every view of a student's own check shares."""

from autograder.records.outline import Outline, Question
from autograder.records.results import QuestionResult, SubmissionResult

SYMBOLS = {"passed": "✓", "partial": "◐", "failed": "✗", "skipped": "-", "error": "!"}
_MOST_FAILED_CELLS = 3


def public_score(question: Question, result: QuestionResult) -> str:
    if question.hidden_points and not round(question.points - question.hidden_points, 6):
        return "no public points"
    earned = sum(check.score for check in result.checks if not check.hidden)
    return f"{round(earned, 2):g} of {_points(question.points - question.hidden_points)}"


def total(outline: Outline, result: SubmissionResult) -> str:
    public = [check for found in result.questions for check in found.checks if not check.hidden]
    earned, possible = sum(c.score for c in public), sum(c.points for c in public)
    hidden = hidden_notice(sum(question.hidden_points for question in outline.questions))
    return f"Public checks: {round(earned, 2):g} of {_points(possible)}. {hidden}".rstrip()


def hidden_notice(points: float) -> str:
    if not points:
        return ""
    return f"Hidden checks, run after you hand in, are worth another {_points(points)}."


def remarks(result: SubmissionResult) -> list[str]:
    """What the grader changed, and the first failed cells that no question's notes cover."""
    noted = {found.name for found in result.questions if found.notes}
    failed = [cell for cell in result.cells if cell.problem and cell.question not in noted]
    told = [f"Cell {cell.number} did not finish. {cell.problem}" for cell in failed]
    return [*told[:_MOST_FAILED_CELLS], *result.adaptations]


def _points(count: float) -> str:
    count = round(count, 2)
    return f"{count:g} point{'' if count == 1 else 's'}"

"""Phrases that every view of a student's own check shares."""

from autograder.records.outline import Question
from autograder.records.results import QuestionResult

SYMBOLS = {"passed": "✓", "partial": "◐", "failed": "✗", "skipped": "-", "error": "!"}


def public_score(question: Question, result: QuestionResult) -> str:
    earned = sum(check.score for check in result.checks if not check.hidden)
    return f"{earned:g} of {_points(question.points - question.hidden_points)}"


def hidden_notice(points: float) -> str:
    return f"Hidden checks give {_points(points)} more when you hand in." if points else ""


def _points(count: float) -> str:
    return f"{count:g} point{'' if count == 1 else 's'}"

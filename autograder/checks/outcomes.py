"""Turning what happened in a check into its score and feedback."""

import traceback
from dataclasses import dataclass

import pytest
from msgspec.structs import replace

from autograder.checks.failure import Failure, measured, shorten
from autograder.records.results import CheckResult, CheckStatus, Feedback


@dataclass(frozen=True, kw_only=True)
class Check:
    """One pytest item, with what its `question` mark says."""

    id: str
    function: str  # the name that `requires` uses, shared by the cases of a parametrized check
    title: str
    question: str
    hidden: bool
    points: float
    requires: tuple[str, ...]
    hint: str


class PrerequisiteMissed(pytest.skip.Exception):  # type: ignore[misc,name-defined]
    def __init__(self, prerequisite: CheckResult) -> None:
        super().__init__(f'Not run until "{prerequisite.title}" passes.')


def outcome(check: Check, error: BaseException | None) -> CheckResult:
    status: CheckStatus
    credit, feedback, detail = 0.0, None, ""
    if error is None:
        status, credit = "passed", 1.0
    elif isinstance(error, PrerequisiteMissed):
        status, feedback = "skipped", Feedback(str(error.msg))
    elif isinstance(error, AssertionError | pytest.fail.Exception):
        credit = error.credit if isinstance(error, Failure) else 0
        status, feedback = "partial" if credit else "failed", _feedback(check, error)
        detail = shorten(str(error)) if check.hidden else ""
    else:
        status = "error"
        feedback = Feedback("This check could not judge your answer, so a person will.")
        lines = traceback.format_exception(error, limit=-3)
        detail = "".join(map(shorten, lines))
    score = round(check.points * credit, 2) if status == "partial" else check.points * credit
    return CheckResult(
        id=check.id,
        title=check.title,
        hidden=check.hidden,
        points=check.points,
        score=min(score, check.points),
        status=status,
        feedback=feedback,
        staff_detail=detail,
        metrics=tuple(measured),
    )


def _feedback(check: Check, error: BaseException) -> Feedback:
    if not isinstance(error, Failure):  # pytest's own text holds values from both sides
        actual = "" if check.hidden else shorten(str(error))
        return Feedback("This does not hold for your answer.", actual=actual, hint=check.hint)
    feedback = replace(error.feedback, hint=error.feedback.hint or check.hint)
    if check.hidden and not error.safe_to_show:
        return replace(feedback, expected="", actual="")
    return feedback

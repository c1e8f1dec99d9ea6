"""Gradescope's results.json."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from msgspec.structs import replace

from autograder.records.gradescope import GradescopeSettings, Visibility
from autograder.records.holds import Hold, HoldKind
from autograder.records.late import LatePolicy
from autograder.records.outline import Outline, Question
from autograder.records.results import CheckResult, QuestionResult, SubmissionResult

Results = dict[str, Any]

OUR_FAILURE = (
    "The autograder failed, which is not your fault, so this 0 is not your grade. "
    "Submit again, and tell the course staff if it happens again."
)
_FOR_STAFF = "Ask the course staff to look at it."
_NOT_FINAL = "This score is not final"
# A hold's own cause is for staff, and can tell of hidden checks.
_HOLD_ADVICE: dict[HoldKind, str] = {
    "other_assignment": (
        "This does not look like an answer to this assignment. Submit the right notebook. "
        "If this is the right one, tell the course staff."
    ),
    "solution_fails": (
        "A test does not work in this autograder, which is not your fault. "
        "Tell the course staff, who can mend it and regrade."
    ),
    "missing_file": (
        "A file that you must write was not handed in. "
        "Submit again with every file that the assignment asks for."
    ),
    "machine": (
        "The grading machine had trouble, which is not your fault. "
        "Submit again, and tell the course staff if it happens again."
    ),
}
_USES_NO_ATTEMPT: tuple[HoldKind, ...] = ("machine", "other_assignment")


def not_graded(message: str = OUR_FAILURE) -> Results:
    """Gradescope has no way to give no score. This uses up none of the day's attempts."""
    return _results(0, [f"NOT GRADED. {message}"], [_review_test(message)], counted=False)


def mark_not_final(results: Results, message: str, visibility: Visibility = "visible") -> None:
    """Adds a test without points that says why, and that staff can find by its tag."""
    results["tests"].append(_review_test(message, visibility))
    if visibility == "visible":
        results["output"] = f"NOT FINAL. {message}\n{results['output']}"


def uses_an_attempt(result: SubmissionResult) -> bool:
    """A free attempt must not itself say how the hidden checks went."""
    return _holds_to_show(result).isdisjoint(_USES_NO_ATTEMPT)


def graded(
    outline: Outline,
    result: SubmissionResult,
    settings: GradescopeSettings,
    late: LatePolicy,
    days_late: int,
    notices: Sequence[str],
    rescale: Callable[[float, float], float] | None = None,
) -> Results:
    """`rescale` gives the total from the points earned and possible.

    Whatever lacks the hidden checks' visibility depends on the public checks alone.
    """
    counted = uses_an_attempt(result)
    if not counted and settings.hidden_checks == "visible":
        settings = replace(settings, hidden_checks="after_published")
    found = {question.name: question for question in result.questions}
    autograded = [question for question in outline.questions if not question.written]
    tests = [test for q in autograded for test in _tests(outline, q, found[q.name], settings)]
    earned = sum(test.get("score", 0) for test in tests)
    earned = rescale(earned, outline.auto_max) if rescale else earned
    lines = [*notices, _summary(outline, result)]
    if written := [str(question.number) for question in outline.questions if question.written]:
        lines.append(f"The course staff mark the written questions: {', '.join(written)}.")
    if share := late.penalty(100, days_late):
        days = f"{days_late} day{'' if days_late == 1 else 's'}"
        lines.append(f"This submission is {days} late, so it loses {share:g}% of its points.")
    results = _results(late.total(earned, days_late), [*lines, *result.adaptations], tests, counted)
    shown = _holds_to_show(result)
    for kind in sorted({hold.kind for hold in result.holds}):
        visibility = "visible" if kind in shown else settings.hidden_checks
        mark_not_final(results, _HOLD_ADVICE[kind], visibility)
    ranked = [question for question in autograded if question.name in settings.leaderboard]
    if ranked and counted:  # or the holdout's metric could be had without using an attempt
        results["leaderboard"] = [entry for q in ranked for entry in _entries(q, found[q.name])]
    return results


def kept(earlier: Results | None, score: float, message: str) -> Results:
    """An earlier submission's results again, since the latest submission gives the grade."""
    # Students see no total while any test is hidden.
    stand_in = {"name": "Earlier score", "score": score, "visibility": "after_published"}
    tests = (earlier or {}).get("tests") or [stand_in]
    results = _results(score, [f"NOT GRADED. {message}"], tests, counted=False)
    return results | {"leaderboard": (earlier or {}).get("leaderboard") or []}


def _review_test(message: str, visibility: Visibility = "visible") -> Results:
    return {
        "name": _NOT_FINAL,
        "status": "failed",
        "output": message,
        "visibility": visibility,
        "tags": ["needs_review"],
    }


def _holds_to_show(result: SubmissionResult) -> set[HoldKind]:
    return {hold.kind for hold in result.holds if not _tells_of_hidden_checks(hold, result)}


def _tells_of_hidden_checks(hold: Hold, result: SubmissionResult) -> bool:
    """Whether it can only be about points that were lost on a hidden check."""
    if hold.kind == "other_assignment" or hold.in_hidden_run:
        return hold.in_hidden_run
    concerned = [q for q in result.questions if hold.question in ("", q.name)]
    return all(c.hidden or c.status == "passed" for q in concerned for c in q.checks)


def _results(score: float, lines: Sequence[str], tests: list[Any], counted: bool) -> Results:
    return {
        "score": score,
        "output": "\n".join(lines),
        "output_format": "text",  # the default would read a student's text as HTML
        "test_output_format": "text",
        "test_name_format": "text",
        "stdout_visibility": "hidden",
        "tests": tests,
        "extra_data": {"format": 1, "counted": counted},
    }


def _summary(outline: Outline, result: SubmissionResult) -> str:
    checks = [check for question in result.questions for check in question.checks]
    earned = sum(check.score for check in checks if not check.hidden)
    hidden = sum(question.hidden_points for question in outline.questions)
    public = sum(question.points for question in outline.questions if not question.written) - hidden
    more = f" Hidden checks can give {hidden:g} more." if hidden else ""
    return f"Public checks: {round(earned, 2):g} of {public:g} points.{more}"


def _tests(
    outline: Outline, question: Question, found: QuestionResult, settings: GradescopeSettings
) -> Iterator[Results]:
    heading = f"{question.title}{' (extra credit)' if question.extra_credit else ''}"
    if mend_first := found.mend_first_notice(outline):
        found = replace(found.without_hints(), notes=(mend_first, *found.notes))
    for number, check in enumerate(found.checks, 1):
        yield {
            "number": f"{question.number}.{number}",
            "name": f"{heading}: {check.title}",
            "score": round(check.score, 6),
            "max_score": 0 if question.extra_credit else round(check.points, 6),
            "status": "passed" if check.status == "passed" else "failed",
            "output": "\n".join(_feedback(check)),
            "visibility": settings.hidden_checks if check.hidden else "visible",
            "tags": _tags(question, needs_review=check.status == "error"),
        }
    lines = list(found.notes)
    # A check that broke has asked for the staff itself.
    if found.review_reason and not any(check.status == "error" for check in found.checks):
        lines.append(f"{found.review_reason} {_FOR_STAFF}")
    # Whether there are notes at all depends on the hidden checks, unless a public one failed.
    seen = any(check.status != "passed" for check in found.checks if not check.hidden)
    if lines:
        yield {
            "number": f"{question.number}.{len(found.checks) + 1}",
            "name": f"{heading}: notes",
            "status": "failed",
            "output": "\n".join(lines),
            "visibility": "visible" if seen else settings.hidden_checks,
            "tags": _tags(question, needs_review=bool(found.review_reason)),
        }
    # It is there whatever the hidden run gave, since students can tell whether any test is hidden.
    if second := found.follow_through:
        told = found.follow_through_notice(outline) or "It earns no more after right earlier work."
        if second.review_reason:
            told = f"Follow-through marks could not be settled. {_FOR_STAFF}"
        yield {
            "number": f"{question.number}.{len(found.checks) + 2}",
            "name": f"{heading}: follow-through",
            "score": second.points,
            "max_score": 0,
            "status": "passed" if second.points and not second.review_reason else "failed",
            "output": told,
            "visibility": settings.hidden_checks,
            "tags": [question.name, "needs_review"] if second.review_reason else [question.name],
        }


def _tags(question: Question, *, needs_review: bool) -> list[str]:
    return [question.name, "needs_review"] if needs_review else [question.name]


def _feedback(check: CheckResult) -> Iterator[str]:
    if feedback := check.feedback:
        yield f"{feedback.summary} {_FOR_STAFF}" if check.status == "error" else feedback.summary
        yield from feedback.lines()[1:]


def _entries(question: Question, found: QuestionResult) -> Iterator[Results]:
    """The hidden checks' metrics, or the public ones if the question has no hidden check."""
    hidden = question.hidden_points > 0
    metrics = [m for check in found.checks if check.hidden == hidden for m in check.metrics]
    for metric in metrics:
        if math.isfinite(metric.value):
            yield {
                "name": f"{question.title}: {metric.name}",
                "value": float(f"{metric.value:.5g}"),
                "order": "desc" if metric.higher_is_better else "asc",
            }

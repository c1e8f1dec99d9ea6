"""Scoring Otter's and nbgrader's tests from what the kernel saw when it ran them."""

import re
from collections.abc import Sequence

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from autograder.assignment.foreign import Case
from autograder.checks.failure import STOPPED_HINT, shorten
from autograder.records.results import CheckResult, CheckStatus, Feedback
from autograder.runtime import wire
from autograder.runtime.protocol import Door, Stopped

_NUMPY_SCALAR = re.compile(r"\bnp\.(?:(True|False)_|(?:u?int|float)\d+\(([^()]*)\))")
_NUMPY_OTHER = re.compile(r"""\bnp\.(?:str_\(('[^']*'|"[^"]*")\)|complex\d+(\([^()]*\)))""")
_NUMPY_SHAPE = re.compile(r"(?<=\]),\s+shape=\([\d, ]+\)")
_WARNING = re.compile(r"^.*: \w*Warning: .*\n(?:[ \t].*\n)*", re.MULTILINE)


class Seen(Struct, kw_only=True):
    """The kernel's account of one case. It is a student's word, and no score."""

    ran: bool = True
    printed: str = ""
    stderr: str = ""
    error: str = ""
    line: int = 0
    missing: list[str] = []
    number: float | None = None
    from_numpy: bool = False
    stopped: str = ""


def run_cases(cases: Sequence[Case], door: Door) -> tuple[CheckResult, ...]:
    """A question's cases, against one namespace."""
    return judge_all(cases, {case.id: observe(case, door) for case in cases if case.style != "all"})


def observe(case: Case, door: Door) -> Seen:
    return _ask(door, "run_case", case.style, case.code)


def reseed(door: Door) -> None:
    """As Otter does before a check cell."""
    _ask(door, "reseed")


def observe_last_cell(door: Door) -> Seen:
    return _ask(door, "last_cell")


def _ask(door: Door, function: str, *arguments: str) -> Seen:
    source = f"from autograder.runtime.guest.foreign import {function}"
    try:
        reply = door.ask(
            ["apply", source, function, list(arguments), {}],
            refer=wire.refuse,
            resolve=lambda held: None,
        )
        seen = msgspec.convert(reply.get("value"), Seen)
    except Stopped as stop:
        return Seen(stopped=str(stop))
    except msgspec.ValidationError:
        return Seen(ran=False)
    return replace(seen, stopped="")


def judge_all(cases: Sequence[Case], seen: dict[str, Seen]) -> tuple[CheckResult, ...]:
    results: list[CheckResult] = []
    for case in cases:
        if case.style != "all":
            results.append(judge(case, seen.get(case.id, Seen(ran=False))))
        elif all(result.status == "passed" for result in results):
            results.append(_result(case, "passed", case.points))
        else:
            feedback = Feedback("This question gives its points only when every test passes.")
            results.append(_result(case, "failed", 0, feedback))
    return tuple(results)


def judge(case: Case, seen: Seen) -> CheckResult:
    if not seen.ran:
        return _result(case, "error", 0, Feedback("This test could not be run."))
    if fault := _fault(case, seen):
        return _result(case, "failed", 0, fault)
    score = seen.number if case.style == "cell" and case.points else None
    if score is None or not score >= 0 or score == case.points:
        return _result(case, "passed", case.points)
    if score > case.points:
        summary = "The test gave more points than it is worth, so a person will decide."
        return _result(case, "error", 0, Feedback(summary, actual=f"{score:g}"))
    feedback = Feedback("The test gave fewer than its full points.")
    return _result(case, "partial" if score else "failed", score, feedback)


def _fault(case: Case, seen: Seen) -> Feedback | None:
    hint = case.failure_message
    if seen.stopped:
        return Feedback(f"Your code {seen.stopped} when the test used it.", hint=STOPPED_HINT)
    if seen.error:
        named = re.match(r"NameError: name '(\w+)' is not defined", seen.error)
        words = re.findall(r"\w+", case.code)
        missing = [name for name in (named.groups() if named else seen.missing) if name in words]
        if missing and not case.hidden:
            hint = hint or "Use exactly that name, and make sure that the cell that sets it runs."
            return Feedback(f"{missing[0]} was not found.", actual=shorten(seen.error), hint=hint)
        code = case.code.lstrip() if case.style == "cell" else case.code  # as IPython counts
        line = dict(enumerate(code.split("\n"), 1)).get(seen.line, "").strip()
        is_assertion = seen.error.startswith("AssertionError")
        summary = "This does not hold for your answer."
        summary = summary if is_assertion else "Your answer raised an error in this test."
        return Feedback(summary, shorten(line), shorten(seen.error), hint)
    if case.style == "echo" and not same_output(case.output, seen.printed):
        wanted, got = case.output.strip() or "no output", seen.printed.strip() or "no output"
        return Feedback("The test gave another result.", shorten(wanted), shorten(got), hint)
    if case.style == "cell" and (complaint := _complaint(case, seen.stderr)):
        return Feedback("The test reported a failure.", actual=shorten(complaint), hint=hint)
    return None


def _complaint(case: Case, stderr: str) -> str:
    """Text on stderr fails a test only if that is the test's own way of failing."""
    if "stderr" in case.code or re.search(r"^FAILED \(", stderr, re.MULTILINE):
        return _WARNING.sub("", stderr).strip()
    return ""


def same_output(wanted: str, printed: str) -> bool:
    pair = _plain(wanted), _plain(printed)
    return pair[0] == pair[1] or pair in (("1", "True"), ("0", "False"))  # as doctest allows


def _plain(output: str) -> str:
    """As NumPy 1 would have shown it, without the blank lines at its end."""
    for pattern in (_NUMPY_SCALAR, _NUMPY_OTHER):
        output = pattern.sub(lambda found: found[1] or found[2], output)
    return _NUMPY_SHAPE.sub("", output).rstrip("\n")


def _result(
    case: Case, status: CheckStatus, score: float, feedback: Feedback | None = None
) -> CheckResult:
    detail, praise = "", case.success_message if status == "passed" else ""
    if feedback and case.hidden and case.code:
        detail = shorten("\n".join(filter(None, [feedback.expected, feedback.actual])))
        feedback = Feedback(feedback.summary, hint=feedback.hint)
    return CheckResult(
        id=case.id,
        title=f"{case.title} ({praise})" if praise else case.title,
        hidden=case.hidden,
        points=case.points,
        score=score,
        status=status,
        feedback=feedback,
        staff_detail=detail,
    )

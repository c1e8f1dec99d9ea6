"""Otter's and nbgrader's tests. They run in the kernel, and are scored here from its account."""

import itertools
import re
from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from autograder.assignment.expected import ExpectedValues
from autograder.assignment.model import Assignment
from autograder.assignment.other_tool import Case
from autograder.checks.failure import STOPPED_HINT, shorten
from autograder.checks.suite import Check, NotebookState
from autograder.records.results import CheckResult, CheckStatus, Feedback, Trouble
from autograder.runtime.protocol import Stopped, TestOutcome, trouble_in

_NUMPY_SCALAR = re.compile(r"\bnp\.(?:(True|False)_|(?:u?int|float)\d+\(([^()]*)\))")
_NUMPY_OTHER = re.compile(r"""\bnp\.(?:str_\(('[^']*'|"[^"]*")\)|complex\d+(\([^()]*\)))""")
_NUMPY_SHAPE = re.compile(r"(?<=\]),\s+shape=\([\d, ]+\)")
_WARNING = re.compile(r"^.*: \w*Warning: .*\n(?:[ \t].*\n)*", re.MULTILINE)


class KernelSuite:
    def __init__(self, assignment: Assignment) -> None:
        assert assignment.other_tool
        self.assignment, self._tool = assignment, assignment.other_tool
        self.checks = {
            question.name: [
                Check(
                    id=c.id, title=c.title, question=question.name, hidden=c.hidden, points=c.points
                )
                for c in self._tool.tests.get(question.name, ())
            ]
            for question in assignment.questions
        }

    def run(
        self,
        check: Check,
        state: NotebookState,
        earlier: Sequence[CheckResult],
        expected: ExpectedValues,
    ) -> CheckResult:
        cases = self._tool.tests[check.question]
        index = self.checks[check.question].index(check)
        case = cases[index]
        if case.style == "all":
            if all(result.status == "passed" for result in earlier):
                return check.result("passed", check.points)
            summary = "This question gives its points only when every test passes."
            return check.result("failed", feedback=Feedback(summary))
        try:
            if case.style != "cell":
                self._prepare(cases[:index], state, earlier)
            outcome = _observe(case, state)
        except Stopped as stop:
            feedback = Feedback(f"Your code {stop} when the test used it.", hint=STOPPED_HINT)
            return check.result("failed", feedback=feedback, trouble=Trouble("stopped"))
        except msgspec.ValidationError:
            return check.result("error", feedback=Feedback("This test could not be run."))
        if outcome.from_numpy and _is_no_score(case, outcome, expected):
            outcome.number = None
        return _result(check, case, outcome)

    def finish(self) -> None:
        pass

    def _prepare(
        self, before: Sequence[Case], state: NotebookState, earlier: Sequence[CheckResult]
    ) -> None:
        """Otter seeds once, and then runs the cases in order. A copy has met no public one."""
        if state.is_copy:
            unmet = list(itertools.takewhile(lambda case: not case.hidden, reversed(before)))
            is_first = len(unmet) == len(before)
        else:
            unmet, is_first = [], not earlier
        if is_first and self._tool.seed is not None:
            state.namespace.ask(["reseed"])
        stopped = {r.id for r in earlier if r.trouble and r.trouble.kind == "stopped"}
        for case in reversed(unmet):
            if case.id not in stopped:
                _observe(case, state)


def _observe(case: Case, state: NotebookState) -> TestOutcome:
    cell = state.last_cell
    if case.style != "cell" or state.is_copy or cell is None:
        return _ask(state, "run_test", case.style, case.code)
    # nbgrader's test is a cell of the notebook, and has just run.
    if cell.trouble and cell.trouble.kind == "stopped":
        raise Stopped(cell.trouble.detail)
    outcome = _ask(state, "last_cell") if cell.source.strip() else TestOutcome()
    stderr = (str(output.get("text")) for output in cell.outputs if output.get("name") == "stderr")
    return replace(outcome, stderr="".join(stderr))


def _ask(state: NotebookState, *request: Any) -> TestOutcome:
    reply = state.namespace.ask(list(request))
    outcome = msgspec.convert(reply.get("value"), TestOutcome)
    if outcome.trouble:
        outcome.trouble = trouble_in({"error": reply["value"]["trouble"]})
    return outcome


def _is_no_score(case: Case, outcome: TestOutcome, expected: ExpectedValues) -> bool:
    """A NumPy number is partial credit only if it gives the solution its full points."""
    not_scores = expected.public.setdefault("not_scores", [])
    if expected.recording and outcome.number != case.points and case.id not in not_scores:
        not_scores.append(case.id)
    return case.id in not_scores


def _result(check: Check, case: Case, outcome: TestOutcome) -> CheckResult:
    status, score, feedback = _judge(case, outcome)
    title, detail = check.title, ""
    if status == "passed" and case.success_message:
        title = f"{title} ({case.success_message})"
    if feedback and case.hidden:
        detail = shorten("\n".join(filter(None, [feedback.expected, feedback.actual])))
        feedback = replace(feedback, expected="", actual="")
    return check.result(
        status, score, title=title, feedback=feedback, staff_detail=detail, trouble=outcome.trouble
    )


def _judge(case: Case, outcome: TestOutcome) -> tuple[CheckStatus, float, Feedback | None]:
    if fault := _fault(case, outcome):
        return "failed", 0, fault
    score = outcome.number if case.style == "cell" and case.points else None
    if score is None or not score >= 0 or score == case.points:
        return "passed", case.points, None
    if score > case.points:
        summary = "The test gave more points than it is worth, so a person will decide."
        return "error", 0, Feedback(summary, actual=f"{score:g}")
    feedback = Feedback("The test gave fewer than its full points.")
    return "partial" if score else "failed", score, feedback


def _fault(case: Case, outcome: TestOutcome) -> Feedback | None:
    hint = case.failure_message
    if error := shorten(outcome.error):
        words = re.findall(r"\w+", case.code)
        missing = [name for name in outcome.undefined if name in words]
        if missing and not case.hidden:
            hint = hint or "Use exactly that name, and make sure that the cell that sets it runs."
            return Feedback(f"{missing[0]} was not found.", actual=error, hint=hint)
        code = case.code.lstrip() if case.style == "cell" else case.code  # as IPython counts
        line = dict(enumerate(code.split("\n"), 1)).get(outcome.line, "").strip()
        if outcome.is_assertion:
            return Feedback("This does not hold for your answer.", shorten(line), error, hint)
        return Feedback("Your answer raised an error in this test.", shorten(line), error, hint)
    if case.style == "echo" and not same_output(case.output, outcome.printed):
        wanted, got = case.output.strip() or "no output", outcome.printed.strip() or "no output"
        return Feedback("The test gave another result.", shorten(wanted), shorten(got), hint)
    if case.style == "cell" and (complaint := _complaint(case, outcome.stderr)):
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

"""Our own checks. pytest collects them once, and then runs each when the loop asks for it."""

import contextlib
import functools
import traceback
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pytest
from msgspec.structs import replace

from autograder.assignment.expected import ExpectedValues
from autograder.assignment.model import Assignment
from autograder.checks.collection import collect, read_marks, with_points
from autograder.checks.comparison import SolutionComparer
from autograder.checks.failure import Failure, measured, shorten
from autograder.checks.student import StudentNotebook
from autograder.checks.suite import Check, NotebookState
from autograder.errors import AutograderError
from autograder.records.results import CheckResult, Feedback
from autograder.runtime.protocol import GaveUp


class PytestSuite:
    """It is also the pytest plugin that gives the checks their fixtures."""

    def __init__(self, assignment: Assignment) -> None:
        found = read_marks(collect(assignment, plugin=self), assignment)
        self._items = {check.id: item for item, check in found.items()}
        self.checks = {
            question.name: [check for check in found.values() if check.question == question.name]
            for question in assignment.questions
        }
        self.assignment = with_points(assignment, self.checks)
        self._last_item: pytest.Item | None = None
        self._error: BaseException | None = None

    def run(
        self,
        check: Check,
        state: NotebookState,
        earlier: Sequence[CheckResult],
        expected: ExpectedValues,
    ) -> CheckResult:
        item = self._items[check.id]
        if self._last_item and self._last_item.parent is not item.parent:
            self._tear_down(keeping=item)
        self._check, self._state, self._expected = check, state, expected
        self._last_item, self._error = item, None
        self._student = StudentNotebook(state.namespace, self._name_blank)
        measured.clear()
        # With its parent as the next item, the fixtures of its class and module stay set up.
        item.ihook.pytest_runtest_protocol(item=item, nextitem=item.parent)
        if isinstance(self._error, GaveUp):
            raise self._error
        if expected.recording and _is_copyable(check, self._student, expected):
            expected.copyable.append(check.id)
        return _result(check, self._error)

    def finish(self) -> None:
        self._tear_down(keeping=None)

    def _name_blank(self, label: str) -> str:
        return self.assignment.name_blank(label, self._check.question)

    def _tear_down(self, keeping: pytest.Item | None) -> None:
        if item := self._last_item:
            with contextlib.suppress(Exception):  # its checks have been judged already
                item.ihook.pytest_runtest_teardown(item=item, nextitem=keeping)
        self._last_item = None

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> Any:
        """Replaces pytest's report, whose traceback is slow to make."""
        if call.excinfo and call.when != "teardown":
            self._error = call.excinfo.value
        when: Any = call.when
        outcome: Any = "failed" if call.excinfo else "passed"
        return pytest.TestReport(item.nodeid, item.location, {}, outcome, None, when)

    @pytest.fixture
    def student(self) -> StudentNotebook:
        """The student's notebook as it stood at the end of this check's question."""
        return self._student

    @pytest.fixture
    def like_solution(self) -> SolutionComparer:
        """Compares a variable, or a function's result, with the solution's."""
        if not self._check.hidden:
            raise LookupError("Only a check in checks/hidden.py can compare with the solution.")
        return SolutionComparer(self._student, self._expected, self._check.id)

    @pytest.fixture
    def rng(self) -> np.random.Generator:
        """Random numbers that are the same for every student, and differ from check to check."""
        return np.random.default_rng([self.assignment.settings.seed, *self._check.id.encode()])

    @pytest.fixture(scope="session")
    def data(self) -> Callable[[str], pd.DataFrame]:
        """Reads a CSV file of data/, from the instructor's copy."""
        return lambda name: read_table(self.assignment.root / "data" / name).copy()

    @pytest.fixture(scope="session")
    def holdout(self) -> Callable[[str], pd.DataFrame]:
        """Reads a CSV file of holdout/."""

        def read(name: str) -> pd.DataFrame:
            if not self._check.hidden:
                raise LookupError("Only a check in checks/hidden.py can use the holdout.")
            return read_table(self.assignment.root / "holdout" / name).copy()

        return read

    @pytest.fixture
    def expected(self) -> Callable[[str, Any], Any]:
        """`expected(key, value)` returns what `value` was when this check ran on the solution."""
        return functools.partial(self._expected.look_up, self._check.hidden)


@functools.lru_cache(maxsize=16)
def read_table(path: Path) -> pd.DataFrame:
    return pd.read_csv(path)


def _is_copyable(check: Check, student: StudentNotebook, expected: ExpectedValues) -> bool:
    """Whether values that stand in the bundle, or in a failure's message, would pass it."""
    operations = {operation for operation, _ in student.requests}
    if not check.hidden:
        return not operations & {"apply", "attribute"}  # these look into the student's objects
    values = [value for _, value in student.requests]
    if operations != {"get"} or not all(isinstance(value, int | float | str) for value in values):
        return False
    shown = [*expected.public.values(), *(metric.value for metric in measured)]
    return all(any(other == pytest.approx(value) for other in shown) for value in values)


def _result(check: Check, error: BaseException | None) -> CheckResult:
    result = functools.partial(check.result, metrics=tuple(measured))
    if error is None:
        return result("passed", check.points)
    if not isinstance(error, AssertionError | pytest.fail.Exception):
        feedback = Feedback("This check could not judge your answer, so a person will.")
        if isinstance(error, AutograderError):  # its message says all
            return result("error", feedback=feedback, staff_detail=str(error))
        lines = traceback.format_exception(error, limit=-3)
        return result("error", feedback=feedback, staff_detail="".join(map(shorten, lines)))
    failure = error
    if not isinstance(failure, Failure):
        failure = Failure("This does not hold for your answer.", actual=str(error))
    feedback = replace(failure.feedback, hint=failure.feedback.hint or check.hint)
    if check.hidden and not failure.safe_to_show:
        feedback = replace(feedback, expected="", actual="")
    just_short_of_full = max(round(check.points - 0.01, 2), 0)  # a miss must not round up to full
    return result(
        "partial" if failure.credit else "failed",
        min(round(check.points * failure.credit, 2), just_short_of_full),
        feedback=feedback,
        staff_detail=shorten(str(error)) if check.hidden else "",
        trouble=failure.trouble,
    )

"""The pytest plugin: gives checks their fixtures, runs them in order and keeps their scores."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol

import pandas as pd
import pytest

from autograder.assignment.expected import ExpectedValues
from autograder.assignment.model import Assignment
from autograder.checks.failure import measured
from autograder.checks.marks import MARK_HELP, read_checks
from autograder.checks.outcomes import Check, PrerequisiteMissed, outcome
from autograder.checks.student import Student
from autograder.records.results import CheckResult
from autograder.runtime.protocol import Door


class Work(Protocol):
    """What is being checked: a notebook in a kernel of ours, or the student's live namespace."""

    def position(self, question: str) -> int:
        """Orders the questions as the notebook has them."""

    def door(self, question: str, hidden: bool) -> Door:
        """The namespace as it stood at the end of the question."""


class Scoring:
    def __init__(self, assignment: Assignment) -> None:
        self.assignment = assignment
        self.checks: dict[pytest.Item, Check] = {}
        self.results: dict[Check, CheckResult] = {}

    def begin(self, work: Work, expected: ExpectedValues) -> None:
        self._work, self._expected, self.results = work, expected, {}

    def in_order(self) -> list[pytest.Item]:
        """Hidden checks come last, so that their inputs can reach nothing that students see."""

        def turn(item: pytest.Item) -> tuple[bool, int]:
            return self.checks[item].hidden, self._work.position(self.checks[item].question)

        return sorted(self.checks, key=turn)

    def results_of(self, question: str) -> tuple[CheckResult, ...]:
        return tuple(result for check, result in self.results.items() if check.question == question)

    def pytest_configure(self, config: pytest.Config) -> None:
        config.addinivalue_line("markers", MARK_HELP)

    def read_checks(self, items: list[pytest.Item]) -> None:
        names = [question.name for question in self.assignment.questions if not question.written]
        self.checks = read_checks(items, names)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        measured.clear()
        check = self.checks[item]
        for other, result in self.results.items():
            needed = other.question == check.question and other.function in check.requires
            if needed and result.status != "passed":
                raise PrerequisiteMissed(result)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> Any:
        """Replaces pytest's report, whose traceback is slow to make and no help to a student."""
        error = call.excinfo.value if call.excinfo else None
        if call.when == "call" or (call.when == "setup" and error):
            self.results[self.checks[item]] = outcome(self.checks[item], error)
        when: Any = call.when
        if isinstance(error, PrerequisiteMissed):
            why = (str(item.path), 0, str(error.msg))
            return pytest.TestReport(item.nodeid, item.location, {}, "skipped", why, when)
        text = None if error is None else str(error) or repr(error)
        verdict: Any = "passed" if error is None else "failed"
        return pytest.TestReport(item.nodeid, item.location, {}, verdict, text, when)

    @pytest.fixture
    def student(self, request: pytest.FixtureRequest) -> Student:
        """The student's notebook as it stood at the end of this check's question."""
        check = self.checks[request.node]
        return Student(
            lambda: self._work.door(check.question, check.hidden),
            lambda label: self.assignment.name_blank(label, check.question),
        )

    @pytest.fixture
    def data(self) -> Callable[[str], pd.DataFrame]:
        """Reads a CSV file of data/, from the instructor's copy."""
        return lambda name: read_table(self.assignment.root / "data" / name).copy()

    @pytest.fixture
    def holdout(self, request: pytest.FixtureRequest) -> Callable[[str], pd.DataFrame]:
        """Reads a CSV file of holdout/."""
        if not self.checks[request.node].hidden:
            raise LookupError("Only a check in checks/hidden.py can use the holdout.")
        return lambda name: read_table(self.assignment.root / "holdout" / name).copy()

    @pytest.fixture
    def expected(self, request: pytest.FixtureRequest) -> Callable[[str, Any], Any]:
        """`expected(key, value)` returns what `value` was when this check ran on the solution."""
        return functools.partial(self._expected.look_up, self.checks[request.node].hidden)


@functools.lru_cache(maxsize=16)
def read_table(path: Path) -> pd.DataFrame:
    return pd.read_csv(path)

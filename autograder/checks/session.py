"""Running pytest on an assignment's checks, apart from any settings of the machine."""

import contextlib
import io
import os
import sys
from collections.abc import Callable, Collection
from typing import Any

import pytest

from autograder.checks.plugin import Scoring
from autograder.errors import AssignmentError

_UNUSED_PLUGINS = [
    *("cacheprovider", "capture", "faulthandler", "junitxml", "logging", "pastebin", "doctest"),
    *("debugging", "stepwise", "threadexception", "unraisableexception", "unittest", "warnings"),
]


def with_checks(scoring: Scoring, action: Callable[[], None]) -> None:
    """Collect the checks once and call `action`, which may then `run_checks`, also in forks."""
    root, driver = scoring.assignment.root, _Driver(scoring, action)
    arguments = [
        *map(str, scoring.assignment.check_files),
        *("-qq", "--import-mode=importlib", "--disable-plugin-autoload", "--color=no"),
        *(f"--config-file={os.devnull}", f"--rootdir={root}", f"--confcutdir={root / 'checks'}"),
        *(f"-pno:{name}" for name in _UNUSED_PLUGINS),
    ]
    printed = io.StringIO()
    wrote_bytecode, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    user_options = os.environ.pop("PYTEST_ADDOPTS", None)
    try:
        with contextlib.redirect_stdout(printed), contextlib.redirect_stderr(printed):
            pytest.main(arguments, plugins=[scoring, driver])
    finally:
        sys.dont_write_bytecode = wrote_bytecode
        if user_options is not None:
            os.environ["PYTEST_ADDOPTS"] = user_options
    if driver.error:
        raise driver.error
    if not driver.called:
        raise AssignmentError(f"The checks in {root} cannot be loaded:\n{printed.getvalue()}")


def run_checks(scoring: Scoring, questions: Collection[str]) -> None:
    for item in scoring.in_order():
        if scoring.checks[item].question in questions:
            item.ihook.pytest_runtest_protocol(item=item, nextitem=None)


class _Driver:
    def __init__(self, scoring: Scoring, action: Callable[[], None]) -> None:
        self._scoring, self._action = scoring, action
        self.called = False
        self.error: BaseException | None = None

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Any:
        if not session.testsfailed:
            self.called = True
            try:
                with contextlib.redirect_stderr(sys.__stderr__):
                    self._scoring.read_checks(session.items)
                    self._action()
            except BaseException as error:  # pytest would print it as its own
                self.error = error
        return True

"""Running pytest on an assignment's checks, apart from any settings of the machine."""

import contextlib
import io
import os
import sys
import traceback
from collections.abc import Callable, Collection
from pathlib import Path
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
    if scoring.assignment.foreign:  # its tests are not pytest's
        action()
        return
    root, driver = scoring.assignment.root, _Driver(scoring, action)
    arguments = [
        # pytest takes a [ in a path for the start of a parameter, so the root's name is left out.
        *(str(path.relative_to(root)) for path in scoring.assignment.check_files),
        *("-qq", "--import-mode=importlib", "--disable-plugin-autoload", "--color=no"),
        *(f"--config-file={os.devnull}", "--rootdir=.", f"--confcutdir={root / 'checks'}"),
        *(f"-pno:{name}" for name in _UNUSED_PLUGINS),
    ]
    printed = io.StringIO()
    wrote_bytecode, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    user_options = os.environ.pop("PYTEST_ADDOPTS", None)
    try:
        with (
            contextlib.redirect_stdout(printed),
            contextlib.redirect_stderr(printed),
            contextlib.chdir(root),
        ):
            pytest.main(arguments, plugins=[scoring, driver])
    finally:
        sys.dont_write_bytecode = wrote_bytecode
        if user_options is not None:
            os.environ["PYTEST_ADDOPTS"] = user_options
    if driver.error:
        raise driver.error
    if not driver.called:
        cause = "\n".join(driver.faults) or printed.getvalue()
        raise AssignmentError(f"The checks in {root} cannot be loaded:\n{cause}")


def run_checks(scoring: Scoring, questions: Collection[str]) -> None:
    for item in scoring.in_order():
        if scoring.checks[item].question in questions and not item.session.shouldfail:
            item.ihook.pytest_runtest_protocol(item=item, nextitem=None)


class _Driver:
    def __init__(self, scoring: Scoring, action: Callable[[], None]) -> None:
        self._scoring, self._action = scoring, action
        self._folder, self._streams = Path.cwd(), (sys.stdout, sys.stderr)
        self.called = False
        self.error: BaseException | None = None
        self.faults: list[str] = []

    def pytest_exception_interact(self, node: Any, call: pytest.CallInfo[Any]) -> None:
        if call.when == "collect" and call.excinfo:
            error = call.excinfo.value
            cause = error.__cause__ if isinstance(error, pytest.Collector.CollectError) else None
            self.faults.append(_describe(cause or error, node.path))

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Any:
        if not session.testsfailed:
            self.called = True
            try:
                with (
                    contextlib.redirect_stdout(self._streams[0]),
                    contextlib.redirect_stderr(self._streams[1]),
                    contextlib.chdir(self._folder),
                ):
                    session.config.pluginmanager.unregister(name="terminalreporter")
                    self._scoring.read_checks(session.items)
                    self._action()
            except BaseException as error:  # pytest would print it as its own
                self.error = error
        return True


def _describe(error: BaseException, path: Path) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if frame.filename == str(path)]
    if isinstance(error, SyntaxError) and not lines:
        return f"checks/{path.name}, line {error.lineno}: SyntaxError: {error.msg}"
    line = f", line {lines[-1]}" if lines else ""
    return f"checks/{path.name}{line}: {type(error).__name__}: {error}"

"""Plain `pytest` in a student's folder, whose pytest.ini loads this: the grader's own scoring."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from autograder.assignment.manifest import find_manifest
from autograder.checks.collection import MARK_HELP, read_marks
from autograder.errors import AutograderError
from autograder.local.notebook import check_questions
from autograder.records.results import CheckResult, SubmissionResult
from autograder.reports import wording


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--notebook", help="the notebook to check, if you have renamed it")


def pytest_configure(config: pytest.Config) -> None:
    checks = config.rootpath / "checks"
    paths = [config.invocation_params.dir / argument.partition("::")[0] for argument in config.args]
    # The student's own test files, if asked for, run as they would anywhere.
    if any(path.is_dir() or path.resolve().parent == checks for path in paths):
        with _as_usage_error():
            config.pluginmanager.register(_CleanRun(config))


class _CleanRun:
    def __init__(self, config: pytest.Config) -> None:
        self._config, self._manifest = config, find_manifest(config.rootpath)
        self._result: SubmissionResult | None = None
        config.addinivalue_line("markers", MARK_HELP)
        # Every check is collected, since a check's points and prerequisites depend on the others.
        self._named = {argument.partition("::")[2] for argument in config.args} - {""}
        config.args = ["checks"] if Path.cwd() == config.rootpath else [f"{config.rootpath}/checks"]

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        self._checks = read_marks(items, self._manifest.assignment)
        if self._named:
            items[:] = [i for i in items if self._named & {i.name, i.name.partition("[")[0]}]

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool | None:
        if session.testsfailed or not session.items or self._config.option.collectonly:
            return None
        questions = {self._checks[item].question for item in session.items}
        with _as_usage_error():
            self._result = check_questions(self._notebook(), tuple(questions))
        results = {check.id: check for found in self._result.questions for check in found.checks}
        for item in session.items:
            if not session.shouldfail:
                _report(item, results[self._checks[item].id])
        return True

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self._result is None:
            return
        terminalreporter.section("from a clean start")
        for found in self._result.questions:
            for note in found.notes:
                terminalreporter.line(f"{found.name}: {note}")
        outline = self._manifest.assignment.outline
        for line in [*wording.remarks(self._result), wording.total(outline, self._result)]:
            terminalreporter.line(line)

    def _notebook(self) -> Path:
        if given := self._config.option.notebook:
            return Path(given)
        assignment = self._manifest.assignment
        usual = assignment.root / f"{assignment.name}.ipynb"
        found = [usual] if usual.exists() else list(assignment.root.glob("*.ipynb"))
        if len(found) != 1:
            raise AutograderError(f"There is no {usual.name}. Name yours: pytest --notebook=FILE")
        return found[0]


def _report(item: pytest.Item, result: CheckResult) -> None:
    told = "\n".join([*result.feedback.lines(), result.staff_detail]) if result.feedback else None
    outcome: Any = result.status if result.status in ("passed", "skipped") else "failed"
    why: Any = (str(item.path), 0, told) if outcome == "skipped" else told
    item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
    report = pytest.TestReport(item.nodeid, item.location, {}, outcome, why, "call")
    item.ihook.pytest_runtest_logreport(report=report)
    item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)


@contextlib.contextmanager
def _as_usage_error() -> Iterator[None]:
    try:
        yield
    except AutograderError as error:
        raise pytest.UsageError(str(error)) from None

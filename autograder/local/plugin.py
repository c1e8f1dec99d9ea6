"""Plain `pytest` in a student's folder, whose pytest.ini loads this: the grader's own scoring."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import pytest

from autograder.assignment.manifest import find_manifest
from autograder.checks.plugin import Scoring
from autograder.errors import AutograderError
from autograder.grading.jobs import Job
from autograder.grading.submission import grade_submission
from autograder.grading.warm import warm_kernels
from autograder.local.folder import open_work
from autograder.local.notebook import explained
from autograder.records.results import SubmissionResult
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
        self._scoring = Scoring(self._manifest.assignment)
        self._result: SubmissionResult | None = None
        config.pluginmanager.register(self._scoring)
        # Every check is collected, since a check's points and prerequisites depend on the others.
        self._named = {argument.partition("::")[2] for argument in config.args} - {""}
        config.args = ["checks"] if Path.cwd() == config.rootpath else [f"{config.rootpath}/checks"]

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        self._scoring.read_checks(items)
        if self._named:
            items[:] = [i for i in items if self._named & {i.name, i.name.partition("[")[0]}]

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool | None:
        if session.testsfailed or not session.items or self._config.option.collectonly:
            return None
        scoring = self._scoring
        scoring.checks = {item: scoring.checks[item] for item in session.items}
        with _as_usage_error(), warm_kernels(scoring.assignment) as kernels:
            _, submission = open_work(self._notebook())
            job = Job(
                submission=submission, only=tuple({c.question for c in scoring.checks.values()})
            )
            result = grade_submission(scoring, job, kernels, self._manifest.expected)
            self._result = explained(result, self._manifest, submission)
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


@contextlib.contextmanager
def _as_usage_error() -> Iterator[None]:
    try:
        yield
    except AutograderError as error:
        raise pytest.UsageError(str(error)) from None

"""`check("question")` in a running notebook: the same checks, against the live namespace."""

import io
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from IPython.core.getipython import get_ipython
from IPython.display import display

from autograder.assignment.manifest import Manifest, find_manifest
from autograder.checks.foreign import run_cases
from autograder.checks.plugin import Scoring
from autograder.checks.session import run_checks, with_checks
from autograder.errors import AutograderError
from autograder.notebook.code import bound_names
from autograder.records.results import CheckResult, QuestionResult
from autograder.reports.inline import inline_result
from autograder.runtime import wire
from autograder.runtime.guest.namespace import Door
from autograder.runtime.guest.progress import Progress, Reason


class _LiveProgress(Progress):
    """Also knows the cell that is running, where an answer may stand just above its check."""

    _running = ""

    def watch(self, shell: Any) -> None:
        super().watch(shell)
        shell.events.register("pre_run_cell", self._before_cell)

    def why_stale(self, name: str) -> Reason | None:
        reason = super().why_stale(name)
        return None if reason and name in bound_names(self._running) else reason

    def _before_cell(self, info: Any) -> None:
        self._running = info.raw_cell


_progress = _LiveProgress()
_start_folder = Path.cwd()  # the notebook may change folder later
if (_shell := get_ipython()) is not None:
    _progress.watch(_shell)


def check(question: str) -> None:
    """Run a question's public checks on the notebook's variables, and show the result."""
    try:
        manifest = _manifest()
    except AutograderError as error:
        raise _Mistake(str(error)) from None
    assignment = manifest.assignment
    names = [known.name for known in assignment.questions if not known.written]
    if question not in names:
        raise _Mistake(f"No checked question is named {question!r}. There are: {', '.join(names)}.")
    result = QuestionResult(name=question, score=None, checks=run_live(manifest, question))
    display(inline_result(assignment.question(question), result), raw=True)


def run_live(manifest: Manifest, question: str) -> tuple[CheckResult, ...]:
    if foreign := manifest.assignment.foreign:
        return run_cases(foreign.tests[question], _LiveNamespace())
    scoring = Scoring(manifest.assignment)
    scoring.begin(_LiveNamespace(), manifest.expected)
    with_checks(scoring, lambda: run_checks(scoring, [question]))
    return scoring.results_of(question)


class _Mistake(AutograderError):
    def _render_traceback_(self) -> list[str]:
        return [str(self)]


@cache
def _manifest() -> Manifest:
    try:
        return find_manifest(Path.cwd())
    except AutograderError:
        return find_manifest(_start_folder)


class _LiveNamespace:
    """Values still cross the wire, so that checks see what they will see when grading."""

    def __init__(self) -> None:
        namespace = _shell.user_ns if _shell else vars(sys.modules["__main__"])
        self._door = Door(namespace, _progress)

    def position(self, question: str) -> int:
        return 0

    def door(self, question: str, hidden: bool) -> "_LiveNamespace":
        return self

    def ask(self, request: list[Any], **hooks: Callable[..., Any]) -> dict[str, Any]:
        asked, answered = io.BytesIO(b"".join(wire.pack(request, hooks["refer"]))), io.BytesIO()
        self._door.answer(asked, answered)
        answered.seek(0)
        reply: dict[str, Any] = wire.receive(answered, hooks["resolve"])
        return reply

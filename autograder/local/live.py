"""`check("question")` in a running notebook: the same checks, against the live namespace."""

import io
import itertools
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from IPython.core.getipython import get_ipython
from IPython.display import display
from msgspec.structs import replace

from autograder.assignment.manifest import Manifest, find_manifest
from autograder.checks.suite import NotebookState
from autograder.errors import AutograderError
from autograder.grading.loop import Place, open_suite, run_checks
from autograder.notebook.code import bound_names
from autograder.records.results import CheckResult, QuestionResult, Trouble
from autograder.reports.inline import inline_result
from autograder.runtime import wire
from autograder.runtime.guest.history import CellHistory
from autograder.runtime.guest.namespace import NamespaceServer
from autograder.runtime.protocol import Reply


class _LiveHistory(CellHistory):
    """Also knows the cell that is running, where an answer may stand just above its check."""

    _running = ""

    def watch(self, shell: Any) -> None:
        super().watch(shell)
        shell.events.register("pre_run_cell", self._before_cell)

    def why_stale(self, name: str) -> Trouble | None:
        reason = super().why_stale(name)
        return None if reason and name in bound_names(self._running) else reason

    def _before_cell(self, info: Any) -> None:
        self._running = info.raw_cell


_history = _LiveHistory()
_passed: set[str] = set()  # questions, as of their last check
_start_folder = Path.cwd()  # the notebook may change folder later
if (_shell := get_ipython()) is not None:
    _history.watch(_shell)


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
    result = _checked(manifest, question)
    if result.has_failure:
        earlier = manifest.builds_on.get(question, [])
        # One that has passed is not checked again, since later cells may have changed its values.
        unsure = [name for name in names if name in earlier and name not in _passed]
        failing = (name for name in unsure if _checked(manifest, name).has_failure)
        result = replace(result, mend_first=tuple(itertools.islice(failing, 1)))
    display(inline_result(assignment.outline, result), raw=True)


def _checked(manifest: Manifest, question: str) -> QuestionResult:
    result = QuestionResult(name=question, score=None, checks=run_live(manifest, question))
    if result.has_failure:
        _passed.discard(question)
    else:
        _passed.add(question)
    return result


def run_live(manifest: Manifest, question: str) -> tuple[CheckResult, ...]:
    suite = open_suite(manifest.assignment)
    found = run_checks(suite, _LiveRun(), [Place(question, end=0)], manifest.expected)
    return tuple(result for _, result in found)


class _Mistake(AutograderError):
    def _render_traceback_(self) -> list[str]:
        return [str(self)]


@cache
def _manifest() -> Manifest:
    try:
        return find_manifest(Path.cwd())
    except AutograderError:
        return find_manifest(_start_folder)


class _LiveRun:
    """The student runs the cells. Values still cross the wire, as they will when it is graded."""

    def __init__(self) -> None:
        namespace = _shell.user_ns if _shell else vars(sys.modules["__main__"])
        self._server = NamespaceServer(namespace, _history)

    def advance_to(self, place: Place, in_copy: bool) -> None:
        pass

    def lend_state(self, check: Callable[[NotebookState], CheckResult]) -> CheckResult:
        return check(NotebookState(self))

    def finish(self) -> None:
        pass

    def ask(self, request: list[Any], **hooks: Callable[..., Any]) -> Reply:
        asked = io.BytesIO(b"".join(wire.pack(request, hooks.pop("refer", wire.refuse))))
        answered = io.BytesIO()
        self._server.answer(asked, answered)
        answered.seek(0)
        reply: Reply = wire.receive(answered, **hooks)
        return reply

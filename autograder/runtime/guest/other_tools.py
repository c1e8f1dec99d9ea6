"""Running Otter's and nbgrader's tests in the kernel. What they should give stays outside."""

import ast
import builtins
import contextlib
import inspect
import io
import re
import sys
import traceback
import warnings
from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np
from IPython.core.getipython import get_ipython
from IPython.utils.capture import capture_output

from autograder.runtime.guest.history import CellHistory
from autograder.runtime.protocol import TestOutcome

_FILE = "<test>"
_LONGEST_OUTPUT = 1_000_000
_LONGEST_ERROR = 2000


def run_test(namespace: dict[str, Any], history: CellHistory, style: str, code: str) -> Any:
    outcome = TestOutcome()
    with _captured(outcome):
        try:
            {"echo": _echo, "function": _call, "cell": _run_cell}[style](namespace, code, outcome)
        except BaseException as error:  # also sys.exit() in a student's function
            frames = traceback.walk_tb(error.__traceback__)
            lines = [line for frame, line in frames if frame.f_code.co_filename == _FILE]
            _note_error(outcome, error, lines[-1] if lines else 0, history)
    return msgspec.to_builtins(outcome)


def last_cell(history: CellHistory) -> Any:
    """How the cell that ran last ended, whatever the notebook did to the display of errors."""
    shell: Any = get_ipython()
    result, outcome = shell.last_execution_result, TestOutcome()
    if (error := result.error_before_exec or result.error_in_exec) is not None:
        frames = traceback.walk_tb(error.__traceback__)
        lines = (line for frame, line in frames if frame.f_code.co_name == "<module>")
        _note_error(outcome, error, next(lines, 0), history)
    else:
        _note_value(outcome, result.result)
    return msgspec.to_builtins(outcome)


def _echo(namespace: dict[str, Any], code: str, outcome: TestOutcome) -> None:
    scope, hook, last = dict(namespace), sys.displayhook, vars(builtins).get("_")
    sys.displayhook = sys.__displayhook__
    try:
        for statement in ast.parse(code).body:
            exec(compile(ast.Interactive([statement]), _FILE, "single"), scope)
    finally:
        sys.displayhook = hook
        vars(builtins)["_"] = last


def _call(namespace: dict[str, Any], code: str, outcome: TestOutcome) -> None:
    definition: Any = ast.parse(code).body[0]
    scope: dict[str, Any] = {}
    exec(compile(code, _FILE, "exec"), scope)
    test, known = scope[definition.name], namespace | {"env": namespace}
    wanted = inspect.signature(test).parameters
    outcome.undefined = [name for name in wanted if name not in known]
    test(**{name: known.get(name) for name in wanted})


def _run_cell(namespace: dict[str, Any], code: str, outcome: TestOutcome) -> None:
    shell: Any = get_ipython()
    code = shell.transform_cell(code) if shell else code
    tree = ast.parse(code)
    last = tree.body.pop() if tree.body and isinstance(tree.body[-1], ast.Expr) else None
    exec(compile(tree, _FILE, "exec"), namespace)
    if isinstance(last, ast.Expr):
        value = eval(compile(ast.Expression(last.value), _FILE, "eval"), namespace)
        if not re.search(r";\s*(#.*\s*)*\Z", code):
            _note_value(outcome, value)


def _note_value(outcome: TestOutcome, value: Any) -> None:
    from_numpy = isinstance(value, np.integer | np.floating)
    if (from_numpy or type(value) in (int, float)) and abs(value) < 1e300:
        outcome.number, outcome.from_numpy = float(value), from_numpy


def _note_error(
    outcome: TestOutcome, error: BaseException, line: int, history: CellHistory
) -> None:
    outcome.error = "".join(traceback.format_exception_only(error)).strip()[:_LONGEST_ERROR]
    outcome.line, outcome.is_assertion = line, isinstance(error, AssertionError)
    if isinstance(error, NameError) and error.name:
        outcome.undefined = [error.name]
    causes = filter(None, map(history.why_missing, outcome.undefined))
    outcome.trouble = next(causes, None)
    if not (outcome.trouble or outcome.is_assertion):
        outcome.trouble = history.explain(error)


class _Capped(io.StringIO):
    def write(self, text: str) -> int:
        return super().write(text) if self.tell() < _LONGEST_OUTPUT else len(text)


@contextlib.contextmanager
def _captured(outcome: TestOutcome) -> Iterator[None]:
    printed, complained = _Capped(), _Capped()
    with (
        capture_output(stdout=False, stderr=False, display=True),
        contextlib.redirect_stdout(printed),
        contextlib.redirect_stderr(complained),
        warnings.catch_warnings(),
    ):
        warnings.showwarning = lambda *_, **__: None
        yield
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")  # or the next cell would show the test's figures
    outcome.printed, outcome.stderr = printed.getvalue(), complained.getvalue()

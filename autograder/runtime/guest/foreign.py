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

import numpy as np
from IPython.core.getipython import get_ipython
from IPython.utils.capture import capture_output

from autograder.runtime.guest.otter import seeding

_FILE = "<test>"
_LONGEST_OUTPUT = 1_000_000
# What happened: "printed" and "stderr" text, "error" with its "line", "missing" names, and the
# cell's last value if it is a "number".
Seen = dict[str, Any]


def run_case(style: str, code: str) -> Seen:
    shell = get_ipython()
    namespace = shell.user_ns if shell else vars(sys.modules["__main__"])
    seen: Seen = {}
    with _captured(seen):
        try:
            {"echo": _echo, "function": _call, "cell": _run_cell}[style](namespace, code, seen)
        except BaseException as error:  # also sys.exit() in a student's function
            frames = traceback.walk_tb(error.__traceback__)
            lines = [line for frame, line in frames if frame.f_code.co_filename == _FILE]
            seen |= {"error": _describe(error), "line": lines[-1] if lines else 0}
    return seen


def reseed() -> Seen:
    seeding.reset()
    return {}


def last_cell() -> Seen:
    """How the cell that ran last ended, whatever the notebook did to the display of errors."""
    shell: Any = get_ipython()
    result = shell.last_execution_result
    if (error := result.error_before_exec or result.error_in_exec) is not None:
        frames = traceback.walk_tb(error.__traceback__)
        lines = (line for frame, line in frames if frame.f_code.co_name == "<module>")
        return {"error": _describe(error), "line": next(lines, 0)}
    return _number(result.result)


def _echo(namespace: dict[str, Any], code: str, seen: Seen) -> None:
    scope, hook, last = dict(namespace), sys.displayhook, vars(builtins).get("_")
    sys.displayhook = sys.__displayhook__
    try:
        for statement in ast.parse(code).body:
            exec(compile(ast.Interactive([statement]), _FILE, "single"), scope)
    finally:
        sys.displayhook = hook
        vars(builtins)["_"] = last


def _call(namespace: dict[str, Any], code: str, seen: Seen) -> None:
    definition: Any = ast.parse(code).body[0]
    scope: dict[str, Any] = {}
    exec(compile(code, _FILE, "exec"), scope)
    test, known = scope[definition.name], namespace | {"env": namespace}
    wanted = inspect.signature(test).parameters
    seen["missing"] = [name for name in wanted if name not in known]
    test(**{name: known.get(name) for name in wanted})


def _run_cell(namespace: dict[str, Any], code: str, seen: Seen) -> None:
    shell: Any = get_ipython()
    code = shell.transform_cell(code) if shell else code
    tree = ast.parse(code)
    last = tree.body.pop() if tree.body and isinstance(tree.body[-1], ast.Expr) else None
    exec(compile(tree, _FILE, "exec"), namespace)
    if isinstance(last, ast.Expr):
        value = eval(compile(ast.Expression(last.value), _FILE, "eval"), namespace)
        if not re.search(r";\s*(#.*\s*)*\Z", code):
            seen |= _number(value)


def _number(value: Any) -> Seen:
    from_numpy = isinstance(value, np.integer | np.floating)
    if (from_numpy or type(value) in (int, float)) and abs(value) < 1e300:
        return {"number": float(value), "from_numpy": from_numpy}
    return {}


def _describe(error: BaseException) -> str:
    return "".join(traceback.format_exception_only(error)).strip()[:2000]


class _Capped(io.StringIO):
    def write(self, text: str) -> int:
        return super().write(text) if self.tell() < _LONGEST_OUTPUT else len(text)


@contextlib.contextmanager
def _captured(seen: Seen) -> Iterator[None]:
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
    seen |= {"printed": printed.getvalue(), "stderr": complained.getvalue()}

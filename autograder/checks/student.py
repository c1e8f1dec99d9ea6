"""The `student` fixture: a notebook's values, validated as they arrive."""

import ast
import inspect
import math
import textwrap
from collections.abc import Callable, Iterator
from decimal import Decimal
from fractions import Fraction
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from autograder.checks.failure import STOPPED_HINT, Failure
from autograder.records.results import Trouble
from autograder.runtime import wire
from autograder.runtime.protocol import Namespace, Stopped, trouble_in
from autograder.runtime.uncopied import Uncopied

T = TypeVar("T")
_NOT_FINITE_HINT = "Print the values that it is made from, and find the first that is not finite."


class CheckBroke(Exception):
    """The check's own code failed in the kernel, which says nothing about the answer."""


class _NoAttribute(Failure, AttributeError):
    """Fails the check, unless the check asked with `hasattr` or gave `getattr` a default."""


class StudentNotebook:
    """A student's notebook as it stood at the end of the check's question."""

    def __init__(self, namespace: Namespace, name_blank: Callable[[str], str]) -> None:
        self._namespace, self._name_blank = namespace, name_blank
        self.requests: list[tuple[str, Any]] = []  # each operation, with any scalar that it gave

    def __getitem__(self, name: str) -> Any:
        """A copy of plain data, an array, a tensor or a frame; a `Handle` to anything else."""
        return self.ask(name, "get", name)

    def number(self, name: str) -> float:
        return as_number(self[name], name)

    def text(self, name: str) -> str:
        return _typed(self[name], str, name, "a string")

    def frame(self, name: str) -> pd.DataFrame:
        return _typed(self[name], pd.DataFrame, name, "a pandas DataFrame")

    def array(self, name: str, *, finite: bool = True) -> NDArray[Any]:
        """Numbers from a list, array, tensor, Series or DataFrame."""
        return as_numbers(self[name], name, finite=finite)

    def handle(self, name: str) -> "Handle":
        """A model, function or other object, which stays in the student's kernel."""
        return _typed(self[name], Handle, name, "a model, function or other object")

    def call(self, name: str, /, *arguments: Any, **named: Any) -> Any:
        return _typed(self[name], Handle, name, "a function")(*arguments, **named)

    def predict(self, name: str, rows: Any, *arguments: Any, numeric: bool = True) -> NDArray[Any]:
        """Call a function on raw rows. Returns one value for each row, as a flat array."""
        what, result = f"The result of {name}", self.call(name, rows, *arguments)
        values = as_numbers(result, what) if numeric else _as_array(result, what)
        if values.shape == () and len(rows) == 1:  # squeeze() on one row
            values = values.reshape(1)
        if values.shape not in [(len(rows),), (len(rows), 1)]:
            raise Failure(
                f"{name} does not return one value for each row.",
                expected=f"{len(rows)} values",
                actual=f"shape {values.shape}",
            )
        return values.reshape(-1)

    def file(self, name: str) -> bytes:
        """A file that the notebook wrote, by its path from the notebook's folder."""
        return _typed(self.ask(name, "file", name), bytes, name, "a file")

    def apply(self, function: Callable[..., Any], /, *arguments: Any, **named: Any) -> Any:
        """Run a self-contained function in the kernel, where handles are the real objects.

        Only its source crosses, so it imports what it needs and must hold no secret. It sees the
        notebook's variables as the dictionary `notebook`.
        """
        name, source = _definition(function)
        what = next((a._path for a in arguments if isinstance(a, Handle)), "Your code")
        return self.ask(what, "apply", source, name, arguments, named)

    def ask(self, what: str, *request: Any) -> Any:
        """One request to the kernel. `what` names its subject in any failure."""
        try:
            reply = self._namespace.ask(
                list(request), refer=_refer, resolve=lambda held: Handle(self, held, what)
            )
        except Stopped as stop:
            summary = f"{what} {stop} when the check used it."
            raise Failure(summary, hint=STOPPED_HINT, trouble=Trouble("stopped")) from None
        if trouble := trouble_in(reply):
            if trouble.kind == "check_broke":
                raise CheckBroke(f"{trouble.name} failed in the kernel. {trouble.detail}")
            failure = self._failure(what, trouble)
            failure.trouble = trouble
            raise failure
        value = reply["value"]
        self.requests.append((request[0], value if isinstance(value, int | float | str) else None))
        return value

    def _failure(self, what: str, trouble: Trouble) -> Failure:
        if trouble.kind == "blank":
            hint = "Replace the ? with your answer, then run that cell and those after it."
            return Failure(self._name_blank(trouble.name), hint=hint)
        if trouble.in_cell:
            summary = f"{what} is not ready, because a cell that it needs did not finish."
            return Failure(summary, actual=trouble.detail, hint="Mend that cell first.")
        if trouble.kind == "not_found":
            hint = "Use exactly the name that the question asks for, and run the cell that sets it."
            return Failure(f"{what} was not found.", actual=trouble.detail, hint=hint)
        if trouble.kind == "too_large":
            return Failure(f"{what} is too large or too deeply nested to check.")
        kind = _NoAttribute if trouble.kind == "no_attribute" else Failure
        return kind(f"{what} raised an error when the check used it.", actual=trouble.detail)


class Handle:
    """An object in the student's kernel. Calls, attributes, items and loops go to it there.

    Calling a torch module moves the inputs to its device and precision, and runs it in evaluation
    mode without gradients.
    """

    def __init__(self, student: StudentNotebook, reference: wire.Reference, path: str) -> None:
        self._student, self._reference, self._path = student, reference, path

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return self._student.ask(self._path, "call", self, arguments, named)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):  # NumPy and pytest probe for protocols
            raise AttributeError(name)
        return self._student.ask(f"{self._path}.{name}", "attribute", self, name)

    def __getitem__(self, key: Any) -> Any:
        # The key is one of the check's inputs, and the path is shown even for a hidden check.
        return self._student.ask(f"{self._path}[...]", "item", self, key)

    def __iter__(self) -> Iterator[Any]:
        return iter(_typed(self._student.ask(self._path, "list", self), list, self._path, "a list"))

    def __len__(self) -> int:
        return _typed(self._student.ask(self._path, "length", self), int, self._path, "a sequence")

    def __bool__(self) -> bool:
        return True

    def __repr__(self) -> str:
        return f"<{type_name(self)}>"


def probe(function: Callable[..., Any], subject: Any, what: str, /, *arguments: Any) -> Any:
    """`StudentNotebook.apply` for code that has only a handle."""
    handle = _typed(subject, Handle, what, "a model, function or other object")
    return handle._student.apply(function, handle, *arguments)


def type_name(value: Any) -> str:
    """The name of the class that the value has in the notebook."""
    return value._reference.type_name if isinstance(value, Handle) else value.__class__.__name__


def as_number(value: Any, what: str) -> float:
    if isinstance(value, np.ndarray | pd.Series | np.generic) and value.size == 1:
        value = np.asarray(value).item()
    if isinstance(value, Decimal | Fraction):
        value = float(value)
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise _wrong_type(value, what, "a number")
    if abs(value) > 1e300 or math.isnan(value):
        raise Failure(f"{what} is not a finite number.", actual=str(value), hint=_NOT_FINITE_HINT)
    number: float = value
    return number


def as_numbers(value: Any, what: str, *, finite: bool = True) -> NDArray[Any]:
    array = _as_array(value, what)
    if isinstance(array, Uncopied):
        if finite and array.not_finite:
            raise _not_finite(array.not_finite, array.size, what)
        return array
    if array.dtype.kind not in "biuf":
        try:
            if array.dtype.kind != "O" or any(isinstance(item, str) for item in array.flat):
                raise TypeError
            array = array.astype(float)
        except (TypeError, ValueError, OverflowError):
            sample = ", ".join(map(repr, array.reshape(-1)[:5].tolist()))
            raise Failure(f"{what} should hold only numbers.", actual=sample) from None
    if finite and (bad := array.size - np.isfinite(array).sum()):
        raise _not_finite(bad, array.size, what)
    return array


def _not_finite(count: int, size: int, what: str) -> Failure:
    actual = f"{count:,} of {size:,} values"
    return Failure(f"{what} holds NaN or infinity.", actual=actual, hint=_NOT_FINITE_HINT)


def _as_array(value: Any, what: str) -> NDArray[Any]:
    kinds = (list, tuple, np.ndarray, np.generic, pd.Series, pd.DataFrame, pd.Index, int, float)
    if not isinstance(value, (*kinds, Decimal, Fraction)):
        raise _wrong_type(value, what, "an array, tensor, Series or list")
    if isinstance(value, Uncopied):  # its shape can still be checked
        return value  # type: ignore[return-value]
    try:
        return np.asarray(value)
    except ValueError:
        raise Failure(f"{what} has rows of different lengths.") from None


def _typed(value: Any, kind: type[T], what: str, description: str) -> T:
    if not isinstance(value, kind):
        raise _wrong_type(value, what, description)
    return value


def _wrong_type(value: Any, what: str, description: str) -> Failure:
    hint = "Is a return statement missing, or did you keep the result of an in-place method?"
    return Failure(
        f"{what} should be {description}.",
        actual="None" if value is None else type_name(value),
        hint=hint if value is None else "",
    )


def _definition(function: Callable[..., Any]) -> tuple[str, str]:
    """A function's name, and the source that defines it."""
    if function.__name__ != "<lambda>":
        source = textwrap.dedent(inspect.getsource(function))
        return function.__name__, f"from __future__ import annotations\n{source}"
    lines, _ = inspect.findsource(function)
    first_line = function.__code__.co_firstlineno
    nodes = ast.walk(ast.parse("".join(lines)))
    found = [node for node in nodes if isinstance(node, ast.Lambda) and node.lineno == first_line]
    if len(found) != 1:
        raise CheckBroke("student.apply cannot tell which lambda of the line is meant. Use def.")
    return "the_lambda", f"the_lambda = {ast.unparse(found[0])}"


def _refer(value: Any) -> wire.Reference:
    return value._reference if isinstance(value, Handle) else wire.refuse(value)

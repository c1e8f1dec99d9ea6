"""Answers the trusted side's requests about a notebook's variables, with values."""

import ast
import contextlib
import itertools
import os
import sys
import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import FrameType
from typing import IO, Any

import numpy as np

from autograder.records.results import Trouble
from autograder.runtime import wire
from autograder.runtime.guest import other_tools
from autograder.runtime.guest.history import CellHistory
from autograder.runtime.guest.otter import seeding
from autograder.runtime.protocol import reply_with

_LONGEST_LISTING = 100_000


class _NoValue(Exception):
    def __init__(self, trouble: Trouble) -> None:
        self.trouble = trouble


class NamespaceServer:
    def __init__(self, namespace: dict[str, Any], history: CellHistory) -> None:
        self._namespace, self._history = namespace, history
        self._folder = Path.cwd()
        self._held: list[Any] = []
        self.operations: dict[str, Callable[..., Any]] = {
            "get": self._get,
            "attribute": _attribute,
            "item": lambda owner, key: owner[key],
            "length": len,
            "list": lambda owner: list(itertools.islice(owner, _LONGEST_LISTING)),
            "call": _call,
            "apply": self._apply,
            "file": self._read_file,
            "last_trouble": self._last_trouble,
            "run_test": partial(other_tools.run_test, namespace, history),
            "last_cell": partial(other_tools.last_cell, history),
            "reseed": seeding.reset,
        }

    def answer(self, reader: IO[bytes], writer: IO[bytes]) -> None:
        operation, *arguments = wire.receive(reader, lambda held: self._held[held.key], _to_torch)
        try:
            with _silenced():
                value = self.operations[operation](*arguments)
            wire.send(writer, {"value": value}, self._hold)
        except _NoValue as refusal:
            wire.send(writer, reply_with(refusal.trouble))
        except wire.WireError as error:
            wire.send(writer, reply_with(Trouble("too_large", detail=str(error))))
        except BaseException as error:  # also sys.exit() in a student's function
            wire.send(writer, reply_with(self._history.explain(error)))

    def release_handles(self) -> None:
        self._held.clear()

    def _hold(self, value: Any) -> wire.Reference:
        self._held.append(value)
        return wire.Reference(len(self._held) - 1, type(value).__name__)

    def _get(self, name: str) -> Any:
        if name not in self._namespace:
            raise _NoValue(self._history.why_missing(name) or Trouble("not_found", name))
        if trouble := self._history.why_stale(name):
            raise _NoValue(trouble)
        return self._namespace[name]

    def _read_file(self, name: str) -> bytes:
        if not Path(name).is_file():
            raise _NoValue(self._history.why_unwritten(name) or Trouble("not_found"))
        with Path(name).open("rb") as file:
            return file.read(wire.MAX_BLOCK_BYTES + 1)

    def _last_trouble(self) -> None:
        if trouble := self._history.last_trouble():
            raise _NoValue(trouble)

    def _apply(self, source: str, name: str, arguments: list[Any], named: dict[str, Any]) -> Any:
        """An error is the student's only if their code, or an object of theirs, raised it."""
        scope: dict[str, Any] = {"notebook": self._namespace}
        try:
            exec(compile(source, "<check>", "exec"), scope)
            return scope[name](*arguments, **named)
        except AssertionError:
            raise  # the function's verdict
        except Exception as error:
            frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
            if any(map(self._is_students, frames)):
                raise
            key = error.args[0] if isinstance(error, KeyError) and error.args else None
            is_unset = isinstance(key, str) and key not in self._namespace
            if key and is_unset and f"notebook[{key!r}]" in ast.unparse(ast.parse(source)):
                missing = Trouble("not_found", key, f"The notebook has no {key}.")
                raise _NoValue(self._history.why_missing(key) or missing) from error
            detail = self._history.explain(error).detail
            raise _NoValue(Trouble("check_broke", name, detail)) from error

    def _is_students(self, frame: FrameType) -> bool:
        file, owner = Path(frame.f_code.co_filename), frame.f_locals.get("self")
        is_helper = file.is_relative_to(self._folder) and "site-packages" not in file.parts
        is_method = owner is not None and any(owner is held for held in self._held)
        is_look_up = frame.f_code.co_name == "__getattr__"  # of a name that the check may misspell
        return frame.f_globals is self._namespace or is_helper or (is_method and not is_look_up)


def _attribute(owner: Any, name: str) -> Any:
    try:
        return getattr(owner, name)
    except AttributeError as error:
        raise _NoValue(Trouble("no_attribute", name, f"AttributeError: {error}")) from error


@contextlib.contextmanager
def _silenced() -> Any:
    with (
        Path(os.devnull).open("w", encoding="utf-8") as nowhere,
        contextlib.redirect_stdout(nowhere),
        contextlib.redirect_stderr(nowhere),
    ):
        yield


def _to_torch(array: wire.Tensor) -> Any:
    import torch

    return torch.from_numpy(np.asarray(array))


def _call(function: Any, arguments: list[Any], named: dict[str, Any]) -> Any:
    torch = sys.modules.get("torch")
    if not (torch and isinstance(function, torch.nn.Module)):
        return function(*arguments, **named)
    # A check should not need to know a module's device, precision or mode.
    weight = next((w for w in function.parameters() if w.is_floating_point()), torch.zeros(()))

    def place(value: Any) -> Any:
        if not isinstance(value, np.ndarray | torch.Tensor):
            return value
        tensor = torch.as_tensor(value)
        return tensor.to(weight.device, weight.dtype if tensor.is_floating_point() else None)

    modes = [(module, module.training) for module in function.modules()]
    try:
        for module, _ in modes:
            module.training = False  # `eval` calls `train`, which a student may have replaced
        with torch.no_grad():
            return function(*map(place, arguments), **named)
    finally:
        for module, training in modes:
            module.training = training

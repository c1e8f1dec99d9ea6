"""The kernel's side of the door: answers requests about the student's namespace with values."""

import contextlib
import itertools
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

import numpy as np

from autograder.runtime import wire
from autograder.runtime.guest.progress import Progress, Reason

_LONGEST_LISTING = 100_000


class Refused(Exception):
    def __init__(self, reason: Reason) -> None:
        self.reason = reason


class Door:
    """A request is `[operation, *arguments]`; its reply has a `value`, or else an `error`."""

    def __init__(self, namespace: dict[str, Any], progress: Progress) -> None:
        self._namespace, self._progress = namespace, progress
        self._held: list[Any] = []
        self.operations: dict[str, Callable[..., Any]] = {
            "get": self._get,
            "attribute": getattr,
            "item": lambda owner, key: owner[key],
            "length": len,
            "list": lambda owner: list(itertools.islice(owner, _LONGEST_LISTING)),
            "call": _call,
            "apply": self._apply,
            "file": _read_file,
        }

    def answer(self, reader: IO[bytes], writer: IO[bytes]) -> None:
        operation, *arguments = wire.receive(reader, lambda held: self._held[held.key], _to_torch)
        try:
            with _silenced():
                value = self.operations[operation](*arguments)
            wire.send(writer, {"value": value}, self._hold)
        except Refused as refusal:
            wire.send(writer, refusal.reason)
        except wire.WireError as error:
            wire.send(writer, {"error": "too_large", "detail": str(error)})
        except BaseException as error:  # also sys.exit() in a student's function
            wire.send(writer, self._progress.explain(error, "raised"))

    def release_handles(self) -> None:
        self._held.clear()

    def _hold(self, value: Any) -> wire.Reference:
        self._held.append(value)
        return wire.Reference(len(self._held) - 1, type(value).__name__)

    def _get(self, name: str) -> Any:
        if name not in self._namespace:
            raise Refused(self._progress.why_missing(name) or {"error": "missing", "detail": ""})
        if reason := self._progress.why_stale(name):
            raise Refused(reason)
        return self._namespace[name]

    def _apply(self, source: str, name: str, arguments: list[Any], named: dict[str, Any]) -> Any:
        scope: dict[str, Any] = {"notebook": self._namespace}
        exec(compile(source, "<check>", "exec"), scope)
        return scope[name](*arguments, **named)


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
        with torch.no_grad():
            return function.eval()(*map(place, arguments), **named)
    finally:
        for module, training in modes:
            module.training = training


def _read_file(name: str) -> bytes:
    if not Path(name).is_file():
        raise Refused({"error": "missing", "detail": ""})
    with Path(name).open("rb") as file:
        return file.read(wire.MAX_BLOCK_BYTES + 1)

"""Remembers which cells did not finish, to say why a name is missing or holds a stale value."""

import builtins
import errno
import math
import re
import traceback
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from msgspec.structs import replace

from autograder.notebook.code import (
    BLANK_FUNCTION,
    Binding,
    UnfilledBlank,
    find_bindings,
    make_runnable,
    reach_blank,
)
from autograder.records.results import Trouble

_LONGEST_DETAIL = 600
_CELL_FILE = re.compile(r'\AFile ".*ipykernel_\d+.\d+\.py", ')  # as a SyntaxError names its cell


@dataclass
class _Run:
    source: str
    stopped_at: float = math.inf  # line number
    trouble: Trouble | None = None

    @cached_property
    def bindings(self) -> list[Binding]:
        return find_bindings(self.source)

    def did_set(self, name: str) -> bool:
        return any(b.name == name and b.line < self.stopped_at for b in self.bindings)

    def failed_to_set(self, name: str) -> bool:
        return self.trouble is not None and any(
            b.name == name and b.line >= self.stopped_at and not b.in_place for b in self.bindings
        )


class CellHistory:
    def __init__(self) -> None:
        self._runs: list[_Run] = []
        self._question_start: int | None = None  # unknown in a student's own Jupyter
        self.skipped_imports: dict[str, str] = {}  # a name, or "*" -> the module that is lacking

    def watch(self, shell: Any) -> None:
        setattr(builtins, BLANK_FUNCTION, reach_blank)
        shell.input_transformers_cleanup.append(_make_lines_runnable)
        shell.events.register("post_run_cell", self._after_cell)

    def begin_question(self) -> None:
        self._question_start = len(self._runs)

    def note_skipped(self, source: str, cause: str) -> None:
        self._runs.append(_Run(source, 0, Trouble("stopped", detail=cause, in_cell=True)))

    def last_trouble(self) -> Trouble | None:
        return self._runs[-1].trouble if self._runs else None

    def why_missing(self, name: str) -> Trouble | None:
        for run in reversed(self._runs):
            if run.failed_to_set(name):
                return run.trouble
        if name in self.skipped_imports:
            return Trouble("missing_module", self.skipped_imports[name], f"{name} is not defined.")
        return None

    def why_unwritten(self, file: str) -> Trouble | None:
        """The trouble of the last cell that names the file."""
        return next((run.trouble for run in reversed(self._runs) if file in run.source), None)

    def why_stale(self, name: str) -> Trouble | None:
        """The trouble, if this question was to give `name` a new value and did not."""
        runs = self._runs[self._question_start or 0 :]
        failures = [i for i, run in enumerate(runs) if run.failed_to_set(name)]
        if not failures:
            return None
        since = failures[-1] if self._question_start is None else 0
        if any(run.did_set(name) for run in runs[since:]):
            return None
        return runs[failures[-1]].trouble

    def explain(self, error: BaseException) -> Trouble:
        """Describe `error`, or the blank or failed cell that led to it."""
        if isinstance(error, UnfilledBlank):
            return Trouble("blank", error.label)
        detail = "".join(traceback.format_exception_only(error)).strip()
        detail = _CELL_FILE.sub("In the cell, ", detail)[:_LONGEST_DETAIL]
        detail = detail.encode(errors="replace").decode()
        if isinstance(error, ModuleNotFoundError):
            return Trouble("missing_module", error.name or "", detail)
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            return Trouble("no_room", detail=detail)
        if isinstance(error, PermissionError) and _is_inside(error, "multiprocessing.managers"):
            # The weaker sandboxes refuse every connection, also one to a process of its own.
            return Trouble("missing_module", "multiprocessing.Manager", detail)
        if not isinstance(error, NameError):
            return Trouble("raised", detail=detail)
        name = error.name or self._skipped_local(error)
        cause = self.why_missing(name)
        if cause and cause.in_cell:
            return cause
        if module := self.skipped_imports.get(name) or self.skipped_imports.get("*"):
            return Trouble("missing_module", module, detail)
        return Trouble("undefined", name, detail)

    def _skipped_local(self, error: NameError) -> str:
        """An UnboundLocalError names no variable, so look for one that an import was to set."""
        *_, (frame, _) = traceback.walk_tb(error.__traceback__)
        unset = {*frame.f_code.co_varnames, *frame.f_code.co_cellvars} - frame.f_locals.keys()
        return min(unset & self.skipped_imports.keys(), default="")

    def _after_cell(self, result: Any) -> None:
        if result is None or result.info is None:
            return
        run = _Run(result.info.raw_cell)
        if (error := result.error_before_exec or result.error_in_exec) is not None:
            frames = traceback.walk_tb(error.__traceback__)
            lines = [line for frame, line in frames if frame.f_code.co_name == "<module>"]
            skipped_blank_lines = run.source[: -len(run.source.lstrip())].count("\n")
            run.stopped_at = lines[0] + skipped_blank_lines if lines else 0
            run.trouble = replace(self.explain(error), in_cell=True)
        self._runs.append(run)


def _is_inside(error: BaseException, module: str) -> bool:
    frames = traceback.walk_tb(error.__traceback__)
    return any(frame.f_globals.get("__name__") == module for frame, _ in frames)


def _make_lines_runnable(lines: list[str]) -> list[str]:
    if lines and lines[0].startswith("%%"):
        return lines  # a cell magic that runs Python transforms its body again
    return make_runnable("".join(lines)).splitlines(keepends=True)

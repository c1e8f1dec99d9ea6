"""Holds a kernel and all that it started to the limits, from outside."""

import contextlib
import itertools
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import psutil

from autograder.records.limits import Limits
from autograder.runtime.host import usage
from autograder.runtime.protocol import Stopped
from autograder.runtime.spawning import owned_in_shared_folders

_TICK_SECONDS = 0.1
# Waiting for a turn on a busy machine is not the student's doing, so this is only a backstop.
_WALL_CLOCK_FACTOR = 40
_MOST_FILES = 20_000
_FILES_MEASURED_PER_TICK = 2000
_MOST_THREADS = 512
_OWN_PROCESSES = 2  # the supervisor and the kernel
_MB = 1 << 20


@dataclass
class _Step:
    allowed_seconds: float
    is_cell: bool
    ticks: int = 0
    cpu_seconds: float = 0
    idle_seconds: float = 0


class Watchdog:
    """Calls `stop` with the cause when a limit is passed, or with None if the kernel ends."""

    def __init__(
        self,
        root: psutil.Process,
        box: Path,
        limits: Limits,
        stop: Callable[[Exception | None], None],
    ) -> None:
        self._family = usage.ProcessTree(root)
        self._box, self._limits, self._stop = box, limits, stop
        self._step: _Step | None = None
        self._closed = threading.Event()
        self._cpu_reading = self._cpu_in_cells = 0.0
        self._provided = usage.disk_use([box], most_files=10**9)
        self.user: int | None = None  # set if the kernel runs as a user of its own
        self.spent_seconds = 0.0  # computing, or waiting in a step
        threading.Thread(target=self._watch, name="watchdog", daemon=True).start()

    @contextlib.contextmanager
    def timing(self, allowed_seconds: float, *, is_cell: bool = False) -> Iterator[None]:
        self._step = _Step(allowed_seconds, is_cell)
        try:
            yield
        finally:
            self._step = None

    def excess(self) -> str | None:
        """The limit on processes, memory or disk that is passed right now."""
        processes = self._family.members()
        use = usage.process_use(processes)
        return self._excess_in_use(processes, use) or self._excess_on_disk(processes)

    def close(self) -> None:
        self._closed.set()

    def _watch(self) -> None:
        cause: Exception | None = None
        # A folder of many images would otherwise keep a core busy with being measured.
        disk_turns = itertools.cycle(range(1 + self._provided.files // _FILES_MEASURED_PER_TICK))
        try:
            while cause is None:
                if self._closed.wait(_TICK_SECONDS):
                    return
                if not (processes := self._family.members()):
                    break
                use = usage.process_use(processes)
                excess = self._excess_in_use(processes, use)
                if not excess and next(disk_turns) == 0:
                    excess = self._excess_on_disk(processes)
                cause = Stopped(excess, "unknown") if excess else self._overtime(processes, use)
        except Exception as error:  # nothing may run unwatched
            cause = error
        self._stop(cause)

    def _excess_in_use(self, processes: list[psutil.Process], use: usage.ProcessUse) -> str | None:
        limits = self._limits
        if use.processes - _OWN_PROCESSES > limits.processes:
            return f"started more than {limits.processes:g} processes"
        if use.threads > _MOST_THREADS + limits.processes:
            return f"started more than {_MOST_THREADS} threads"
        memory_limit = limits.memory_mb * _MB
        with usage.looking_as(self.user):
            if use.resident_bytes > memory_limit < usage.proportional_memory(processes):
                return f"used more than {limits.memory_mb:g} MB of memory"
        return None

    def _excess_on_disk(self, processes: list[psutil.Process]) -> str | None:
        limits = self._limits
        with usage.looking_as(self.user):
            nameless = usage.nameless_bytes(processes)
        strays = () if self.user is None else owned_in_shared_folders(self.user)
        disk = usage.disk_use([self._box, *strays], self._provided.files + _MOST_FILES)
        if disk.size + nameless - self._provided.size > limits.disk_mb * _MB:
            return f"wrote more than {limits.disk_mb:g} MB of files"
        if disk.files - self._provided.files > _MOST_FILES:
            return f"made more than {_MOST_FILES:,} files"
        return "made a folder that the grader cannot look into" if disk.hidden else None

    def _overtime(self, processes: list[psutil.Process], use: usage.ProcessUse) -> Stopped | None:
        computed, self._cpu_reading = max(0, use.cpu_seconds - self._cpu_reading), use.cpu_seconds
        self.spent_seconds += computed
        if (step := self._step) is None:
            return None
        at_work = computed or usage.any_thread_at_work(processes)
        idle = 0 if at_work else _TICK_SECONDS
        self.spent_seconds += idle
        self._cpu_in_cells += computed if step.is_cell else 0
        if step.ticks:  # what the first tick measures began before this step
            step.cpu_seconds += computed
            step.idle_seconds += idle
        step.ticks += 1
        allowed, total = step.allowed_seconds, self._limits.submission_seconds
        if step.cpu_seconds > allowed:
            return Stopped(f"computed for more than {allowed:g} seconds")
        if step.idle_seconds > allowed:
            return Stopped(f"waited for more than {allowed:g} seconds")
        if step.is_cell and self._cpu_in_cells > total:
            return Stopped(f"took the notebook past its {total:g} seconds of computing")
        if step.ticks * _TICK_SECONDS > (longest := allowed * _WALL_CLOCK_FACTOR):
            return Stopped(f"was still running after {longest:g} seconds", "machine")
        return None

"""Holds a kernel and all that it started to the limits, from outside."""

import contextlib
import os
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import psutil

from autograder.records.limits import Limits

_TICK_SECONDS = 0.1
# Waiting for a turn on a busy machine is not the student's doing, so this is only a backstop.
_WALL_CLOCK_FACTOR = 40
_MOST_FILES = 20_000
_MB = 1 << 20


@dataclass
class _Step:
    allowed_seconds: float
    began: float
    cpu_before: float | None = None  # read at the first tick, so that short steps cost nothing
    idle_seconds: float = 0


class Watchdog:
    """Calls `stop` with the cause when a limit is passed, or with "" when the kernel has ended."""

    def __init__(
        self, root: psutil.Process, box: Path, limits: Limits, stop: Callable[[str], None]
    ) -> None:
        self._root, self._box, self._limits, self._stop = root, box, limits, stop
        self._step: _Step | None = None
        self._closed = threading.Event()
        self._cpu_seconds = 0.0
        self._provided_bytes, self._provided_files = _folder_use(box, most_files=10**9)
        threading.Thread(target=self._watch, name="watchdog", daemon=True).start()

    @contextlib.contextmanager
    def timing(self, allowed_seconds: float) -> Iterator[None]:
        self._step = _Step(allowed_seconds, time.monotonic())
        try:
            yield
        finally:
            self._step = None

    def close(self) -> None:
        self._closed.set()

    def _watch(self) -> None:
        while not self._closed.wait(_TICK_SECONDS):
            try:
                ended = self._root.status() == psutil.STATUS_ZOMBIE
                cause = "" if ended else self._inspect(self._root.children(recursive=True))
            except psutil.NoSuchProcess:
                cause = ""
            if cause is not None:
                self._stop(cause)
                return

    def _inspect(self, descendants: list[psutil.Process]) -> str | None:
        limits, processes = self._limits, [self._root, *descendants]
        cpu, resident, running, alive = 0.0, 0, False, 0
        for process in processes:
            with contextlib.suppress(psutil.Error), process.oneshot():
                cpu += sum(process.cpu_times()[:4])
                resident += process.memory_info().rss
                status = process.status()
                running |= status in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP)
                alive += status != psutil.STATUS_ZOMBIE
        if alive > limits.processes:
            return f"started more than {limits.processes:g} processes"
        if resident > limits.memory_mb * _MB < _proportional_memory(processes):
            return f"used more than {limits.memory_mb:g} MB of memory"
        size, files = _folder_use(self._box, self._provided_files + _MOST_FILES)
        if size - self._provided_bytes > limits.disk_mb * _MB:
            return f"wrote more than {limits.disk_mb:g} MB of files"
        if files - self._provided_files > _MOST_FILES:
            return f"made more than {_MOST_FILES:,} files"
        return self._inspect_time(cpu, running)

    def _inspect_time(self, cpu: float, running: bool) -> str | None:
        worked, self._cpu_seconds = running or cpu > self._cpu_seconds, cpu
        if (step := self._step) is None:
            return None
        if cpu > (total := self._limits.submission_seconds):
            return f"took the notebook past its {total:g} seconds of computing"
        if step.cpu_before is None:
            step.cpu_before = cpu
        step.idle_seconds += 0 if worked else _TICK_SECONDS
        allowed = step.allowed_seconds
        if cpu - step.cpu_before > allowed:
            return f"computed for more than {allowed:g} seconds"
        if step.idle_seconds > allowed:
            return f"waited for more than {allowed:g} seconds"
        if time.monotonic() - step.began > allowed * _WALL_CLOCK_FACTOR:
            return f"ran for more than {allowed * _WALL_CLOCK_FACTOR:g} seconds"
        return None


def _proportional_memory(processes: list[psutil.Process]) -> int:
    """Slower than adding resident sizes, but counts once the pages that forks share."""
    total = 0
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            try:
                memory = process.memory_full_info()
                total += getattr(memory, "pss", memory.uss)
            except psutil.AccessDenied:
                total += process.memory_info().rss
    return total


def _folder_use(folder: Path, most_files: int) -> tuple[int, int]:
    size, files, pending = 0, 0, [str(folder)]
    while pending and files <= most_files:
        with contextlib.suppress(OSError), os.scandir(pending.pop()) as entries:
            for entry in entries:
                files += 1
                size += entry.stat(follow_symlinks=False).st_size
                if entry.is_dir(follow_symlinks=False):
                    pending.append(entry.path)
    return size, files

"""The memory and CPU time that this process's descendants use together."""

import contextlib
import threading
from collections.abc import Iterator
from dataclasses import dataclass

import psutil

_TICK_SECONDS = 0.2


@dataclass
class Footprint:
    memory_mb: float = 0  # the peak, with pages that forks share counted once
    cpu_seconds: float = 0  # since the processes began


@contextlib.contextmanager
def measuring(tick_seconds: float = _TICK_SECONDS) -> Iterator[Footprint]:
    footprint, ended = Footprint(), threading.Event()
    cpu: dict[int, float] = {}

    def sample() -> None:
        memory = 0
        for process in psutil.Process().children(recursive=True):
            with contextlib.suppress(psutil.Error):
                cpu[process.pid] = sum(process.cpu_times()[:2])
                memory += _own_bytes(process)
        footprint.memory_mb = max(footprint.memory_mb, memory / 2**20)
        footprint.cpu_seconds = sum(cpu.values())

    def watch() -> None:
        while not ended.wait(tick_seconds):
            sample()
        sample()

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield footprint
    finally:
        ended.set()
        watcher.join()


def _own_bytes(process: psutil.Process) -> int:
    memory = process.memory_full_info() if psutil.LINUX else process.memory_info()
    return int(getattr(memory, "pss", memory.rss))

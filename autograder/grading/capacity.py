"""How many submissions this machine can grade at once."""

import contextlib
import math
import os
import queue
from collections.abc import Iterator, Sequence
from pathlib import Path

import psutil

JOBS_PER_GPU = 2
_TYPICAL_JOB_BYTES = 1 << 30
_CGROUPS = Path("/sys/fs/cgroup")


class GpuSlots:
    """Hands each running job a GPU with room for it, or None where there are no GPUs."""

    def __init__(self, jobs: int, gpus: Sequence[str], jobs_per_gpu: int) -> None:
        self._free: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        for gpu in [*gpus] * jobs_per_gpu if gpus else [None] * jobs:
            self._free.put(gpu)

    @contextlib.contextmanager
    def taken(self) -> Iterator[str | None]:
        gpu = self._free.get()
        try:
            yield gpu
        finally:
            self._free.put(gpu)


def default_jobs() -> int:
    """A container or a Slurm job may be granted less than the machine has."""
    affinity = getattr(os, "sched_getaffinity", None)
    cores = len(affinity(0)) if affinity else os.cpu_count() or 1
    granted = [jobs for group in _own_cgroups() for jobs in cgroup_jobs(group)]
    return max(1, min(cores, psutil.virtual_memory().available // _TYPICAL_JOB_BYTES, *granted))


def cgroup_jobs(group: Path) -> Iterator[int]:
    """What each limit of one control group allows. Without a limit, a file says "max" or -1."""
    for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
        with contextlib.suppress(OSError, ValueError):
            quota, period = map(int, " ".join((group / n).read_text() for n in names).split())
            if quota > 0:
                yield math.ceil(quota / period)
    for name in ("memory.max", "memory.limit_in_bytes"):
        with contextlib.suppress(OSError, ValueError):
            yield int((group / name).read_text()) // _TYPICAL_JOB_BYTES


def _own_cgroups() -> Iterator[Path]:
    with contextlib.suppress(OSError):
        for line in Path("/proc/self/cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            own = Path(path.lstrip("/"))
            yield from (_CGROUPS / controllers / group for group in (own, *own.parents))

"""How many submissions this machine can grade at once."""

import os

import psutil

_TYPICAL_JOB_BYTES = 1 << 30


def default_jobs() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    cores = len(affinity(0)) if affinity else os.cpu_count() or 1
    return max(1, min(cores, psutil.virtual_memory().available // _TYPICAL_JOB_BYTES))

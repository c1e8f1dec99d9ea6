"""Confining a kernel on Linux, before any of the student's code runs."""

import contextlib
import os
import resource
from pathlib import Path

from autograder.kernel.launch import Launch
from autograder.kernel.sandbox import filters, linux, namespaces, visible


def prepare() -> None:
    """Work that every kernel of a warm parent would otherwise repeat."""
    visible.readable_paths([], gpu=False)
    with contextlib.suppress(Exception):  # `enter` reports what is missing
        import py_landlock  # noqa: F401
        import pyseccomp  # noqa: F401


def before_fork(launch: Launch) -> None:
    if launch.isolation == "namespaces":
        namespaces.unshare()


def enter(launch: Launch) -> Path:
    """Returns the path at which the kernel now sees its box."""
    box = Path(launch.folder, "box")
    Path("/proc/self/oom_score_adj").write_text("1000")
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_FSIZE, (launch.disk_bytes, launch.disk_bytes))
    if launch.isolation == "none":
        return box
    import pyseccomp  # noqa: F401  (it looks for its library with tools that will be hidden)
    from py_landlock import LandlockError

    os.nice(5)  # the watchdog must get its turn
    readable = visible.readable_paths(launch.protected, launch.gpu)
    devices = visible.device_paths(launch.gpu)
    if launch.isolation != "namespaces":
        raise OSError(f"isolation by {launch.isolation} is not available")
    namespaces.enter(Path(launch.folder), readable, devices)
    box = namespaces.BOX
    with contextlib.suppress(LandlockError):  # a second wall, where the system has one
        filters.restrict_files([Path("/")], [box, *namespaces.SCRATCH, Path("/proc"), *devices])
    linux.drop_capabilities()
    filters.restrict_system_calls()
    return box

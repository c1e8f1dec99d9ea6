"""Confining a kernel on Linux, before any of the student's code runs."""

import contextlib
import os
import resource
import signal
from pathlib import Path

from autograder.runtime.guest.sandbox import filters, landlock, linux, namespaces, user, visible
from autograder.runtime.protocol import Launch

_SPARE_TASKS = 2048  # slows a fork bomb until the watchdog sees it


def prepare() -> None:
    """Work that every kernel of a warm parent would otherwise repeat."""
    visible.installed_roots()
    with contextlib.suppress(Exception):  # `enter` reports what is missing
        filters.system_call_rules(shares_machine=False)
        filters.system_call_rules(shares_machine=True)
        from py_landlock import get_abi_version

        get_abi_version()  # its first call starts a program to find the C library


class Sandbox:
    """Made before the keeper forks. `enter` runs in the kernel, and the rest in the keeper."""

    def __init__(self, launch: Launch) -> None:
        self._launch, self._folder = launch, Path(launch.folder)
        self._signals: landlock.SignalGate | None = None
        self._user: user.User | None = None
        if launch.isolation == "none":
            return
        self._rules = filters.system_call_rules(shares_machine=launch.isolation != "namespaces")
        self._view = visible.View.of(launch)
        if launch.isolation == "namespaces":
            namespaces.unshare()
        elif launch.isolation == "landlock":
            self._signals = landlock.signal_gate()
        else:
            self._user = user.User(self._folder, self._view)

    def enter(self) -> Path:
        """Returns the path at which the kernel now sees its box."""
        launch, box = self._launch, self._folder / "box"
        with contextlib.suppress(OSError):  # some containers forbid it
            Path("/proc/self/oom_score_adj").write_text("1000")
        _lower(resource.RLIMIT_CORE, 0)
        _lower(resource.RLIMIT_FSIZE, launch.disk_bytes + 2**20)  # so the watchdog sees the excess
        if launch.isolation != "none":
            box = self._confine(box)
        linux.prctl(linux.PR_SET_PDEATHSIG, signal.SIGKILL)
        return box

    def supervise(self) -> None:
        if self._signals:
            self._signals.supervise()

    def clean_up(self) -> None:
        if self._user:
            self._user.remove_files()

    def _confine(self, box: Path) -> Path:
        os.nice(5)  # the watchdog must get its turn
        tasks = int(Path("/proc/loadavg").read_text().split()[3].partition("/")[2])
        _lower(resource.RLIMIT_NPROC, tasks + _SPARE_TASKS)
        self._view.keep_libraries_importable()
        if self._launch.isolation == "namespaces":
            from py_landlock import LandlockError

            namespaces.enter(self._folder, self._view.readable, self._view.devices)
            box = namespaces.BOX
            writable = [box, *namespaces.SCRATCH, Path("/proc"), *self._view.devices]
            with contextlib.suppress(LandlockError):  # a second wall, where the system has one
                filters.restrict_files([Path("/")], writable)
        elif self._user:
            self._user.become()
        else:
            landlock.enter(box, self._view, self._launch.gpu)
        linux.drop_capabilities()
        if self._signals:
            self._signals.install()
        self._rules.load()
        return box


def _lower(limit: int, value: int) -> None:
    hard = resource.getrlimit(limit)[1]
    value = value if hard == resource.RLIM_INFINITY else min(value, hard)
    resource.setrlimit(limit, (value, value))

"""Confining a kernel on Linux, before any of the student's code runs.

The process forks. The child enters the sandbox and becomes the kernel. The parent, its supervisor,
stays outside, and ends all that the kernel started.
"""

import contextlib
import os
import resource
import select
import signal
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

import psutil

from autograder.runtime.guest.sandbox import landlock, linux, user, visible
from autograder.runtime.protocol import EXIT_CODE_FILE, Launch
from autograder.runtime.spawning import Channel

_SPARE_TASKS = 2048  # slows a fork bomb until the watchdog sees it


def prepare() -> None:
    """Work that every kernel of a warm parent would otherwise repeat."""
    visible.installed_roots()
    with contextlib.suppress(Exception):  # `enter` reports what is missing
        linux.system_call_rules(shares_machine=False)
        linux.system_call_rules(shares_machine=True)
        from py_landlock import get_abi_version

        get_abi_version()  # its first call starts a program to find the C library


def enter(launch: Launch, channel: Channel) -> Path:
    """Returns only in the kernel, with the path at which it sees its own folder.

    An OSError says why this machine cannot give the isolation that `launch` asks for.
    """
    sandbox = _Sandbox(launch)
    _fork_supervised_child(sandbox, channel)
    return sandbox.enter()


class _Sandbox:
    """Made before the fork. `enter` runs in the kernel, and the rest in the supervisor."""

    def __init__(self, launch: Launch) -> None:
        self._launch, self.folder = launch, Path(launch.folder)
        self._signals: landlock.SignalFilter | None = None
        self._user: user.TemporaryUser | None = None
        if launch.isolation == "none":
            return
        _require_libraries()
        self._rules = linux.system_call_rules(shares_machine=launch.isolation != "namespaces")
        self._visible = visible.VisibleFiles.of(launch)
        if launch.isolation == "namespaces":
            linux.unshare_processes()
        elif launch.isolation == "landlock":
            self._signals = landlock.signal_filter()
        else:
            self._user = user.TemporaryUser(self.folder, self._visible, alone=launch.alone)

    def enter(self) -> Path:
        launch, own_folder = self._launch, self.folder / "box"
        with contextlib.suppress(OSError):  # some containers forbid it
            Path("/proc/self/oom_score_adj").write_text("1000")
        _lower(resource.RLIMIT_CORE, 0)
        _lower(resource.RLIMIT_FSIZE, launch.disk_bytes + 2**20)  # so the watchdog sees the excess
        if launch.isolation != "none":
            own_folder = self._confine(own_folder)
        linux.prctl(linux.PR_SET_PDEATHSIG, signal.SIGKILL)
        return own_folder

    def supervise(self) -> None:
        if self._signals:
            self._signals.supervise()

    def clean_up(self) -> None:
        if self._user:
            self._user.release()

    def _confine(self, own_folder: Path) -> Path:
        os.nice(5)  # the watchdog must get its turn
        _, all_tasks = Path("/proc/loadavg").read_text().split()[3].split("/")  # running/all
        _lower(resource.RLIMIT_NPROC, int(all_tasks) + _SPARE_TASKS)
        self._visible.keep_libraries_importable()
        if self._launch.isolation == "namespaces":
            from py_landlock import LandlockError

            linux.enter_namespaces(self.folder, self._visible.readable, self._visible.devices)
            own_folder = linux.OWN_FOLDER
            writable = [own_folder, *linux.SCRATCH, Path("/proc"), *self._visible.devices]
            with contextlib.suppress(LandlockError):  # a second wall, where the system has one
                linux.restrict_files([Path("/")], writable)
        elif self._user:
            self._user.become()
        else:
            landlock.enter(own_folder, self._visible, self._launch.gpu)
        linux.drop_capabilities()
        if self._signals:
            self._signals.install()
        self._rules.load()
        return own_folder


def _require_libraries() -> None:
    for name in ("pyseccomp", "py_landlock"):
        if find_spec(name) is None:
            raise OSError(
                f'{name} is missing (run: pip install ".[instructor]" in a clone of ml-autograder)'
            )
    try:
        import pyseccomp  # noqa: F401
    except RuntimeError as error:
        raise OSError(f"{error} (install your system's libseccomp package)") from error


def _lower(limit: int, value: int) -> None:
    hard = resource.getrlimit(limit)[1]
    value = value if hard == resource.RLIM_INFINITY else min(value, hard)
    resource.setrlimit(limit, (value, value))


def _fork_supervised_child(sandbox: _Sandbox, channel: Channel) -> None:
    """Returns in the child. The parent waits for its end, for SIGTERM or for `channel` to close."""
    linux.prctl(linux.PR_SET_CHILD_SUBREAPER, 1)  # so that no orphan escapes
    record = (sandbox.folder / EXIT_CODE_FILE).open("w")
    wakeups, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake)  # a Python handler would miss a signal just before the poll
    for number in (signal.SIGTERM, signal.SIGCHLD):
        signal.signal(number, lambda *_: None)
    child = os.fork()
    if child == 0:
        signal.set_wakeup_fd(-1)
        for number in (signal.SIGTERM, signal.SIGCHLD):
            signal.signal(number, signal.SIG_DFL)
        record.close()
        os.close(wakeups)
        os.close(wake)
        os.setsid()
        return
    try:
        sandbox.supervise()
        if (status := _wait(child, channel, wakeups)) is not None:
            record.write(str(os.waitstatus_to_exitcode(status)))
            record.close()
    finally:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        try:
            _kill_descendants(child)
            sandbox.clean_up()
        finally:
            os._exit(0)


def _wait(child: int, channel: Channel, wakeups: int) -> int | None:
    events = select.poll()
    events.register(wakeups, select.POLLIN)
    events.register(channel.reader, select.POLLRDHUP)
    while all(fd == wakeups for fd, _ in events.poll()):
        if signal.SIGTERM in os.read(wakeups, 4096):
            break
        for ended, status in _ended_children():
            if ended == child:
                return status
    return None


def _ended_children() -> Iterator[tuple[int, int]]:
    """Reaps each, and gives its id and its status."""
    while True:
        pid, status = os.waitpid(-1, os.WNOHANG)
        if not pid:
            return
        yield pid, status


def _kill_descendants(child: int) -> None:
    with contextlib.suppress(ProcessLookupError, ChildProcessError):
        os.killpg(child, signal.SIGKILL)
        os.waitpid(child, 0)
    with contextlib.suppress(ChildProcessError):  # raised once no child is left
        while True:
            for _ in _ended_children():
                pass
            for process in psutil.Process().children(recursive=True):
                with contextlib.suppress(psutil.Error):
                    process.kill()
            os.wait()

"""One new process for each job: forked from a warm parent, or started cold where fork is unsafe.

The parent is started by exec and forks before it reads a job, so it never sees one. It is reached
only through an inherited socket, which has no address that a submission could connect to.
"""

import contextlib
import gc
import os
import signal
import socket
import subprocess
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Self

from msgspec import Struct

from autograder.runtime.protocol import Isolation

CAN_FORK = sys.platform == "linux"
_COLD = -1
KERNEL_MODULE = "autograder.runtime.guest"
DEVICE_VARIABLE = "AUTOGRADER_DEVICE"
SHARED_FOLDERS = ["/tmp", "/var/tmp", "/var/crash", "/dev/shm", "/dev/mqueue", "/run/lock"]
NVIDIA_DRIVER = Path("/dev/nvidiactl")

# A kernel gets no other variable, since any other may hold a secret.
_PASSED_ON = {
    *("PATH", "HOME", "USERPROFILE", "APPDATA", "SYSTEMROOT", "COMSPEC", "PATHEXT", "TMPDIR"),
    *("LD_LIBRARY_PATH", "PYTHONPATH", "PYTHONUSERBASE", "CUDA_VISIBLE_DEVICES"),
    *("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "KERAS_BACKEND"),
}
_THREAD_POOLS = ["OMP", "OPENBLAS", "MKL", "NUMEXPR", "NUMBA"]
_PINNED = {
    **{f"{pool}_NUM_THREADS": "1" for pool in _THREAD_POOLS},
    "VECLIB_MAXIMUM_THREADS": "1",
    "LOKY_MAX_CPU_COUNT": "1",  # what n_jobs=-1 means
    "JE_ARROW_MALLOC_CONF": "background_thread:false",
}
_FIXED = {
    "PYTHONHASHSEED": "0",
    "PYTHONUTF8": "1",
    "LANG": "C.UTF-8",
    "TZ": "UTC",
    "USER": "student",
    "PYTHONBREAKPOINT": "0",
    "PIP_NO_INDEX": "1",
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    "MPLBACKEND": "module://matplotlib_inline.backend_inline",
    "PYTORCH_NVML_BASED_CUDA_CHECK": "1",  # looks for a GPU without spoiling a later fork
}


@dataclass
class Channel:
    """A two-way byte stream to another process."""

    reader: IO[bytes]
    writer: IO[bytes]
    connection: socket.socket | None = None

    @classmethod
    def over(cls, connection: socket.socket) -> Self:
        return cls(connection.makefile("rb"), connection.makefile("wb"), connection)

    def close(self) -> None:
        for end in (self.writer, self.reader, self.connection):
            if end is not None:
                with contextlib.suppress(OSError):
                    end.close()


@dataclass
class Spawner:
    """Starts `python -m module argument`, which must call `SpawnedProcess.serve`."""

    module: str
    argument: str
    environment: Mapping[str, str] | None = None
    shared_fds: Sequence[int] = ()
    parent_fd: int | None = None  # the socket of a warm parent, once there is one
    _parent: "subprocess.Popen[bytes] | None" = None

    def warm_up(self) -> None:
        """Start the warm parent without waiting for it: jobs queue until it is ready."""
        if CAN_FORK:
            ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
            with theirs:
                self._parent = self._start(theirs.fileno(), subprocess.DEVNULL)
            self.parent_fd = ours.detach()

    def spawn(self) -> Channel:
        if not CAN_FORK:
            process = self._start(_COLD, subprocess.PIPE)
            assert process.stdout and process.stdin
            return Channel(process.stdout, process.stdin)
        ours, theirs = socket.socketpair()
        with theirs:
            if self.parent_fd is None:
                self._start(_COLD, theirs.fileno())
            else:
                with socket.socket(fileno=os.dup(self.parent_fd)) as parent:
                    socket.send_fds(parent, [b"."], [theirs.fileno()])
        return Channel.over(ours)

    def close(self) -> None:
        """End the warm parent and the jobs that it still runs."""
        if self._parent and self.parent_fd is not None:
            os.close(self.parent_fd)
            self._parent.terminate()
            self._parent.wait()
            self._parent = self.parent_fd = None

    def _start(self, parent_fd: int, stream: int) -> "subprocess.Popen[bytes]":
        inherited = list(self.shared_fds)
        if parent_fd != _COLD:
            inherited.append(parent_fd)
        return subprocess.Popen(
            _command(self.module, self.argument, parent_fd),
            stdin=stream,
            stdout=stream,
            env=self.environment,
            pass_fds=inherited,
            start_new_session=True,
        )


def _command(module: str, argument: str, parent_fd: int) -> list[str]:
    return [sys.executable, "-P", "-m", module, argument, str(parent_fd)]


class KernelSource(Struct, frozen=True, kw_only=True):
    """All that a process needs to start a kernel."""

    isolation: Isolation
    protected: tuple[str, ...] = ()
    libraries: tuple[str, ...] = ()  # top-level packages that the assignment imports
    alone: bool = False  # no other submission is graded on this machine
    device: str = "auto"
    gpu: str | None = None  # the only one that the kernel sees
    parent_fd: int | None = None  # None starts kernels cold

    def spawner(self, preload: Iterable[str] = ()) -> Spawner:
        passed = {name: value for name, value in os.environ.items() if name in _PASSED_ON}
        environment = passed | _PINNED | _FIXED
        programs = [str(Path(sys.executable).parent), passed.get("PATH", os.defpath)]
        environment["PATH"] = os.pathsep.join(programs)  # so that `!python` is the kernel's
        return Spawner(KERNEL_MODULE, " ".join(preload), environment, parent_fd=self.parent_fd)

    def device_variables(self) -> dict[str, str]:
        """Set in each kernel, since the warm parent starts before the device is settled."""
        variables = {DEVICE_VARIABLE: self.device}
        if self.device == "cpu":
            variables["CUDA_VISIBLE_DEVICES"] = ""
        elif self.gpu is not None:
            variables["CUDA_VISIBLE_DEVICES"] = self.gpu
        return variables


def owned_in_shared_folders(user: int) -> Iterator[Path]:
    """What a kernel with a user of its own has put where every user may write."""
    for folder in SHARED_FOLDERS:
        with contextlib.suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                with contextlib.suppress(FileNotFoundError):
                    if entry.stat(follow_symlinks=False).st_uid == user:
                        yield Path(entry.path)


def single_threaded_environment() -> dict[str, str]:
    """This process's environment, for a trusted parent that must be able to fork."""
    return {**os.environ, **_PINNED, "PYTHONHASHSEED": "0"}


class SpawnedProcess:
    """The other end of a `Spawner`. Make it before anything can print."""

    def __init__(self, module: str) -> None:
        self.module, self.argument, self.parent_fd = module, sys.argv[1], int(sys.argv[2])
        self.warm = self.parent_fd != _COLD
        self._streams = os.dup(0), os.dup(1)
        nowhere = os.open(os.devnull, os.O_RDWR)
        os.dup2(nowhere, 0)
        os.dup2(nowhere, 1)
        os.close(nowhere)

    def serve(self, do_job: Callable[[Channel], None]) -> None:
        if self.warm:
            self._fork_for_each_job(do_job)
        elif CAN_FORK:
            os.close(self._streams[1])
            do_job(Channel.over(socket.socket(fileno=self._streams[0])))
        else:
            do_job(Channel(os.fdopen(self._streams[0], "rb"), os.fdopen(self._streams[1], "wb")))
        os._exit(0)  # library teardown is slow and has nothing to save

    def _fork_for_each_job(self, do_job: Callable[[Channel], None]) -> None:
        gc.freeze()
        single_threaded = len(os.listdir("/proc/self/task")) == 1  # noqa: PTH208
        parent = socket.socket(fileno=self.parent_fd)
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        signal.signal(signal.SIGTERM, lambda *_: parent.shutdown(socket.SHUT_RD))
        while fds := socket.recv_fds(parent, 1, 1)[1]:
            with socket.socket(fileno=fds[0]) as connection:
                if not single_threaded:
                    command = _command(self.module, self.argument, _COLD)
                    subprocess.Popen(command, stdin=connection.fileno())
                elif os.fork() == 0:
                    parent.close()
                    _run_child(do_job, connection)
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        os.killpg(0, signal.SIGTERM)
        with contextlib.suppress(ChildProcessError):
            os.wait()  # with SIGCHLD ignored, this waits for every child


def _run_child(do_job: Callable[[Channel], None], connection: socket.socket) -> None:
    try:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that `finally` cleans up
        gc.enable()
        do_job(Channel.over(connection))
    except (KeyboardInterrupt, ConnectionError, EOFError):
        pass  # whoever asked for the job is gone
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(0)

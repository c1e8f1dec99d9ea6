"""One running kernel, as the trusted side holds it: its cells, its namespace and its end."""

import contextlib
import os
import secrets
import shutil
import signal
import socket
import tempfile
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import psutil

from autograder.records.limits import Limits
from autograder.runtime import wire
from autograder.runtime.host.client import CellRunner
from autograder.runtime.host.usage import remove_tree
from autograder.runtime.host.watchdog import Watchdog
from autograder.runtime.protocol import EXIT_CODE_FILE, Launch, Stopped
from autograder.runtime.spawning import CAN_FORK, NVIDIA_DRIVER, Channel, KernelSource

_CHANNELS = ["shell", "iopub", "stdin", "control", "hb"]
_START_SECONDS = 120
_LEAST_FREE_BYTES = 1 << 20
_GARBLED = "broke the connection to the grader"


class StartError(Exception):
    """The kernel never ran any of the student's code, so this is our failure."""


class Kernel:
    def __init__(self, source: KernelSource, files: Mapping[str, str], limits: Limits) -> None:
        """`files` maps a path in the working folder to the file to copy there."""
        self._cause: Exception | None = None
        self._stopping = threading.Lock()
        self._cleanup = contextlib.ExitStack()
        try:
            self._start(source, files, limits)
        except BaseException as error:
            self.close()
            if isinstance(error, Stopped):
                raise StartError(f"The kernel {error} while starting.") from error
            raise

    def run_cell(self, source: str, outputs: list[Any], allowed_seconds: float) -> None:
        with self.talking(allowed_seconds, is_cell=True):
            self._runner.run_cell(source, outputs)

    def examine(self, allowed_seconds: float) -> None:
        """Raises `Stopped` now for what the watchdog or the next request would find later."""
        echo = self.namespace(allowed_seconds).ask(["item", "ping", 0]).get("value")
        if cause := self._watchdog.excess() if isinstance(echo, str) and echo == "p" else _GARBLED:
            with self.talking(allowed_seconds):
                raise Stopped(cause)

    def namespace(self, allowed_seconds: float) -> "KernelNamespace":
        return KernelNamespace(self, self._line, allowed_seconds)

    def snapshot(self, allowed_seconds: float) -> "KernelNamespace | None":
        """The namespace of a fork of the kernel as it is now, or None where fork is unsafe."""
        connection = self._line.connection
        if (
            not connection
            or self.namespace(allowed_seconds).ask(["can_snapshot"]).get("value") is not True
        ):
            return None
        ours, theirs = socket.socketpair()
        line = Channel.over(ours)
        self._cleanup.callback(line.close)
        with theirs, self.talking(allowed_seconds):
            wire.send(self._line.writer, ["snapshot"])
            if self._line.reader.read(1) != b".":
                raise EOFError
            socket.send_fds(connection, [b"."], [theirs.fileno()])
            taken = wire.receive(self._line.reader) == {"value": None}
        return KernelNamespace(self, line, allowed_seconds) if taken else None

    @property
    def stopped(self) -> bool:
        return self._stopping.locked()

    @property
    def spent_seconds(self) -> float:
        return self._watchdog.spent_seconds

    def disk_is_full(self) -> bool:
        return shutil.disk_usage(self._folder).free < _LEAST_FREE_BYTES

    def close(self) -> None:
        self._cleanup.close()

    @contextlib.contextmanager
    def talking(self, allowed_seconds: float, *, is_cell: bool = False) -> Any:
        """Turns whatever goes wrong with the kernel into `Stopped`."""
        try:
            with self._watchdog.timing(allowed_seconds, is_cell=is_cell):
                yield
        except Exception as error:
            if isinstance(error, EOFError | ConnectionError):
                self._stop(None)
            else:
                self._stop(error if isinstance(error, Stopped) else Stopped(_GARBLED, "unknown"))
            self._wait_for_end()
            raise self._cause or self._how_it_ended()  # noqa: B904

    def _start(self, source: KernelSource, files: Mapping[str, str], limits: Limits) -> None:
        self._folder = Path(tempfile.mkdtemp(prefix="autograder-", dir=_folder_for_boxes()))
        self._cleanup.callback(remove_tree, self._folder)
        self._line = source.spawner().spawn()
        self._cleanup.callback(self._line.close)
        box = _fill_box(self._folder / "box", files)
        connection = _new_connection(box)
        launch = Launch(
            folder=str(self._folder),
            isolation=source.isolation,
            protected=list(source.protected),
            libraries=list(source.libraries),
            files=list(files),
            alone=source.alone,
            gpu=source.device != "cpu" and NVIDIA_DRIVER.exists(),
            device_variables=source.device_variables(),
            disk_bytes=int(limits.disk_mb * 2**20),
            connection=connection,
        )
        self._runner = CellRunner(connection)
        self._cleanup.callback(self._runner.close)
        if not (pid := self._line.reader.readline()):
            raise StartError("The process that starts kernels has ended.")
        self._process = psutil.Process(int(pid))
        self._cleanup.callback(self._wait_for_end)
        self._cleanup.callback(self._stop, None)
        self._watchdog = Watchdog(self._process, box, limits, self._stop)
        self._cleanup.callback(self._watchdog.close)
        with self.talking(_START_SECONDS):
            self._line.writer.write(msgspec.json.encode(launch) + b"\n")
            self._line.writer.flush()
            greeting = wire.receive(self._line.reader)
        if "error" in greeting:
            raise StartError(greeting["detail"])
        if source.isolation == "user":
            self._watchdog.user = box.stat().st_uid
        with self.talking(_START_SECONDS):
            self._runner.connect()

    def _stop(self, cause: Exception | None) -> None:
        """Also called from the watchdog's thread. A missing cause is worked out afterwards."""
        if not self._stopping.acquire(blocking=False):
            return
        self._cause = cause
        with contextlib.suppress(psutil.Error):
            if not CAN_FORK:  # on Linux the supervisor does this, and misses none
                for child in self._process.children(recursive=True):
                    child.kill()
            self._process.terminate()
        self._runner.abandon()

    def _wait_for_end(self) -> None:
        """The line closes when the last process has gone."""
        with contextlib.suppress(OSError, ValueError):  # we may have closed it
            while self._line.reader.read(1 << 16):
                pass
        with contextlib.suppress(psutil.Error):
            self._process.wait(0)  # reaps a cold kernel

    def _how_it_ended(self) -> Stopped:
        record = self._folder / EXIT_CODE_FILE
        recorded = record.read_text() if record.exists() else ""
        if (code := int(recorded or 0)) < 0:
            cause = f"crashed Python ({signal.strsignal(-code)})"
            # A machine that is short of memory kills whichever kernel is largest.
            return Stopped(cause, "killed" if code == -signal.SIGKILL else "step")
        return Stopped("made Python exit", "step" if recorded else "unknown")


@dataclass
class KernelNamespace:
    kernel: Kernel
    line: Channel
    allowed_seconds: float

    def ask(self, request: list[Any], **hooks: Callable[..., Any]) -> dict[str, Any]:
        message = wire.pack(request, hooks.pop("refer", wire.refuse))  # errors here are the check's
        with self.kernel.talking(self.allowed_seconds):
            self.line.writer.writelines(message)
            self.line.writer.flush()
            reply = wire.receive(self.line.reader, **hooks)
            if not isinstance(reply, dict) or not ("value" in reply or "error" in reply):
                raise wire.WireError("not a reply")
            return reply


def _folder_for_boxes() -> str:
    """The path of a socket holds only about 100 bytes."""
    usual = tempfile.gettempdir()
    return "/tmp" if CAN_FORK and len(os.fsencode(usual)) > 60 else usual


def _fill_box(box: Path, files: Mapping[str, str]) -> Path:
    for name in ("work", "home", "tmp"):
        (box / name).mkdir(parents=True)
    for name, origin in files.items():
        target = box / "work" / name
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(origin, target)
    return box


def _new_connection(box: Path) -> dict[str, Any]:
    if CAN_FORK:
        address, ports = {"transport": "ipc", "ip": str(box / "socket")}, [1, 2, 3, 4, 5]
    else:
        listeners = [socket.create_server(("127.0.0.1", 0)) for _ in _CHANNELS]
        address = {"transport": "tcp", "ip": "127.0.0.1"}
        ports = [listener.getsockname()[1] for listener in listeners]
        for listener in listeners:
            listener.close()
    named = {f"{channel}_port": port for channel, port in zip(_CHANNELS, ports, strict=True)}
    return {**address, **named, "key": secrets.token_hex(16)}

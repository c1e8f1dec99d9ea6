"""A stock IPython kernel, which answers the trusted side from its main thread between cells."""

import asyncio
import contextlib
import os
import shutil
import socket
import sys
import tempfile
import threading
import time
import warnings
from pathlib import Path
from typing import Any

import pandas as pd
import psutil

import autograder
from autograder.runtime import wire
from autograder.runtime.guest.adaptations import files, libraries, noted
from autograder.runtime.guest.adaptations import shell as shell_commands
from autograder.runtime.guest.adaptations.libraries import Seeds, pick_device
from autograder.runtime.guest.history import CellHistory
from autograder.runtime.guest.ipython import start_app, use_plain_streams
from autograder.runtime.guest.namespace import NamespaceServer
from autograder.runtime.protocol import Launch
from autograder.runtime.spawning import CAN_FORK, Channel

_FORK_UNSAFE_MODULES = ("tensorflow", "jax")


def run_kernel(line: Channel, box: Path, launch: Launch) -> None:
    """`box` holds the only folders that the notebook may write to."""
    if launch.isolation == "none":  # or each cold kernel would list the machine's fonts again
        os.environ["MPLCONFIGDIR"] = str(Path.home() / ".cache" / "autograder" / "matplotlib")
    _move_into(box)
    os.environ.update(launch.device_variables)
    app = start_app(box, launch.connection)
    shell: Any = app.shell
    pd.set_option("display.max_columns", 20)  # it was imported before there was a notebook
    history, seeds = CellHistory(), Seeds()
    _adapt(shell, box, launch, history)
    if CAN_FORK:
        os.register_at_fork(after_in_child=use_plain_streams)
    if "matplotlib.pyplot" in sys.modules:  # it was imported before there was a shell to tell
        from matplotlib_inline import backend_inline

        backend_inline.configure_inline_support(shell, "inline")
        sys.modules["matplotlib"].interactive(True)
    setattr(autograder, "check", lambda *_: None)  # noqa: B010  (the checks run outside)

    history.watch(shell)
    server = NamespaceServer(shell.user_ns, history)
    threading.Thread(
        target=_relay, args=(server, line, asyncio.get_event_loop()), name="server", daemon=True
    ).start()
    snapshots = _Snapshots(server, line, box / "work")

    def begin_question(seed: int | None) -> None:
        history.begin_question()
        if seed is not None:
            seeds.reset(seed)

    def begin_check(seed: int | None) -> None:
        server.release_handles()
        if seed is not None:
            seeds.reset(seed)

    server.operations |= {
        "begin_check": begin_check,
        "adaptations": lambda: list(noted),
        "begin_question": begin_question,
        "note_skipped": history.note_skipped,
        "can_snapshot": snapshots.is_safe,
        "snapshot": snapshots.take,
        "device": lambda: pick_device() if "torch" in sys.modules else "cpu",
    }
    wire.send(line.writer, {"value": "ready"})
    app.start()


def _adapt(shell: Any, box: Path, launch: Launch, history: CellHistory) -> None:
    paths = files.PathRedirector(box, launch.files)
    paths.install()
    files.refuse_network(paths)
    shell_commands.install(shell, paths)
    shell_commands.skip_failing_imports(shell, paths, history.skipped_imports)
    libraries.use_own_device(shell, paths)
    libraries.work_in_one_process()
    if launch.isolation in ("landlock", "user"):
        libraries.do_without_shared_memory()


def _move_into(box: Path) -> None:
    os.chdir(box / "work")
    home, scratch = str(box / "home"), str(box / "tmp")
    os.environ.update(HOME=home, USERPROFILE=home, TMPDIR=scratch, TEMP=scratch, TMP=scratch)
    os.environ["IPYTHONDIR"] = str(box / "home")
    tempfile.tempdir = None


def _relay(server: NamespaceServer, line: Channel, loop: asyncio.AbstractEventLoop) -> None:
    """Student code expects the main thread, so this thread only waits for the next request."""
    answered = threading.Semaphore(0)

    def answer() -> None:
        try:
            server.answer(line.reader, line.writer)
        except BaseException:
            os._exit(1)  # the line is out of step
        answered.release()

    while line.reader.peek(1):  # type: ignore[attr-defined]
        loop.call_soon_threadsafe(answer)
        answered.acquire()
    os._exit(0)


class _Snapshots:
    """Throwaway forks of the kernel, which keep its state as it was at the end of a question."""

    def __init__(self, server: NamespaceServer, line: Channel, folder: Path) -> None:
        self._server, self._line, self._folder = server, line, folder
        self._started = time.time()
        self._own_threads = _busy_threads()

    def is_safe(self) -> bool:
        torch = sys.modules.get("torch")
        return (
            self._line.connection is not None
            and _busy_threads() <= self._own_threads
            and not any(name in sys.modules for name in _FORK_UNSAFE_MODULES)
            and not (torch and torch.cuda.is_initialized())
            and Path.cwd().is_relative_to(self._folder)
        )

    def take(self) -> None:
        """Ask for a socket, and leave a fork behind that answers requests on it."""
        assert self._line.connection
        self._line.connection.sendall(b".")
        (fd,) = socket.recv_fds(self._line.connection, 1, 1)[1]
        with socket.socket(fileno=fd) as connection:
            scratch = self._copy_folder()
            with warnings.catch_warnings(action="ignore"):  # the kernel's own threads are idle
                if os.fork() == 0:
                    self._serve(Channel.over(connection), scratch)

    def _copy_folder(self) -> Path:
        """Later cells may overwrite the files that the notebook has written so far."""

        def copy(source: str, target: str) -> None:
            if Path(source).is_file() and Path(source).stat().st_mtime >= self._started:
                shutil.copy2(source, target)
            else:
                Path(target).symlink_to(source)

        scratch = Path(tempfile.mkdtemp(dir=self._folder.parent))
        with contextlib.suppress(OSError):
            shutil.copytree(
                self._folder, scratch, symlinks=True, copy_function=copy, dirs_exist_ok=True
            )
        return scratch / Path.cwd().relative_to(self._folder)

    def _serve(self, line: Channel, scratch: Path) -> None:
        try:
            os.chdir(scratch)
            while True:
                self._server.answer(line.reader, line.writer)
        finally:
            os._exit(0)


def _busy_threads() -> int:
    """Native threads, less tqdm's monitor, which only sleeps."""
    monitors = sum(type(thread).__name__ == "TMonitor" for thread in threading.enumerate())
    return psutil.Process().num_threads() - monitors

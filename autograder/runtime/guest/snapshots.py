"""A throwaway fork of the kernel, which keeps its state as it was at the end of a question."""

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

import psutil

from autograder.runtime.guest.namespace import Door
from autograder.runtime.spawning import Channel

_FORK_UNSAFE_MODULES = ("tensorflow", "jax")


class Snapshots:
    def __init__(self, door: Door, line: Channel, folder: Path) -> None:
        self._door, self._line, self._folder = door, line, folder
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
                self._door.answer(line.reader, line.writer)
        finally:
            os._exit(0)


def _busy_threads() -> int:
    """Native threads, less tqdm's monitor, which only sleeps."""
    monitors = sum(type(thread).__name__ == "TMonitor" for thread in threading.enumerate())
    return psutil.Process().num_threads() - monitors

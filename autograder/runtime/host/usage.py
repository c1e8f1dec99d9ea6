"""The processor time, memory and disk that a kernel and all that it started are using."""

import contextlib
import ctypes
import os
import shutil
import stat
import subprocess
import sys
import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import psutil


@dataclass
class ProcessUse:
    cpu_seconds: float = 0
    resident_bytes: int = 0
    processes: int = 0
    threads: int = 0  # a zombie counts as one


@dataclass
class DiskUse:
    size: int = 0
    files: int = 0
    hidden: bool = False  # a folder could not be looked into


@dataclass
class Footprint:
    memory_mb: float = 0  # the peak, with pages that forks share counted once
    cpu_seconds: float = 0  # since the processes began


class ProcessTree:
    """A process and its descendants. Make it before there are any."""

    def __init__(self, root: psutil.Process) -> None:
        self._root = root
        # psutil's `children` would read every process of the machine each time.
        self._unrelated = set(psutil.pids())

    def members(self) -> list[psutil.Process]:
        """Empty once the root has ended."""
        running = set(psutil.pids())
        self._unrelated &= running  # their numbers may be given out again
        children = defaultdict(list)
        for pid in running - self._unrelated:
            with contextlib.suppress(psutil.Error):
                process = psutil.Process(pid)
                children[process.ppid()].append(process)
        members = []
        with contextlib.suppress(psutil.NoSuchProcess):
            if self._root.status() != psutil.STATUS_ZOMBIE:
                members.append(self._root)
        for member in members:
            members += children.pop(member.pid, [])
        return members


def process_use(processes: Sequence[psutil.Process]) -> ProcessUse:
    use = ProcessUse()
    for process in processes:
        with contextlib.suppress(psutil.Error), process.oneshot():
            use.cpu_seconds += sum(process.cpu_times()[:4])
            use.resident_bytes += process.memory_info().rss
            use.threads += process.num_threads()
            if process.status() != psutil.STATUS_ZOMBIE:
                use.processes += 1
    return use


def any_thread_at_work(processes: Sequence[psutil.Process]) -> bool:
    """Whether one is running, awaits a turn on a busy machine or awaits the disk.

    Only Linux tells. On Windows and macOS, psutil calls a sleeping process running too.
    """
    if sys.platform != "linux":
        return False
    for process in processes:
        with contextlib.suppress(OSError):
            for thread in Path(f"/proc/{process.pid}/task").iterdir():
                after_name = (thread / "stat").read_bytes().rpartition(b") ")[2]
                if after_name.startswith((b"R", b"D")):
                    return True
    return False


def proportional_memory(processes: Sequence[psutil.Process]) -> int:
    """Slower than adding resident sizes, but counts once the pages that forks share."""
    total = 0
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            try:
                memory = process.memory_full_info()
                total += getattr(memory, "pss", memory.uss)
            except psutil.AccessDenied:
                total += process.memory_info().rss
    return total


@contextlib.contextmanager
def measuring(tick_seconds: float = 0.2) -> Iterator[Footprint]:
    """What this process's descendants use together, also those that end on the way."""
    footprint, ended = Footprint(), threading.Event()
    cpu_seconds: dict[int, float] = {}

    def sample() -> None:
        processes = psutil.Process().children(recursive=True)
        for process in processes:
            with contextlib.suppress(psutil.Error):
                times = process.cpu_times()
                cpu_seconds[process.pid] = times.user + times.system
        footprint.memory_mb = max(footprint.memory_mb, proportional_memory(processes) / 2**20)
        footprint.cpu_seconds = sum(cpu_seconds.values())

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


def disk_use(paths: Iterable[Path], most_files: int) -> DiskUse:
    use, pending = DiskUse(), list(map(str, paths))
    while pending and use.files + len(pending) <= most_files:
        try:
            status = os.lstat(path := pending.pop())
            use.size += status.st_size
            use.files += 1
            if stat.S_ISDIR(status.st_mode):
                with os.scandir(path) as entries:
                    pending += [entry.path for entry in entries]
        except (FileNotFoundError, NotADirectoryError):
            pass
        except OSError:
            use.hidden = sys.platform != "win32"  # where a file being deleted is also refused
    use.files += len(pending)
    return use


def remove_tree(path: Path) -> None:
    """Call it once the kernel's processes have ended."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    try:
        shutil.rmtree(path, ignore_errors=sys.platform == "win32")
    except (OSError, RecursionError):  # too deep for Python, or closed with chmod
        for command in (["chmod", "-R", "u+rwx"], ["rm", "-rf"]):
            subprocess.run([*command, str(path)], stderr=subprocess.DEVNULL, check=False)


def nameless_bytes(processes: Sequence[psutil.Process]) -> int:
    """Files that are open but in no folder: deleted ones, and those made in memory."""
    if sys.platform != "linux":
        return 0
    sizes = {}
    for process in processes:
        with contextlib.suppress(OSError), os.scandir(f"/proc/{process.pid}/fd") as entries:
            for entry in entries:
                with contextlib.suppress(OSError):
                    status = entry.stat()
                    if status.st_nlink == 0:
                        sizes[status.st_dev, status.st_ino] = status.st_size
    return sum(sizes.values())


@contextlib.contextmanager
def looking_as(user: int | None) -> Iterator[None]:
    """Root in a container may not look into another user's processes, but this thread then may."""
    if user is None:
        yield
        return
    libc = ctypes.CDLL(None)
    group_before, user_before = libc.setfsgid(user), libc.setfsuid(user)
    try:
        yield
    finally:
        libc.setfsuid(user_before)
        libc.setfsgid(group_before)

"""Every name that a kernel uses although its library does not promise to keep it.

Where one has gone, the kernel does without that one adaptation. Each has a test that then fails.
"""

import ctypes
import mmap
import pkgutil
from collections.abc import Callable
from typing import Any

import wrapt

_SEMAPHORE_BYTES = 64


def reply_without_pausing(kernel: Any) -> None:
    """ipykernel pauses so that a reply follows the outputs, and we read only the outputs."""
    kernel._execute_sleep = 0.0


def replace_ipythons_open(opener: Callable[..., Any]) -> None:
    """The `open` of a notebook calls the one that IPython found when it was imported."""
    _replace("IPython.core.interactiveshell", "io_open", lambda _: opener)


def wrap_pandas_folder_check(wrap: Callable[[Any], Any]) -> None:
    """pandas looks for a file's folder before it writes."""
    _replace("pandas.io.common", "check_parent_directory", wrap)


def replace_numpys_entropy(random_bits: Callable[[int], int]) -> None:
    """A generator that is given no seed would otherwise ask the operating system for one."""
    _replace("numpy.random.bit_generator", "randbits", lambda _: random_bits)


def do_without_shared_memory() -> None:
    """multiprocessing keeps its locks in /dev/shm, which only namespaces can make private."""

    def keep_in_temporary_folder(_: Any) -> None:
        _replace("multiprocessing.heap:Arena", "_dir_candidates", lambda _: [])

    _replace("_multiprocessing", "SemLock", _unnamed_lock)
    _replace("_multiprocessing", "sem_unlink", lambda _: lambda name: None)  # joblib calls it
    wrapt.register_post_import_hook(keep_in_temporary_folder, "multiprocessing.heap")


def _unnamed_lock(named_lock: Any) -> Any:
    libc = ctypes.CDLL(None)

    class UnnamedLock(named_lock):  # type: ignore[misc]
        def __new__(cls, kind: int, value: int, most: int, *_: Any, **__: Any) -> Any:
            memory = mmap.mmap(-1, _SEMAPHORE_BYTES)  # shared with forks
            address = ctypes.addressof(ctypes.c_char.from_buffer(memory))
            libc.sem_init(ctypes.c_void_p(address), 1, value)
            lock: Any = cls._rebuild(address, kind, most, None)
            lock.memory = memory
            return lock

    return UnnamedLock if hasattr(named_lock, "_rebuild") else named_lock


def _replace(owner_name: str, name: str, make_replacement: Callable[[Any], Any]) -> None:
    try:
        owner = pkgutil.resolve_name(owner_name)
        original = getattr(owner, name)
    except (ImportError, AttributeError):
        return
    setattr(owner, name, make_replacement(original))

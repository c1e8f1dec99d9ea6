"""Parallel work runs in one process, so that a grade does not depend on the machine."""

import copy
import ctypes
import mmap
from typing import Any

import wrapt

from autograder.runtime.guest.adaptations.notes import note

_SEMAPHORE_BYTES = 64


def install() -> None:
    wrapt.register_post_import_hook(_adapt_data_loader, "torch.utils.data")
    wrapt.register_post_import_hook(_adapt_joblib, "joblib")
    wrapt.register_post_import_hook(_adapt_tqdm, "tqdm.notebook")


def do_without_shared_memory() -> None:
    """multiprocessing keeps its locks in /dev/shm, which only namespaces can make private."""
    import _multiprocessing  # type: ignore[import-not-found]
    import multiprocessing

    libc = ctypes.CDLL(None)

    class Unnamed(_multiprocessing.SemLock):  # type: ignore[misc]
        def __new__(cls, kind: int, value: int, most: int, *_: Any, **__: Any) -> Any:
            memory = mmap.mmap(-1, _SEMAPHORE_BYTES)  # shared with forks
            address = ctypes.addressof(ctypes.c_char.from_buffer(memory))
            libc.sem_init(ctypes.c_void_p(address), 1, value)
            lock: Any = cls._rebuild(address, kind, most, None)
            lock.memory = memory
            return lock

    setattr(_multiprocessing, "SemLock", Unnamed)  # noqa: B010
    setattr(_multiprocessing, "sem_unlink", lambda name: None)  # noqa: B010  (joblib calls it)
    multiprocessing.set_start_method("fork", force=True)
    wrapt.register_post_import_hook(
        lambda heap: setattr(heap.Arena, "_dir_candidates", []), "multiprocessing.heap"
    )


def _adapt_data_loader(data: Any) -> None:
    iterate = data.DataLoader.__iter__

    def iterate_alone(loader: Any) -> Any:
        if loader.num_workers:
            note("workers")
            loader = copy.copy(loader)  # a check may still look at the original
            vars(loader).update(num_workers=0, timeout=0, persistent_workers=False)
        return iterate(loader)

    data.DataLoader.__iter__ = iterate_alone


def _adapt_joblib(joblib: Any) -> None:
    configure = joblib.Parallel._initialize_backend

    def configure_alone(parallel: Any) -> Any:
        if parallel.n_jobs not in (None, 1):
            note("jobs")
        parallel.n_jobs = 1
        return configure(parallel)

    joblib.Parallel._initialize_backend = configure_alone


def _adapt_tqdm(notebook: Any) -> None:
    class TextBar(notebook.std_tqdm):  # type: ignore[misc]
        def __init__(self, *arguments: Any, display: bool = True, **named: Any) -> None:
            note("progress")
            super().__init__(*arguments, **named)

    notebook.tqdm = notebook.tqdm_notebook = TextBar

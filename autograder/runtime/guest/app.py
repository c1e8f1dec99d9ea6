"""A stock IPython kernel, with the door served from its main thread between cells."""

import asyncio
import os
import sys
import tempfile
import threading
from pathlib import Path
from typing import Any

import pandas as pd

import autograder
from autograder.runtime import wire
from autograder.runtime.guest.adaptations import files, imports, libraries, notes
from autograder.runtime.guest.adaptations import shell as shell_commands
from autograder.runtime.guest.adaptations.libraries import Seeds, pick_device
from autograder.runtime.guest.ipython import start_app, use_plain_streams
from autograder.runtime.guest.namespace import Door
from autograder.runtime.guest.progress import Progress
from autograder.runtime.guest.snapshots import Snapshots
from autograder.runtime.protocol import Launch
from autograder.runtime.spawning import CAN_FORK, Channel


def run_kernel(line: Channel, box: Path, launch: Launch) -> None:
    """`box` holds the only folders that the notebook may write to."""
    if launch.isolation == "none":  # or each cold kernel would list the machine's fonts again
        os.environ["MPLCONFIGDIR"] = str(Path.home() / ".cache" / "autograder" / "matplotlib")
    _move_into(box)
    os.environ.update(launch.device_variables)
    app = start_app(box, launch.connection)
    shell: Any = app.shell
    pd.set_option("display.max_columns", 20)  # it was imported before there was a notebook
    _adapt(shell, box, launch)
    if CAN_FORK:
        os.register_at_fork(after_in_child=use_plain_streams)
    if "matplotlib.pyplot" in sys.modules:  # it was imported before there was a shell to tell
        from matplotlib_inline import backend_inline

        backend_inline.configure_inline_support(shell, "inline")
        sys.modules["matplotlib"].interactive(True)
    setattr(autograder, "check", lambda *_: None)  # noqa: B010  (the checks run outside)

    progress, seeds = Progress(), Seeds()
    progress.watch(shell)
    door = Door(shell.user_ns, progress)
    threading.Thread(
        target=_relay, args=(door, line, asyncio.get_event_loop()), name="door", daemon=True
    ).start()
    snapshots = Snapshots(door, line, box / "work")

    def begin_question(seed: int | None) -> None:
        progress.begin_question()
        if seed is not None:
            seeds.reset(seed)

    def begin_check(seed: int | None) -> None:
        door.release_handles()
        if seed is not None:
            seeds.reset(seed)

    door.operations |= {
        "begin_check": begin_check,
        "adaptations": notes.used,
        "begin_question": begin_question,
        "note_skipped": progress.note_skipped,
        "can_snapshot": snapshots.is_safe,
        "snapshot": snapshots.take,
        "device": lambda: pick_device() if "torch" in sys.modules else "cpu",
    }
    wire.send(line.writer, {"value": "ready"})
    app.start()


def _adapt(shell: Any, box: Path, launch: Launch) -> None:
    paths = files.PathRedirector(box, launch.files)
    paths.install()
    files.refuse_network(paths)
    shell_commands.install(shell, paths)
    imports.install(shell, paths)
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


def _relay(door: Door, line: Channel, loop: asyncio.AbstractEventLoop) -> None:
    """Student code expects the main thread, so this thread only waits for the next request."""
    answered = threading.Semaphore(0)

    def answer() -> None:
        try:
            door.answer(line.reader, line.writer)
        except BaseException:
            os._exit(1)  # the line is out of step
        answered.release()

    while line.reader.peek(1):  # type: ignore[attr-defined]
        loop.call_soon_threadsafe(answer)
        answered.acquire()
    os._exit(0)

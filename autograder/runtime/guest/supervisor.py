"""The process that stays outside a kernel's sandbox, and ends all that the kernel started."""

import contextlib
import os
import select
import signal
from pathlib import Path

import psutil

from autograder.runtime.guest.sandbox import Sandbox, linux
from autograder.runtime.protocol import EXIT_CODE_FILE
from autograder.runtime.spawning import Channel


def fork_kept_child(line: Channel, folder: Path, sandbox: Sandbox) -> None:
    """Returns in the child. The parent waits for its end, for SIGTERM or for `line` to close."""
    linux.prctl(linux.PR_SET_CHILD_SUBREAPER, 1)  # so that no orphan escapes
    record = (folder / EXIT_CODE_FILE).open("w")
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
        if (status := _wait(child, line, wakeups)) is not None:
            record.write(str(os.waitstatus_to_exitcode(status)))
            record.close()
    finally:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        try:
            _kill_descendants(child)
            sandbox.clean_up()
        finally:
            os._exit(0)


def _wait(child: int, line: Channel, wakeups: int) -> int | None:
    events = select.poll()
    events.register(wakeups, select.POLLIN)
    events.register(line.reader, select.POLLRDHUP)
    while all(fd == wakeups for fd, _ in events.poll()):
        if signal.SIGTERM in os.read(wakeups, 4096):
            break
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            if ended[0] == child:
                return ended[1]
    return None


def _kill_descendants(child: int) -> None:
    with contextlib.suppress(ProcessLookupError, ChildProcessError):
        os.killpg(child, signal.SIGKILL)
        os.waitpid(child, 0)
    with contextlib.suppress(ChildProcessError):  # raised once no child is left
        while True:
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
            for process in psutil.Process().children(recursive=True):
                with contextlib.suppress(psutil.Error):
                    process.kill()
            os.wait()

"""Carries saved changes into grades.csv, the feedback pages and the report.

That takes seconds for a large class, so a process of its own does it while marking goes on.
"""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from autograder.classroom import outputs
from autograder.errors import AutograderError
from autograder.gradebook.live import LiveGrades
from autograder.gradebook.store import Gradebook
from autograder.records.grades import Grade

PAUSE_SECONDS = 2  # the report is the slowest file, so it waits for a pause in the marking
STOPPED = "The process that writes the files has stopped. Start `autograder review` again."


class Publisher:
    def __init__(self, folder: Path) -> None:
        self.problem = ""  # why the files are behind the gradebook
        self._process = subprocess.Popen(
            # -P: the working folder may hold students' Python files.
            [sys.executable, "-P", "-m", __name__, str(folder)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            # Closing the terminal does not cut it short. A new session would do that too, but
            # Linux shares the CPU equally between sessions, however nice their processes are.
            process_group=0,
        )
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    def publish(self) -> None:
        """Returns at once. Requests that pile up are answered by one pass."""
        assert self._process.stdin
        with suppress(OSError):  # the listener reports that it stopped
            self._process.stdin.write(b".")

    def close(self) -> str:
        """Wait for a last pass, and return what kept it from writing, if anything did."""
        assert self._process.stdin
        self._process.stdin.close()
        self._listener.join()
        return self.problem

    def _listen(self) -> None:
        assert self._process.stdout
        with self._process.stdout as outcomes:
            for line in outcomes:
                self.problem = line.decode().strip()
        if self._process.wait():
            self.problem = STOPPED


class _Files:
    """After one mark, only that student is read again."""

    def __init__(self, book: Gradebook) -> None:
        self._book, self._live = book, LiveGrades(book)
        self._on_pages: dict[str, Grade] = {}

    def grades(self) -> None:
        outputs.refresh_grades(self._book, self._live.all)

    def pages(self) -> None:
        grades = self._live.current()
        changed = (grade for id, grade in grades.items() if grade is not self._on_pages.get(id))
        outputs.refresh_pages(self._book, changed)
        self._on_pages = grades

    def report(self) -> None:
        outputs.refresh_report(self._book, self._live.all)


def _serve(folder: Path) -> None:
    """Ends when its input does, so it finishes its work even if the app is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Windows sends Ctrl+C here too
    if sys.platform != "win32":
        os.nice(10)  # the marker's next answer comes first
    asked, closed = threading.Event(), threading.Event()

    def listen() -> None:
        while os.read(sys.stdin.fileno(), 65536):
            asked.set()
        closed.set()
        asked.set()

    threading.Thread(target=listen, daemon=True).start()
    with Gradebook(folder) as book:
        files, is_last = _Files(book), False
        while not is_last:
            asked.wait()
            asked.clear()
            is_last = closed.is_set()
            problems = _attempt(files.grades, files.pages)
            if is_last or not asked.wait(PAUSE_SECONDS):
                problems += _attempt(files.report)
            with suppress(OSError):
                line = " ".join(" ".join(problems[:1]).split())
                os.write(sys.stdout.fileno(), f"{line}\n".encode(errors="replace"))


def _attempt(*steps: Callable[[], None]) -> list[str]:
    """One file that cannot be written (open in Excel, say) does not hold up the others."""
    problems = []
    for step in steps:
        try:
            step()
        except (AutograderError, OSError) as error:
            problems.append(str(error))
    return problems


if __name__ == "__main__":
    _serve(Path(sys.argv[1]))

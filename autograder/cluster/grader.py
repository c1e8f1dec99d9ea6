"""Hands submissions to a Dask scheduler, in place of this machine's cores."""

import contextlib
import itertools
import warnings
from collections.abc import Iterable, Iterator
from concurrent.futures import CancelledError
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self

import msgspec
from distributed import Client, KilledWorker, as_completed

from autograder.assignment.expected import read_expected
from autograder.assignment.manifest import FORMAT, PackedAssignment
from autograder.assignment.model import Assignment
from autograder.cluster import tasks
from autograder.errors import AutograderError
from autograder.files import read_files
from autograder.records.outline import Outline
from autograder.records.results import SubmissionResult
from autograder.records.submission import Submission

_QUEUED_PER_THREAD = 3


class ClusterGrader:
    """A context manager with the `outline` and `grade` of a `Grader`."""

    def __init__(
        self, assignment: Assignment, address: str, *, sandbox: bool, device: str, jobs_per_gpu: int
    ) -> None:
        self._address = address
        self._setup = tasks.WorkerSetup(
            packed=msgspec.json.encode(
                PackedAssignment(FORMAT, assignment, read_expected(assignment))
            ),
            files=read_files(assignment.located()),
            sandbox=sandbox,
            device=device,
            jobs_per_gpu=jobs_per_gpu,
            version=version("ml-autograder"),
        )

    def __enter__(self) -> Self:
        with contextlib.ExitStack() as cleanup:
            try:
                self._client = cleanup.enter_context(Client(self._address, set_as_default=False))
            except (OSError, ValueError, TypeError, RuntimeError) as error:
                raise AutograderError(
                    f"The scheduler at {self._address} cannot be reached ({error}). "
                    "Check its address and, for tls://, your certificates."
                ) from error
            with self._explained():
                self._kept = self._submit(tasks.keep, self._setup)
                described = self._submit(tasks.describe, self._kept).result()
            self.outline = msgspec.json.decode(described, type=Outline)
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def grade(self, submissions: Iterable[Submission]) -> Iterator[SubmissionResult]:
        waiting = iter(submissions)
        students: dict[str, str] = {}  # by the key of their task
        running = as_completed(loop=self._client.loop)

        def top_up() -> None:
            """Workers come and go, so the queue's length follows them."""
            room = _QUEUED_PER_THREAD * max(1, sum(self._client.nthreads().values()))
            for submission in itertools.islice(waiting, max(0, room - len(students))):
                name = Path(submission.notebook).name
                files = read_files(submission.helpers | {name: submission.notebook})
                future = self._submit(tasks.grade, self._kept, submission.student_id, name, files)
                students[future.key] = submission.student_id
                running.add(future)

        with self._explained():
            top_up()
            for future in running:
                result = _result(future, students.pop(future.key))
                top_up()
                yield result

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (CancelledError, OSError) as error:
            raise AutograderError(
                f"Grading on {self._address} broke off: {error}\n"
                "Everything saved so far is kept. Run the same command to go on from there."
            ) from error

    def _submit(self, task: Any, *arguments: Any) -> Any:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")  # scattered data can be lost
            return self._client.submit(task, *arguments, pure=False)


def _result(future: Any, student_id: str) -> SubmissionResult:
    try:
        return msgspec.json.decode(future.result(), type=SubmissionResult)
    except (KilledWorker, OSError) as error:
        problem = f"The cluster failed on this submission: {error}"
        return SubmissionResult(student_id=student_id, status="grader_error", problem=problem)

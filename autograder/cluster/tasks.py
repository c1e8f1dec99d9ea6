"""What runs on a Dask worker. Results go back as JSON, so no student's object is ever pickled."""

import contextlib
import tempfile
import threading
import weakref
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import msgspec
from distributed import get_worker

from autograder.assignment.manifest import PackedAssignment
from autograder.errors import AutograderError
from autograder.files import fill_scratch
from autograder.grading.grader import Grader
from autograder.records.submission import Submission


@dataclass(eq=False)
class WorkerSetup:
    """All that a worker needs. Its warm grader lasts as long as Dask keeps this object."""

    packed: bytes  # a PackedAssignment
    files: dict[str, bytes]
    sandbox: bool
    device: str
    jobs_per_gpu: int
    version: str


_graders: "weakref.WeakKeyDictionary[WorkerSetup, tuple[Grader, Path]]" = (
    weakref.WeakKeyDictionary()
)
_starting = threading.Lock()


def keep(setup: WorkerSetup) -> WorkerSetup:
    """As a task's result, a setup is sent again if the workers that had it are lost."""
    return setup


def describe(setup: WorkerSetup) -> bytes:
    grader, _ = _started(setup)
    return msgspec.json.encode(grader.outline)


def grade(setup: WorkerSetup, student_id: str, name: str, files: dict[str, bytes]) -> bytes:
    """`files` holds the notebook, under `name`, and its helper files."""
    grader, private = _started(setup)
    with tempfile.TemporaryDirectory(dir=private) as folder:
        paths = fill_scratch(Path(folder), files)
        submission = Submission(student_id=student_id, notebook=paths.pop(name), helpers=paths)
        (result,) = grader.grade([submission])
    return msgspec.json.encode(result)


def _started(setup: WorkerSetup) -> tuple[Grader, Path]:
    with _starting:
        if setup not in _graders:
            with contextlib.ExitStack() as cleanup:
                private = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
                _graders[setup] = cleanup.enter_context(_grader(setup, private)), private
                weakref.finalize(setup, cleanup.pop_all().close)
        return _graders[setup]


def _grader(setup: WorkerSetup, private: Path) -> Grader:
    if (installed := version("ml-autograder")) != setup.version:
        raise AutograderError(
            f"A worker has ml-autograder {installed} and you have {setup.version}. "
            "Install the same version everywhere."
        )
    root = private / "assignment"
    root.mkdir()
    fill_scratch(root, setup.files)
    packed = PackedAssignment.unpack(setup.packed, root)
    return Grader(
        packed.assignment,
        jobs=get_worker().state.nthreads,
        sandbox=setup.sandbox,
        device=setup.device,
        jobs_per_gpu=setup.jobs_per_gpu,
        protect=[private],
        expected=packed.expected,
    )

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
from msgspec.structs import replace

from autograder.assignment.expected import ExpectedValues
from autograder.assignment.model import Assignment
from autograder.errors import AutograderError
from autograder.grading.grader import Grader
from autograder.records.submission import Submission


@dataclass(eq=False)
class Course:
    """All that a worker needs. Its warm grader lasts as long as Dask keeps this object."""

    assignment: bytes
    expected: bytes
    files: dict[str, bytes]
    sandbox: bool
    device: str
    jobs_per_gpu: int
    version: str


_graders: "weakref.WeakKeyDictionary[Course, tuple[Grader, Path]]" = weakref.WeakKeyDictionary()
_starting = threading.Lock()


def hold(course: Course) -> Course:
    """As a task's result, a course is sent again if the workers that had it are lost."""
    return course


def describe(course: Course) -> bytes:
    grader, _ = _started(course)
    return msgspec.json.encode(grader.outline)


def grade(course: Course, student_id: str, name: str, files: dict[str, bytes]) -> bytes:
    """`files` holds the notebook, under `name`, and its helper files."""
    grader, private = _started(course)
    with tempfile.TemporaryDirectory(dir=private) as folder:
        paths = _unpack(files, Path(folder))
        submission = Submission(student_id=student_id, notebook=paths.pop(name), helpers=paths)
        (result,) = grader.grade([submission])
    return msgspec.json.encode(result)


def _started(course: Course) -> tuple[Grader, Path]:
    with _starting:
        if course not in _graders:
            with contextlib.ExitStack() as cleanup:
                private = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
                _graders[course] = cleanup.enter_context(_grader(course, private)), private
                weakref.finalize(course, cleanup.pop_all().close)
        return _graders[course]


def _grader(course: Course, private: Path) -> Grader:
    if (installed := version("ml-autograder")) != course.version:
        raise AutograderError(
            f"A worker has ml-autograder {installed} and you have {course.version}. "
            "Install the same version everywhere."
        )
    root = private / "assignment"
    _unpack(course.files, root)
    assignment = msgspec.json.decode(course.assignment, type=Assignment)
    return Grader(
        replace(assignment, folder=str(root)),
        jobs=get_worker().state.nthreads,
        sandbox=course.sandbox,
        device=course.device,
        jobs_per_gpu=course.jobs_per_gpu,
        protect=[private],
        expected=msgspec.json.decode(course.expected, type=ExpectedValues | None),
    )


def _unpack(files: dict[str, bytes], folder: Path) -> dict[str, str]:
    folder.mkdir(exist_ok=True)
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return {name: str(folder / name) for name in files}

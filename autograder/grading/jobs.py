"""What the coordinator and a worker say to each other."""

from msgspec import Struct

from autograder.assignment.expected import ExpectedValues
from autograder.assignment.model import Assignment
from autograder.records.results import SubmissionResult
from autograder.records.submission import Submission
from autograder.runtime.spawning import KernelSource


class Job(Struct, kw_only=True):
    submission: Submission
    seed: int | None = None  # in place of the assignment's
    only: tuple[str, ...] | None = None  # grade just these questions, and stop after them
    follow_through: bool = True  # where the assignment gives it
    stand_in_for: str | None = None  # a question whose solution runs once it has been checked


class Prepare(Struct, tag=True):
    """Collect the checks, settle the device and, if asked, find a sandbox."""

    kernels: KernelSource
    sandbox: bool


class GradeRequest(Struct, tag=True):
    job: Job
    kernels: KernelSource
    expected: ExpectedValues


class Prepared(Struct, tag=True):
    assignment: Assignment  # now with points
    kernels: KernelSource  # now with its isolation and device
    gpus: list[str]


class GradeReply(Struct, tag=True):
    result: SubmissionResult
    recorded: ExpectedValues | None = None


class BrokenAssignment(Struct, tag=True):
    message: str

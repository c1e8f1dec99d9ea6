"""Entry point of the trusted workers: collect the checks once, then one process for each job."""

import contextlib
import gc
import json
import sys
import time
import traceback
from pathlib import Path

import msgspec
from msgspec.structs import replace

from autograder.assignment.expected import ExpectedValues
from autograder.assignment.model import Assignment
from autograder.checks.pytest_suite import read_table
from autograder.checks.suite import Suite
from autograder.errors import AutograderError
from autograder.grading.jobs import BrokenAssignment, GradeReply, GradeRequest, Prepare, Prepared
from autograder.grading.loop import open_suite
from autograder.grading.solution import SolutionFacts
from autograder.grading.submission import grade_submission
from autograder.records.results import SubmissionResult
from autograder.runtime.host.client import compile_output_schema
from autograder.runtime.host.machine import settle_device, strongest_isolation
from autograder.runtime.spawning import Channel, SpawnedProcess

_REQUEST = msgspec.json.Decoder(Prepare | GradeRequest)
_SPARE_SECONDS = 10
_LARGEST_PRELOADED_TABLE = 20 << 20


def main() -> None:
    entry = SpawnedProcess("autograder.grading.worker")
    assignment = msgspec.json.decode(Path(entry.argument).read_bytes(), type=Assignment)
    try:
        suite = open_suite(assignment)
    except AutograderError as error:
        refusal = BrokenAssignment(str(error))
        entry.serve(lambda line: _reply(line, line.reader.readline() and refusal))
    else:
        if entry.warm:
            _warm_up(assignment)
        entry.serve(lambda line: _reply(line, _answer(suite, line)))


def _warm_up(assignment: Assignment) -> None:
    compile_output_schema()
    for name, path in (assignment.files("data") | assignment.files("holdout")).items():
        if name.endswith(".csv") and Path(path).stat().st_size < _LARGEST_PRELOADED_TABLE:
            with contextlib.suppress(ValueError):  # a check that reads it will say what is wrong
                read_table(Path(path))
    gc.collect()


def _answer(suite: Suite, line: Channel) -> Prepared | GradeReply | BrokenAssignment:
    if not (text := line.reader.readline()):
        raise EOFError
    request = _REQUEST.decode(text)
    if isinstance(request, Prepare):
        try:
            isolation = strongest_isolation(request.kernels) if request.sandbox else "none"
            kernels = replace(request.kernels, isolation=isolation)
            device, gpus = settle_device(kernels)
        except AutograderError as error:
            return BrokenAssignment(str(error))
        return Prepared(suite.assignment, replace(kernels, device=device), gpus)
    _limit_own_computing(suite.assignment, request.expected)
    try:
        result = grade_submission(suite, request.job, request.kernels, request.expected)
    except Exception as error:
        problem = traceback.format_exc(limit=-4)
        if isinstance(error, OSError):
            problem = f"The grader's machine failed: {error}. Check that TMPDIR's disk has room."
        student_id = request.job.submission.student_id
        result = SubmissionResult(student_id=student_id, status="grader_error", problem=problem)
    return GradeReply(result, request.expected if request.expected.recording else None)


def _limit_own_computing(assignment: Assignment, expected: ExpectedValues) -> None:
    """The loop cannot interrupt a check that is stuck inside a library, but the system can."""
    if sys.platform != "win32":
        import resource

        limits = SolutionFacts.of(assignment, expected).with_room(assignment).settings.limits
        seconds = time.process_time() + 3 * limits.submission_seconds + _SPARE_SECONDS
        with contextlib.suppress(ValueError, OverflowError):  # a lower limit stands already
            _, hard = resource.getrlimit(resource.RLIMIT_CPU)
            resource.setrlimit(resource.RLIMIT_CPU, (int(seconds), hard))


def _reply(line: Channel, reply: object) -> None:
    try:
        message = msgspec.json.encode(reply)
    except UnicodeEncodeError:  # a notebook can print half of a surrogate pair
        text = json.dumps(msgspec.to_builtins(reply), ensure_ascii=False)
        message = text.encode(errors="replace")
    line.writer.write(message + b"\n")
    line.writer.flush()


if __name__ == "__main__":
    main()

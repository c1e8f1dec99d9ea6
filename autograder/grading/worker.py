"""Entry point of the trusted workers: collect the checks once, then one process for each job."""

import contextlib
import gc
import json
import traceback
from pathlib import Path

import msgspec
from msgspec.structs import replace

from autograder.assignment.model import Assignment
from autograder.checks.plugin import Scoring, read_table
from autograder.checks.session import with_checks
from autograder.errors import AutograderError
from autograder.grading.environment import imported_packages
from autograder.grading.jobs import Grade, Graded, Prepare, Prepared, Refused
from autograder.grading.points import with_points
from autograder.grading.submission import grade_submission
from autograder.records.results import SubmissionResult
from autograder.runtime.host.client import compile_output_schema
from autograder.runtime.host.machine import settle_device, strongest_isolation
from autograder.runtime.spawning import Channel, SpawnedProcess

_REQUEST = msgspec.json.Decoder(Prepare | Grade)
_LARGEST_PRELOADED_TABLE = 20 << 20


def main() -> None:
    entry = SpawnedProcess("autograder.grading.worker")
    scoring = Scoring(msgspec.json.decode(Path(entry.argument).read_bytes(), type=Assignment))

    def serve() -> None:
        scoring.assignment = with_points(scoring.assignment, scoring.checks.values())
        if entry.warm:
            _warm_up(scoring.assignment)
        entry.serve(lambda line: _reply(line, _answer(scoring, line)))

    try:
        with_checks(scoring, serve)
    except AutograderError as error:
        refusal = Refused(str(error))
        entry.serve(lambda line: _reply(line, line.reader.readline() and refusal))


def _warm_up(assignment: Assignment) -> None:
    compile_output_schema()
    for name, path in (assignment.files("data") | assignment.files("holdout")).items():
        if name.endswith(".csv") and Path(path).stat().st_size < _LARGEST_PRELOADED_TABLE:
            with contextlib.suppress(ValueError):  # a check that reads it will say what is wrong
                read_table(Path(path))
    gc.collect()


def _answer(scoring: Scoring, line: Channel) -> Prepared | Graded | Refused:
    if not (text := line.reader.readline()):
        raise EOFError
    request = _REQUEST.decode(text)
    if isinstance(request, Prepare):
        try:
            isolation = strongest_isolation(request.kernels) if request.sandbox else "none"
            libraries = imported_packages(scoring.assignment)
            kernels = replace(request.kernels, isolation=isolation, libraries=libraries)
            device, gpus = settle_device(kernels)
        except AutograderError as error:
            return Refused(str(error))
        return Prepared(scoring.assignment, replace(kernels, device=device), gpus)
    try:
        result = grade_submission(scoring, request.job, request.kernels, request.expected)
    except Exception:
        student_id, problem = request.job.submission.student_id, traceback.format_exc(limit=-4)
        result = SubmissionResult(student_id=student_id, status="grader_error", problem=problem)
    return Graded(result, request.expected if request.expected.recording else None)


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

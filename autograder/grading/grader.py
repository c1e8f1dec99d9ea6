"""The coordinator: keeps the warm parents, and hands each submission to a worker of its own."""

import contextlib
import itertools
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from pathlib import Path
from typing import Self

import msgspec
from msgspec.structs import replace

from autograder.assignment.expected import ExpectedValues, read_expected, start_recording
from autograder.assignment.model import Assignment
from autograder.assignment.notebooks import Draft, solution_draft, to_notebook
from autograder.errors import AssignmentError, AutograderError
from autograder.grading.capacity import JOBS_PER_GPU, GpuSlots, default_jobs
from autograder.grading.environment import warm_kernels
from autograder.grading.jobs import (
    BrokenAssignment,
    GradeReply,
    GradeRequest,
    Job,
    Prepare,
    Prepared,
)
from autograder.grading.solution import failing_checks, record_facts, require_full_marks
from autograder.records.outline import Outline
from autograder.records.results import SubmissionResult
from autograder.records.submission import Submission
from autograder.runtime.spawning import KernelSource, Spawner, single_threaded_environment

_REPLY = msgspec.json.Decoder(Prepared | GradeReply | BrokenAssignment)


class Grader:
    """A context manager. `protect` lists folders, beside the assignment's, to keep unreadable."""

    kernels: KernelSource

    def __init__(
        self,
        assignment: Assignment,
        *,
        jobs: int | None = None,
        sandbox: bool = True,
        device: str = "auto",
        jobs_per_gpu: int = JOBS_PER_GPU,
        protect: Sequence[Path] = (),
        warm: bool = True,
        expected: ExpectedValues | None = None,
    ) -> None:
        self.assignment, self._expected = assignment, expected
        self._jobs, self._sandbox, self._warm = jobs or default_jobs(), sandbox, warm
        self._protect, self._device, self._jobs_per_gpu = protect, device, jobs_per_gpu
        self._drafts = itertools.count()

    def __enter__(self) -> Self:
        with contextlib.ExitStack() as cleanup:
            self._threads = cleanup.enter_context(ThreadPoolExecutor(self._jobs))
            self._scratch = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
            self._start_parents(cleanup)
            prepared = self._ask(Prepare(self.kernels, self._sandbox))
            if not isinstance(prepared, Prepared):
                raise AutograderError("The grading process ended while it loaded the checks.")
            self.assignment, self.kernels = prepared.assignment, prepared.kernels
            self._slots = GpuSlots(self._jobs, prepared.gpus, self._jobs_per_gpu)
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    @property
    def outline(self) -> Outline:
        return self.assignment.outline

    @property
    def expected(self) -> ExpectedValues:
        known = self._expected or read_expected(self.assignment)
        if known is None or (known.compares and not known.solution_values):
            self.run_solution()
            assert self._expected
            fresh = self._expected
            known = replace(known, solution_values=fresh.solution_values) if known else fresh
        self._expected = known
        return known

    def grade(self, submissions: Iterable[Submission]) -> Iterator[SubmissionResult]:
        """Yields each result as it is ready."""
        return self.run(Job(submission=submission) for submission in submissions)

    def run(self, jobs: Iterable[Job]) -> Iterator[SubmissionResult]:
        expected = self.expected
        started = (self._threads.submit(self._run_one, job, expected) for job in jobs)
        pending = set(itertools.islice(started, 2 * self._jobs))  # so that no worker waits for us
        while pending:
            done, pending = wait(pending, return_when=FIRST_COMPLETED)
            pending.update(itertools.islice(started, len(done)))
            yield from (future.result().result for future in done)

    def run_solution(self) -> SubmissionResult:
        """Record the expected values afresh. The solution must earn full marks."""
        assignment = self.assignment
        solution = self.submission_of("solution", solution_draft(assignment))
        solved_files = assignment.located(lambda file: file.handed_in)
        job = Job(submission=replace(solution, helpers=solved_files))
        first = solved = self._run_one(job, start_recording(assignment))
        if (
            assignment.other_tool
            and failing_checks(first.result)
            and assignment.other_tool.has_hidden_tests
        ):
            in_sequence = replace(start_recording(assignment), hidden={"in_sequence": True})
            second = self._run_one(job, in_sequence)
            if second.recorded and failing_checks(first.result) - failing_checks(second.result):
                solved = second
        self.judge_solution(solved.result)
        assert solved.recorded
        self._expected = replace(solved.recorded, recording=False)
        if assignment.other_tool:
            record_facts(self._expected, solved.result, first.result.seconds)
        return solved.result

    def judge_solution(self, result: SubmissionResult) -> None:
        require_full_marks(self.assignment, result)

    def submission_of(self, name: str, draft: Draft) -> Submission:
        """One of the instructor's own notebooks, ready to be graded."""
        path = self._scratch / f"{next(self._drafts)}.ipynb"
        path.write_bytes(to_notebook(draft))
        return Submission(student_id=name, notebook=str(path))

    def _start_parents(self, cleanup: contextlib.ExitStack) -> None:
        kernels = cleanup.enter_context(warm_kernels(self.assignment, self._protect))
        parent_fd = kernels.parent_fd if self._warm else None
        self.kernels = replace(kernels, device=self._device, parent_fd=parent_fd)
        shared = [] if parent_fd is None else [parent_fd]
        description = self._scratch / "assignment.json"
        description.write_bytes(msgspec.json.encode(self.assignment))
        environment = single_threaded_environment()
        self._workers = Spawner("autograder.grading.worker", str(description), environment, shared)
        cleanup.callback(self._workers.close)
        cleanup.callback(self._threads.shutdown, wait=False, cancel_futures=True)
        self._workers.warm_up()

    def _run_one(self, job: Job, expected: ExpectedValues) -> GradeReply:
        """Trouble on our side may have passed by a second try."""
        reply = self._try(job, expected)
        had_trouble = any(hold.kind == "machine" for hold in reply.result.holds)
        if had_trouble or reply.result.status == "grader_error":
            return self._try(job, expected)
        return reply

    def _try(self, job: Job, expected: ExpectedValues) -> GradeReply:
        with self._slots.taken() as gpu:
            reply = self._ask(GradeRequest(job, replace(self.kernels, gpu=gpu), expected))
        if isinstance(reply, GradeReply):
            return reply
        student_id = job.submission.student_id
        problem = "The grading process ended without a result."
        return GradeReply(
            SubmissionResult(student_id=student_id, status="grader_error", problem=problem)
        )

    def _ask(self, request: Prepare | GradeRequest) -> Prepared | GradeReply | None:
        try:
            with contextlib.closing(self._workers.spawn()) as line:
                line.writer.write(msgspec.json.encode(request) + b"\n")
                line.writer.flush()
                reply: Prepared | GradeReply | BrokenAssignment = _REPLY.decode(
                    line.reader.readline()
                )
        except (OSError, msgspec.DecodeError, RecursionError):
            return None
        if isinstance(reply, BrokenAssignment):
            raise AssignmentError(reply.message)
        return reply

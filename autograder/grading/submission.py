"""Grading one submission, from its file to its result."""

import contextlib
import math
import time
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from autograder.assignment.expected import ExpectedValues
from autograder.checks.suite import Suite
from autograder.grading import follow_through, verdicts
from autograder.grading.jobs import Job
from autograder.grading.layout import OURS
from autograder.grading.loop import Place, not_run, run_checks
from autograder.grading.plan import Plan, make_plan
from autograder.grading.run import Budget, NotebookRun
from autograder.grading.solution import SolutionFacts
from autograder.notebook.code import builds_on
from autograder.notebook.reading import Unreadable, read_notebook
from autograder.records.holds import Hold
from autograder.records.outline import Question
from autograder.records.results import Cell, CheckResult, QuestionResult, SubmissionResult
from autograder.runtime.spawning import KernelSource

Watch = Callable[[SubmissionResult], None]


def grade_submission(
    suite: Suite,
    job: Job,
    kernels: KernelSource,
    expected: ExpectedValues,
    last_start: float = math.inf,
    watch: Watch | None = None,
) -> SubmissionResult:
    """`watch` is given the result so far after each check. `Budget` explains `last_start`."""
    try:
        saved = read_notebook(Path(job.submission.notebook)).cells
    except Unreadable as cause:
        student_id = job.submission.student_id
        return SubmissionResult(student_id=student_id, status="unreadable", problem=str(cause))
    for cell in saved:
        cell.outputs = []  # they can take a hundred megabytes, and count for nothing
    return _Grading(suite, job, kernels, expected, last_start, watch).grade(saved)


class _Findings:
    """What the checks of some questions have found in one notebook."""

    def __init__(self, suite: Suite, plan: Plan, questions: Sequence[str]) -> None:
        self._suite, self.plan, self.questions = suite, plan, questions
        self.results: dict[Place, dict[str, CheckResult]] = {p: {} for p in plan.places(questions)}
        self.machine_trouble = ""

    def keep(self, place: Place, result: CheckResult) -> None:
        """Hidden inputs may reach a repeated check's text, so a public one is only ever raised."""
        first = self.results[place].get(result.id)
        if not first or result.hidden or result.status == "passed" or result.score > first.score:
            self.results[place][result.id] = result

    def judge(self, question: Question) -> QuestionResult:
        """A question that is checked in two places keeps the better score."""
        if question.written:
            return verdicts.judge_written(question, self.plan)
        checks = self._suite.checks[question.name]
        tries = [
            tuple(found.get(c.id) or not_run(c, "Grading did not finish.") for c in checks)
            for place, found in self.results.items()
            if place.question == question.name
        ]
        best = max(tries, key=lambda results: sum(result.score for result in results))
        return verdicts.judge_autograded(question, self.plan, best)


class _Grading:
    _own: _Findings

    def __init__(
        self,
        suite: Suite,
        job: Job,
        kernels: KernelSource,
        expected: ExpectedValues,
        last_start: float,
        watch: Watch | None,
    ) -> None:
        self._suite, self._job, self._kernels, self._expected = suite, job, kernels, expected
        self._last_start, self._watch = last_start, watch
        self._solution = SolutionFacts.of(suite.assignment, expected)
        self._assignment = self._solution.with_room(suite.assignment)
        wanted = job.only or [question.name for question in self._assignment.questions]
        self._questions = [q for q in self._assignment.questions if q.name in wanted]
        self._second: _Findings | None = None  # with the solution standing in

    def grade(self, saved: Sequence[Cell]) -> SubmissionResult:
        began, job, assignment = time.monotonic(), self._job, self._assignment
        plan = make_plan(assignment, saved, job.submission.helpers, job.seed)
        plan.runs_to_the_end = job.only is None
        if job.stand_in_for:
            plan = follow_through.with_stand_ins(plan, [job.stand_in_for])
        self._own = _Findings(self._suite, plan, [q.name for q in self._questions if not q.written])
        budget = Budget(assignment.settings.limits, self._last_start)
        run = self._check(self._own, plan, budget)
        if self._solution.in_sequence and assignment.other_tool:
            # As the course's own tool runs it, with hidden tests in place. None of it is shown.
            swapped = assignment.other_tool.full_cells
            whole = make_plan(assignment, saved, job.submission.helpers, job.seed, swapped)
            whole.runs_to_the_end = False
            self._check(self._own, whole, budget, with_copies=False)
        if job.follow_through and assignment.gives_follow_through and not self._expected.recording:
            self._follow_through(run.stops)
        return replace(
            self._result_so_far(),
            cells=tuple(cell for cell in plan.cells if cell.number != OURS),
            adaptations=tuple(plan.adaptations),
            seconds=round(time.monotonic() - began, 3),
            device=run.device,
        )

    def _follow_through(self, stops: Mapping[int, str]) -> None:
        plan = self._own.plan
        failed = [found.name for found in map(self._own.judge, self._questions) if found.own_loss]
        if not (again := follow_through.worth_another_look(plan, failed)):
            return
        second = follow_through.with_stand_ins(plan, failed)
        self._second = _Findings(self._suite, second, again)
        self._report()
        # Up to the first solution nothing differs, so a cell that was stopped would be again.
        first_end = min(plan.spans[name].end for name in failed)
        stopped = {plan.cells[index].number: stops[index] for index in stops if index < first_end}
        left_out = {i: stopped[c.number] for i, c in enumerate(second.cells) if c.number in stopped}
        budget = Budget(self._assignment.settings.limits, self._last_start)
        self._check(self._second, second, budget, left_out=left_out)

    def _check(
        self,
        findings: _Findings,
        plan: Plan,
        budget: Budget,
        *,
        with_copies: bool = True,
        left_out: Mapping[int, str] | None = None,
    ) -> NotebookRun:
        places = {p if with_copies else p._replace(copy_at=None): p for p in findings.results}
        copies = [p for p in places if any(c.hidden for c in self._suite.checks[p.question])]
        with contextlib.closing(NotebookRun(plan, self._kernels, budget, copies)) as run:
            run.stops.update(left_out or {})
            for place, result in run_checks(self._suite, run, list(places), self._expected):
                findings.keep(places[place], result)
                self._report()
        findings.machine_trouble = findings.machine_trouble or run.machine_trouble
        return run

    def _report(self) -> None:
        if self._watch:
            self._watch(self._result_so_far())

    def _result_so_far(self) -> SubmissionResult:
        own, second = self._own, self._second
        results = [own.judge(question) for question in self._questions]
        holds = list(verdicts.holds(own.plan, results, self._solution.failing, own.machine_trouble))
        for index, (question, result) in enumerate(zip(self._questions, results, strict=True)):
            earlier = [other for other in results[:index] if other.has_failure]
            if not (result.has_failure and earlier):
                continue
            causes = [other for other in earlier if other.name in self._builds_on[result.name]]
            in_public = tuple(other.name for other in causes if other.has_public_failure)
            results[index] = result = replace(result, mend_first=in_public)
            if second and result.name in second.questions:
                # One that is right in itself, as its own second look shows, needs no mending.
                after = [other.name for other in causes or earlier if not other.is_knock_on]
                results[index] = follow_through.better_of(result, second.judge(question), after)
        if second and second.machine_trouble:
            holds.append(Hold(kind="machine", cause=second.machine_trouble, in_hidden_run=True))
        must_wait = holds or any(result.score is None for result in results)
        return SubmissionResult(
            student_id=self._job.submission.student_id,
            status="needs_review" if must_wait else "graded",
            questions=tuple(results),
            holds=tuple(holds),
        )

    @cached_property
    def _builds_on(self) -> dict[str, set[str]]:
        code = (cell for cell in self._own.plan.cells if cell.kind == "code")
        return builds_on((cell.question, cell.source) for cell in code)

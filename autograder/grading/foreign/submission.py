"""Grading one submission with a course's own tests."""

import copy
import re
import time
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from autograder.assignment.expected import ExpectedValues
from autograder.assignment.foreign import Case
from autograder.assignment.model import Assignment
from autograder.checks.foreign import Seen, judge, judge_all
from autograder.grading import verdicts
from autograder.grading.foreign.observing import Observations, Observer
from autograder.grading.foreign.plan import OURS, at_the_end, make_foreign_plan
from autograder.grading.foreign.reference import Reference
from autograder.grading.jobs import Job
from autograder.grading.plan import Plan
from autograder.grading.reading import SubmittedCell
from autograder.records.outline import Question
from autograder.records.results import CheckResult, QuestionResult
from autograder.runtime.spawning import KernelSource

_SOLUTION_FAILS = "The solution fails this test too."
# Is given the results so far before each question is run, and says whether there is time for it.
Watch = Callable[[tuple[QuestionResult, ...]], bool]


class ForeignGrading:
    def __init__(
        self,
        assignment: Assignment,
        job: Job,
        submitted: Sequence[SubmittedCell],
        expected: ExpectedValues,
        watch: Watch | None = None,
    ) -> None:
        assert assignment.foreign
        self._watch = watch
        self._foreign, self._reference = assignment.foreign, Reference.of(expected)
        self._assignment = self._reference.with_room(assignment)
        self._job, self._submitted, self._expected = job, submitted, expected
        self._questions = [
            q for q in assignment.questions if job.only is None or q.name in job.only
        ]
        self.plan, self.device = self._make_plan(with_hidden=False), "cpu"

    def run(self, kernels: KernelSource) -> tuple[QuestionResult, ...]:
        began = time.monotonic()
        shown = scored = self._observe(self.plan, kernels, in_sequence=False)
        if self._expected.recording:
            scored = self._learn_from_solution(shown, kernels, time.monotonic() - began)
        elif self._reference.in_sequence:
            scored = self._observe(self._make_plan(with_hidden=True), kernels, in_sequence=True)
        verdicts.note_errors(self.plan.cells)
        results = self._results(shown, scored)
        self.plan.cells = [cell for cell in self.plan.cells if cell.number != OURS]
        return results

    def _results(self, shown: Observations, scored: Observations) -> tuple[QuestionResult, ...]:
        return tuple(
            self._judge_written(question)
            if question.written
            else self._judge(question, self._checks(question.name, shown, scored))
            for question in self._questions
        )

    def _make_plan(self, with_hidden: bool) -> Plan:
        helpers = self._job.submission.helpers
        if self._expected.recording:
            solved = {name: self._assignment.root / name for name in self._foreign.students_own}
            helpers = {name: str(path) for name, path in solved.items() if path.is_file()}
        return make_foreign_plan(self._assignment, self._submitted, helpers, with_hidden)

    def _observe(self, plan: Plan, kernels: KernelSource, in_sequence: bool) -> Observations:
        names = [question.name for question in self._questions]
        observer = Observer(self._assignment, plan, names, in_sequence)
        if not in_sequence:
            self._shown = observer.seen

        def has_time() -> bool:
            return not self._watch or self._watch(self._results(self._shown, observer.seen))

        observer.run(kernels, self._job.only is None and not in_sequence, has_time)
        self.device = observer.device
        self.plan.interruption = self.plan.interruption or plan.interruption
        return observer.seen

    def _learn_from_solution(
        self, forked: Observations, kernels: KernelSource, seconds: float
    ) -> Observations:
        reference, scored = self._reference, forked
        cases = [case for cases in self._foreign.tests.values() for case in cases]
        has_hidden = self._foreign.full_cells or any(case.hidden for case in cases)
        failing = self._failing(forked)
        if failing and has_hidden:
            in_order = self._observe(self._make_plan(with_hidden=True), kernels, in_sequence=True)
            if failing - self._failing(in_order):
                reference.in_sequence, scored = True, in_order
        reference.failing = sorted(self._failing(scored))
        reference.record(self._expected, seconds)
        return scored

    def _failing(self, solved: Observations) -> set[str]:
        for name, cases in self._foreign.tests.items():
            for case in cases:
                seen = solved.get(name, {}).get(case.id, Seen())
                if seen.from_numpy and seen.number != case.points:
                    self._reference.not_scores = sorted({*self._reference.not_scores, case.id})
        checks = [c for name in self._foreign.tests for c in self._checks(name, solved, solved)]
        return {check.id for check in checks if check.status != "passed"}

    def _checks(
        self, name: str, shown: Observations, scored: Observations
    ) -> tuple[CheckResult, ...]:
        cases = self._foreign.tests[name]
        tries = [
            judge_all(cases, self._to_judge(cases, shown[span], scored[span]))
            for span in (name, at_the_end(name))
            if span in scored
        ]
        return max(tries, key=lambda checks: sum(check.score for check in checks), default=())

    def _to_judge(
        self, cases: Sequence[Case], shown: dict[str, Seen], scored: dict[str, Seen]
    ) -> dict[str, Seen]:
        chosen = {}
        for case in (case for case in cases if case.id in scored):
            seen = scored[case.id]
            if scored is not shown and not case.hidden:
                # Hidden inputs may have reached its text, so it may only turn a failure to a pass.
                tries = [shown.get(case.id, Seen(ran=False)), seen]
                first, second = (judge(case, one) for one in tries)
                passes = second.status == "passed" or second.score > first.score
                seen = seen if passes else tries[0]
            is_no_score = seen.from_numpy and case.id in self._reference.not_scores
            chosen[case.id] = replace(seen, number=None) if is_no_score else seen
        return chosen

    def _judge(self, question: Question, checks: tuple[CheckResult, ...]) -> QuestionResult:
        failing = [] if self._expected.recording else self._reference.failing
        noted = tuple(
            replace(check, staff_detail=f"{_SOLUTION_FAILS}\n{check.staff_detail}".strip())
            if check.status != "passed" and check.id in failing
            else check
            for check in checks
        )
        plan = copy.copy(self.plan)
        if plan.missing_modules and not self._lacks_an_import(question, checks):
            plan.missing_modules = []  # a name is missing because the question was left blank
        return verdicts.judge_autograded(question, plan, noted)

    def _lacks_an_import(self, question: Question, checks: tuple[CheckResult, ...]) -> bool:
        span, cells = self.plan.spans[question.name], self.plan.cells
        errors = [
            f"{check.feedback and check.feedback.actual} {check.staff_detail}" for check in checks
        ]
        errors += [cell.problem for cell in cells[span.start : span.end]]
        undefined = set(re.findall(r"name '(\w+)' is not defined", " ".join(errors)))
        lacking = "|".join(map(re.escape, self.plan.missing_modules))
        imports = re.findall(
            rf"(?:import|from) (?:{lacking})\b.*", "\n".join(c.source for c in cells)
        )
        imported = set(re.findall(r"\w+|\*", " ".join(imports)))
        return bool(undefined & imported or (undefined and "*" in imported))

    def _judge_written(self, question: Question) -> QuestionResult:
        span = self.plan.spans[question.name]
        cells = [cell for cell in self.plan.cells[span.start : span.end] if cell.number != OURS]
        answer = tuple(cell.number for cell in cells if not cell.provided)
        is_task = question.name in self._foreign.tasks
        if not (answer or is_task or span.doubt or not cells):
            return verdicts.unanswered(question)
        shown = answer or tuple(cell.number for cell in cells)
        return verdicts.awaiting_marks(question, shown, span.doubt)

"""Running a notebook, and each question's tests where its plan puts them."""

import contextlib
from collections.abc import Callable, Collection

from autograder.assignment.foreign import Case
from autograder.assignment.model import Assignment
from autograder.checks.foreign import Seen, observe, observe_last_cell, reseed
from autograder.grading.foreign.plan import at_the_end, before
from autograder.grading.plan import Plan
from autograder.grading.run import GaveUp, NotebookRun
from autograder.runtime.spawning import KernelSource

Observations = dict[str, dict[str, Seen]]  # span -> case -> what happened


class Observer:
    """Hidden tests meet a fork once the notebook has finished, as hidden checks do.

    With `in_sequence` they meet the kernel itself, so later cells and tests see what they left
    behind. That is how Otter and nbgrader run them, and nothing of such a run is shown.
    """

    def __init__(
        self, assignment: Assignment, plan: Plan, questions: Collection[str], in_sequence: bool
    ) -> None:
        assert assignment.foreign
        self._assignment, self._plan, self._in_sequence = assignment, plan, in_sequence
        self._as_cells = assignment.foreign.tool == "nbgrader"
        self._seeded = assignment.foreign.seed is not None
        places = {
            span: [case for case in cases if case.style != "all"]
            for name, cases in assignment.foreign.tests.items()
            for span in (name, at_the_end(name))
            if name in questions and span in plan.spans
        }
        self._places = dict(sorted(places.items(), key=lambda item: plan.spans[item[0]].end))
        self.seen: Observations = {span: {} for span in places}
        self.device = "cpu"

    def run(self, kernels: KernelSource, to_the_end: bool, has_time: Callable[[], bool]) -> None:
        forks = {
            span: before(span) if self._as_cells else span
            for span, cases in self._places.items()
            if not self._in_sequence and any(case.hidden for case in cases)
        }
        self._run = NotebookRun(self._assignment, self._plan, kernels, list(forks.values()))
        with contextlib.closing(self._run) as run:
            if not to_the_end:
                run.last_cell = max(map(run.position, self._places), default=0)
            reached = 0
            for span, cases in self._places.items():
                if not has_time():
                    run.last_cell = reached
                    break
                with contextlib.suppress(GaveUp):  # a case that was not seen goes to a person
                    self._in_the_kernel(span, cases)
                reached = run.position(span)
            run.finish()
            for span, fork in forks.items():
                if run.position(span) <= reached:
                    with contextlib.suppress(GaveUp):
                        self._in_a_fork(span, fork)
            if run.failure:
                raise run.failure
            self.device = run.device
        for span in self._places if self._as_cells else ():
            self._add_stderr(span)

    def _add_stderr(self, span: str) -> None:
        """A cell's outputs are known only once the notebook has finished."""
        outputs = self._plan.cells[self._plan.spans[span].end - 1].outputs
        text = "".join(str(out.get("text")) for out in outputs if out.get("name") == "stderr")
        for case in self._places[span]:
            if case.id in self.seen[span] and (self._in_sequence or not case.hidden):
                self.seen[span][case.id].stderr = text

    def _in_the_kernel(self, span: str, cases: list[Case]) -> None:
        cases = [case for case in cases if self._in_sequence or not case.hidden]
        if self._as_cells and cases:
            self.seen[span] |= dict.fromkeys((case.id for case in cases), self._test_cell(span))
            return
        if self._seeded and cases:
            reseed(self._run.door(span, hidden=False))
        for case in cases:
            self.seen[span][case.id] = observe(case, self._run.door(span, hidden=False))

    def _test_cell(self, span: str) -> Seen:
        index = self._run.position(span) - 1
        seen = observe_last_cell(self._run.door(span, hidden=False))
        if cause := self._run.stops.get(index):
            return Seen(stopped=cause)
        return seen if self._plan.cells[index].source.strip() else Seen()

    def _in_a_fork(self, span: str, fork: str) -> None:
        """Otter's public cases run again, since a hidden one may build on what they changed."""
        if self._seeded:
            reseed(self._run.door(fork, hidden=True))
        for case in self._places[span]:
            if case.hidden:
                self.seen[span][case.id] = observe(case, self._run.door(fork, hidden=True))
            elif not self._as_cells and not self.seen[span].get(case.id, Seen()).stopped:
                observe(case, self._run.door(fork, hidden=True))

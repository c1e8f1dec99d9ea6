"""Running a submission's cells in order, in spite of cells that hang or crash."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from autograder.assignment.model import Assignment
from autograder.grading.plan import Plan
from autograder.runtime.host.kernel import Kernel, KernelDoor
from autograder.runtime.protocol import Stopped
from autograder.runtime.spawning import KernelSource

MOST_STOPPED_CELLS = 12
_REPLAY_ALLOWANCE = 2  # times the submission's limit, for a pass with its stops, calls and replays


class GaveUp(Exception):
    """The notebook cannot be run this far, and a person should look at the rest."""


@dataclass
class Conditions:
    """What the passes over one notebook share."""

    assignment: Assignment
    plan: Plan
    source: KernelSource
    stops: dict[int, str] = field(default_factory=dict)  # index of a cell -> why it is left out
    # After a stop with no sure culprit: take no snapshots, and examine the kernel after each step.
    careful: bool = False
    settled: bool = False  # the student's view is fixed, so no more cells are left out


class Pass:
    """One pass over the cells. After a stop it starts again, without the cell that was stopped."""

    def __init__(self, conditions: Conditions, snapshot_at: Collection[str] = ()) -> None:
        self._conditions, self._snapshot_at = conditions, snapshot_at
        self._kernel: Kernel | None = None
        self._next = 0
        self._spent_seconds = 0.0
        self._dead_end: tuple[int, str] | None = None
        self.outputs: dict[int, list[Any]] = {}
        self.snapshots: dict[str, KernelDoor] = {}

    def kernel_at(self, end: int) -> Kernel:
        """A kernel that has run exactly the cells before `end`."""
        while True:
            if self._dead_end and end > self._dead_end[0]:
                raise GaveUp(self._dead_end[1])
            if self._kernel is None or self._kernel.stopped or self._next > end:
                self._kernel = self._start_again()
            if self._next == end:
                return self._kernel
            try:
                self._step(self._kernel, self._next)
                self._next += 1
            except Stopped as stop:
                self._note(stop)

    def close(self) -> None:
        if self._kernel:
            self._spent_seconds += self._kernel.spent_seconds
            self._kernel.close()
        self._kernel, self.snapshots = None, {}

    def _start_again(self) -> Kernel:
        self.close()
        limits = self._conditions.assignment.settings.limits
        if self._spent_seconds > _REPLAY_ALLOWANCE * limits.submission_seconds:
            raise GaveUp("Stopped cells and calls used up the time for grading this notebook.")
        self._next = 0
        return Kernel(self._conditions.source, self._conditions.plan.files, limits)

    def _step(self, kernel: Kernel, index: int) -> None:
        conditions, plan = self._conditions, self._conditions.plan
        cell, seconds = plan.cells[index], self._seconds_allowed(index)
        door = kernel.door(seconds)
        try:
            if index == 0 or any(span.start == index for span in plan.spans.values()):
                door.ask(["begin_question", plan.seed])
            if cause := conditions.stops.get(index):
                door.ask(["note_skipped", cell.source, f"Cell {cell.number} {cause}."])
        except Stopped as stop:
            raise Stopped(str(stop), "unknown") from stop
        if cell.kind == "code" and not cause:
            self.outputs[index] = []
            kernel.run_cell(cell.source, self.outputs[index], seconds)
            if conditions.careful:
                kernel.examine(seconds)
        try:
            for name in () if conditions.careful else self._snapshot_at:
                if plan.spans[name].end == index + 1 and (fork := kernel.snapshot(seconds)):
                    self.snapshots[name] = fork
        except Stopped as stop:
            raise Stopped(str(stop), "unknown") from stop

    def _seconds_allowed(self, index: int) -> float:
        """A student's cell that belongs to no question may be a training cell that was moved."""
        assignment, cell = self._conditions.assignment, self._conditions.plan.cells[index]
        raised = assignment.cell_seconds.values() if not (cell.question or cell.provided) else ()
        return max([assignment.seconds_allowed(cell.question), *raised])

    def _note(self, stop: Stopped) -> None:
        conditions = self._conditions
        if stop.blame == "unknown" and not conditions.careful:
            conditions.careful = True
        elif stop.blame == "machine":
            self._dead_end = self._next, f"A cell {stop}. The grader may have been overloaded."
        elif conditions.settled:
            self._dead_end = self._next, "A cell that had run before was stopped in a second run."
        else:
            conditions.stops[self._culprit(stop)] = str(stop)
            if len(conditions.stops) >= MOST_STOPPED_CELLS:
                reason = f"Grading ended after {MOST_STOPPED_CELLS} cells had to be stopped."
                self._dead_end = self._next, reason

    def _culprit(self, stop: Stopped) -> int:
        """A stop between cells comes from what the last one left running."""
        cells, stops = self._conditions.plan.cells, self._conditions.stops
        for index in range(self._next, -1, -1):
            if cells[index].kind == "code" and index not in stops:
                return index
        raise RuntimeError(f"The kernel {stop} before it ran any cell.")

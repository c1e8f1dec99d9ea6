"""Running a submission's cells up to each question, in spite of cells that hang or crash."""

import contextlib
from collections.abc import Callable, Collection
from typing import Any

import nbformat

from autograder.assignment.model import Assignment
from autograder.execution.door import Door, Stopped
from autograder.execution.kernel import Kernel, KernelDoor
from autograder.execution.launcher import KernelSource
from autograder.grading.plan import Plan

MOST_STOPPED_CELLS = 12


class GaveUp(Exception):
    """So many cells had to be stopped that a person should look at the rest."""


class _Pass:
    """One pass over the cells. After a stop it starts again, without the cell that was stopped."""

    def __init__(self, run: "NotebookRun", snapshot_at: Collection[str]) -> None:
        self._run, self._snapshot_at = run, snapshot_at
        self._kernel: Kernel | None = None
        self._next = 0
        self.outputs: dict[int, list[Any]] = {}
        self.snapshots: dict[str, KernelDoor] = {}

    def kernel_at(self, end: int) -> Kernel:
        """A kernel that has run exactly the cells before `end`."""
        run = self._run
        while True:
            if self._kernel is None or self._kernel.stopped or self._next > end:
                self.close()
                if len(run.stops) >= MOST_STOPPED_CELLS:
                    raise GaveUp(f"Grading ended after {len(run.stops)} cells had to be stopped.")
                self._kernel = Kernel(run.source, run.plan.files, run.assignment.settings.limits)
                self._next = 0
            if self._next == end:
                return self._kernel
            try:
                self._step(self._kernel, self._next)
                self._next += 1
            except Stopped as stop:
                run.note_stop(self._next, str(stop))

    def _step(self, kernel: Kernel, index: int) -> None:
        plan, cell = self._run.plan, self._run.plan.cells[index]
        seconds = self._run.assignment.seconds_allowed(cell.question)
        door = kernel.door(seconds)
        if index == 0 or any(span.start == index for span in plan.spans.values()):
            door.ask(["begin_question", plan.seed])
        if cause := self._run.stops.get(index):
            door.ask(["note_skipped", cell.source, f"Cell {cell.number} {cause}."])
        elif cell.kind == "code":
            node = nbformat.NotebookNode(cell_type="code", source=cell.source, outputs=[])
            node.metadata = {}
            try:
                kernel.run_cell(node, seconds)
            finally:
                self.outputs[index] = node.outputs
        for name in self._snapshot_at:
            if plan.spans[name].end == index + 1 and (fork := kernel.snapshot(seconds)):
                self.snapshots[name] = fork

    def close(self) -> None:
        if self._kernel:
            self._kernel.close()
        self._kernel, self.snapshots = None, {}


class NotebookRun:
    """The `Work` of a submitted notebook.

    Public checks meet the kernel itself, when it reaches the end of their question. Hidden checks
    wait until the notebook has finished and its outputs are kept, and then meet a fork that was
    left at that point, or else a second pass.
    """

    def __init__(
        self, assignment: Assignment, plan: Plan, source: KernelSource, hidden: Collection[str]
    ) -> None:
        self.assignment, self.plan, self.source = assignment, plan, source
        self.stops: dict[int, str] = {}
        self.device = "cpu"
        self.last_cell = len(plan.cells)
        self.failure: Exception | None = None  # ours, not the student's or the check's
        self._first, self._second = _Pass(self, hidden), _Pass(self, ())
        self._finished = False

    def position(self, question: str) -> int:
        return self.plan.spans[question].end

    def door(self, question: str, hidden: bool) -> Door:
        with self._noting_failure():
            if not hidden:
                return self._door_in(self._first, question)
            self.finish()
            door = self._first.snapshots.get(question)
            if door is None or door.kernel.stopped:
                door = self._door_in(self._second, question)
            return _Seeded(door, self.plan.seed)

    def finish(self) -> None:
        """Run the remaining cells, and fix the outputs that the student will see."""
        if self._finished:
            return
        self._finished = True
        with contextlib.suppress(GaveUp, Stopped):
            door = self._first.kernel_at(self.last_cell).door(self.assignment.seconds_allowed(None))
            device = door.ask(["device"]).get("value")
            self.device = device if isinstance(device, str) and device in ("cuda", "mps") else "cpu"
        for index, outputs in self._first.outputs.items():
            self.plan.cells[index].outputs = outputs
        for index, cause in self.stops.items():
            self.plan.cells[index].problem = f"It {cause}, so it was stopped and left out."

    def note_stop(self, index: int, cause: str) -> None:
        """A stop between cells comes from what an earlier one left running."""
        cells = self.plan.cells
        suspects = (
            i for i in range(index, -1, -1) if cells[i].kind == "code" and i not in self.stops
        )
        if (culprit := next(suspects, None)) is None:
            raise RuntimeError(f"The kernel {cause} before it ran any cell.")
        self.stops[culprit] = cause

    def close(self) -> None:
        self._first.close()
        self._second.close()

    def _door_in(self, one_pass: _Pass, question: str) -> KernelDoor:
        kernel = one_pass.kernel_at(self.position(question))
        return kernel.door(self.assignment.seconds_allowed(question))

    @contextlib.contextmanager
    def _noting_failure(self) -> Any:
        try:
            yield
        except GaveUp:
            raise
        except Exception as error:
            self.failure = error
            raise


class _Seeded:
    """Seeds the kernel before the first request, so that a fork and a second pass agree."""

    def __init__(self, door: Door, seed: int | None) -> None:
        self._door, self._seed = door, seed

    def ask(self, request: list[Any], **hooks: Callable[..., Any]) -> dict[str, Any]:
        if self._seed is not None:
            seed, self._seed = self._seed, None
            self._door.ask(["seed", seed])
        return self._door.ask(request, **hooks)

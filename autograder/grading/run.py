"""A submitted notebook as its checks meet it: the kernel at the end of each question."""

import contextlib
from collections.abc import Callable, Collection, Iterator
from typing import Any

from msgspec.structs import replace

from autograder.assignment.model import Assignment
from autograder.grading.environment import imported_packages
from autograder.grading.passes import Conditions, GaveUp, Pass
from autograder.grading.plan import Plan
from autograder.runtime.guest.adaptations import notes
from autograder.runtime.host.kernel import KernelDoor
from autograder.runtime.protocol import Door, Stopped
from autograder.runtime.spawning import KernelSource
from autograder.runtime.wire import WireError

__all__ = ["GaveUp", "NotebookRun"]


class NotebookRun:
    """The `Work` of a submitted notebook.

    Public checks meet the kernel itself, when it reaches the end of their question. Hidden checks
    wait until the notebook has finished and its outputs are kept, and then meet a fork that was
    left at that point, or else a second pass.
    """

    def __init__(
        self, assignment: Assignment, plan: Plan, source: KernelSource, hidden: Collection[str]
    ) -> None:
        self.assignment, self.plan = assignment, plan
        self.source = replace(source, libraries=imported_packages(assignment))
        self._conditions = Conditions(assignment, plan, self.source)
        self.stops = self._conditions.stops
        self.device = "cpu"
        self.last_cell = len(plan.cells)
        self.failure: Exception | None = None  # ours, not the student's or the check's
        self._first, self._second = Pass(self._conditions, hidden), Pass(self._conditions)

    def position(self, question: str) -> int:
        return self.plan.spans[question].end

    def door(self, question: str, hidden: bool) -> Door:
        def open_door() -> KernelDoor:
            snapshot = self._first.snapshots.get(question) if hidden else None
            if snapshot and not snapshot.kernel.stopped:
                return snapshot
            kernel = (self._second if hidden else self._first).kernel_at(self.position(question))
            return kernel.door(self.assignment.seconds_allowed(question))

        with self._noting_failure():
            if hidden:
                self.finish()
            return _CheckDoor(self, open_door, self.plan.seed if hidden else None)

    def finish(self) -> None:
        """Run the remaining cells, and fix all that the student will see of them."""
        if self._conditions.settled:
            return
        with contextlib.suppress(GaveUp, Stopped), self._noting_failure():
            seconds = self.assignment.seconds_allowed(None)
            door = _CheckDoor(self, lambda: self._first.kernel_at(self.last_cell).door(seconds))
            self._note_adaptations(door.ask(["adaptations"]).get("value"))
            device = door.ask(["device"]).get("value")
            self.device = device if isinstance(device, str) and device in ("cuda", "mps") else "cpu"
        self._conditions.settled = True
        for index, outputs in self._first.outputs.items():
            self.plan.cells[index].outputs = outputs
        for index, cause in self.stops.items():
            self.plan.cells[index].problem = f"It {cause}, so it was stopped and left out."

    def close(self) -> None:
        self._first.close()
        self._second.close()

    def _note_adaptations(self, sent: Any) -> None:
        for key, subject in notes.validated(sent):
            self.plan.adaptations.append(notes.WORDING[key].format(subject))
            if key == "import":
                self.plan.missing_modules.append(subject)

    @contextlib.contextmanager
    def _noting_failure(self) -> Iterator[None]:
        try:
            yield
        except GaveUp as reason:
            self.plan.interruption = self.plan.interruption or str(reason)
            raise
        except (Stopped, WireError):
            raise
        except Exception as error:
            self.failure = error
            raise


class _CheckDoor:
    """One check's door. If a stop may not be the check's doing, it asks again in a new kernel."""

    def __init__(
        self, run: NotebookRun, open_door: Callable[[], KernelDoor], seed: int | None = None
    ) -> None:
        self._run, self._open_door, self._door = run, open_door, open_door()
        # The same seed and the same numbers for handles, in a fork and in a new kernel.
        self._requests: list[tuple[list[Any], dict[str, Any]]] = [(["begin_check", seed], {})]
        self._answered, self._retried = 0, False

    def ask(self, request: list[Any], **hooks: Callable[..., Any]) -> dict[str, Any]:
        self._requests.append((request, hooks))
        conditions = self._run._conditions
        with self._run._noting_failure():
            while True:
                try:
                    return self._catch_up(conditions.careful)
                except WireError:
                    self._requests.pop()  # the check cannot send this
                    raise
                except Stopped as stop:
                    if stop.blame == "machine":
                        raise GaveUp(
                            f"A call {stop}. The grader may have been overloaded."
                        ) from stop
                    if stop.blame == "step" or self._retried:
                        raise
                    conditions.careful = self._retried = True
                    self._door, self._answered = self._open_door(), 0

    def _catch_up(self, careful: bool) -> dict[str, Any]:
        for request, hooks in self._requests[self._answered :]:
            reply = self._door.ask(request, **hooks)
            self._answered += 1
        if careful:
            self._door.kernel.examine(self._door.allowed_seconds)
        return reply

"""Running a submission's cells in order, in spite of cells that hang or crash."""

import contextlib
import math
import re
import signal
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from autograder.checks.failure import shorten
from autograder.checks.suite import NotebookState
from autograder.grading.loop import Place
from autograder.grading.plan import Plan
from autograder.records.limits import Limits
from autograder.records.results import Cell, CheckResult, Trouble
from autograder.runtime.host.kernel import Kernel, KernelNamespace
from autograder.runtime.protocol import GaveUp, Reply, Stopped, adaptations_in, trouble_in
from autograder.runtime.spawning import KernelSource

MOST_STOPPED_CELLS = 12
_BUDGET_FACTOR = 2  # times the limit on the cells, for them with all stops, replays and checks
_CHECK_WALL_CLOCK_FACTOR = 40
_CELL_FILE = re.compile(r"(?<=\()\d+\.py, (?=line \d+\)$)")  # as a SyntaxError names its cell
_DISK_FULL = "The disk that holds the grader's temporary folder was full."


class Budget:
    """All the time that one submission may take, in every kernel and in its checks."""

    def __init__(self, limits: Limits, last_start: float = math.inf) -> None:
        """No question is begun after `last_start`, which is a time of `time.monotonic`."""
        self._seconds = _BUDGET_FACTOR * limits.submission_seconds
        self._last_start, self._began = last_start, time.thread_time()
        self.kernels: list[Kernel] = []  # that are running

    def close(self, kernel: Kernel) -> None:
        kernel.close()
        self.kernels.remove(kernel)
        self._seconds -= kernel.spent_seconds

    def require_time(self) -> None:
        in_kernels = sum(kernel.spent_seconds for kernel in self.kernels)
        if in_kernels + time.thread_time() - self._began > self._seconds:
            raise GaveUp("Stopped cells and calls used up the time for grading this notebook.")

    def allows_another_question(self) -> bool:
        return time.monotonic() <= self._last_start


class NotebookRun:
    """Public checks meet the kernel itself. Hidden ones meet a fork, or else a second pass."""

    def __init__(
        self, plan: Plan, source: KernelSource, budget: Budget, copies: Sequence[Place] = ()
    ) -> None:
        self.plan, self.source, self.budget = plan, source, budget
        self.stops: dict[int, str] = {}  # index of a cell -> why it is left out
        self.machine_trouble = ""  # what may have cost points through no fault of the student's
        self.device = "cpu"
        # After a stop with no sure culprit: make no forks, and examine the kernel after each step.
        self.examining = False
        self.finished = False  # the student's view is fixed, so no more cells are left out
        self._first, self._second = _Pass(self, copies), _Pass(self, ())
        self._reached = 0
        # Of the check that is running:
        self._has_begun = False
        self._stop: Stopped | None = None

    def advance_to(self, place: Place, in_copy: bool) -> None:
        if place.end > self._reached and not self.budget.allows_another_question():
            raise GaveUp("There was no time left to begin this question.")
        self._place, self._in_copy = place, in_copy
        fork = self._first.forks.get(place) if in_copy else None
        if fork and not fork.kernel.stopped:
            self._namespace = fork
            return
        if in_copy:
            kernel = self._second.kernel_at(place.copy_at or 0)
        else:
            kernel = self._first.kernel_at(place.end)
            self._reached = place.end
        self._namespace = kernel.namespace(self.plan.assignment.seconds_allowed(place.question))

    def lend_state(self, check: Callable[[NotebookState], CheckResult]) -> CheckResult:
        """If a stop may not be the check's doing, it has a second try in a new kernel."""
        result = self._try(check)
        if self._stop and self._stop.blame != "step":
            self.examining = True
            self.advance_to(self._place, self._in_copy)
            result = self._try(check)
            self.note_kill(self._stop)
        if result.status != "passed":
            self.look_at_disk(self._namespace.kernel, result.trouble)
        return result

    def ask(self, request: list[Any], **hooks: Callable[..., Any]) -> Reply:
        """A check's request."""
        self.budget.require_time()
        namespace = self._namespace
        try:
            if not self._has_begun:
                self._has_begun = True
                # The same seed and the same numbers for handles, in a fork and in a new kernel.
                namespace.ask(["begin_check", self.plan.seed if self._in_copy else None])
            reply = namespace.ask(request, **hooks)
            if self.examining:
                namespace.kernel.examine(namespace.allowed_seconds)
        except Stopped as stop:
            if stop.blame == "machine":
                self.machine_trouble = f"A call {stop}. The grader may have been overloaded."
                raise GaveUp(self.machine_trouble) from stop
            self._stop = self._stop or stop
            raise
        return reply

    def finish(self) -> None:
        if self.finished:
            return
        has_time = self.plan.runs_to_the_end and self.budget.allows_another_question()
        with contextlib.suppress(GaveUp, Stopped):
            kernel = self._first.kernel_at(len(self.plan.cells) if has_time else self._reached)
            self.look_at_disk(kernel, None)
            namespace = kernel.namespace(self.plan.assignment.seconds_allowed(None))
            self.plan.adaptations += adaptations_in(namespace.ask(["adaptations"]))
            device = namespace.ask(["device"]).get("value")
            self.device = device if isinstance(device, str) and device in ("cuda", "mps") else "cpu"
        self.finished = True

    def close(self) -> None:
        self._first.close()
        self._second.close()

    def note_kill(self, stop: Stopped | None) -> None:
        if stop and stop.blame == "killed":
            self.machine_trouble = (
                "Python was killed from outside, twice and within its limits. "
                "The grader's machine may have been short of memory."
            )

    def look_at_disk(self, kernel: Kernel, trouble: Trouble | None) -> None:
        if (trouble and trouble.kind == "no_room") or kernel.disk_is_full():
            self.machine_trouble = _DISK_FULL

    def _try(self, check: Callable[[NotebookState], CheckResult]) -> CheckResult:
        self._has_begun = False
        self._stop = None
        place = self._place
        last_cell = self.plan.cells[place.end - 1] if place.end else None
        try:
            with self._timing_the_check():
                return check(NotebookState(self, last_cell, self._in_copy))
        except GaveUp:
            self._first.close()  # it may have been cut off in the middle of a request
            self._second.close()
            raise

    @contextlib.contextmanager
    def _timing_the_check(self) -> Iterator[None]:
        """A wrong answer can send a check's own loop round for ever."""
        if not hasattr(signal, "setitimer"):  # on Windows, only `ask` looks at the budget
            yield
            return
        allowed = max(self._namespace.allowed_seconds, Limits().cell_seconds)
        computed, began = time.thread_time(), time.monotonic()

        def look_at_the_time(*_: object) -> None:
            self.budget.require_time()
            waited_too_long = time.monotonic() - began > allowed * _CHECK_WALL_CLOCK_FACTOR
            if time.thread_time() - computed > allowed or waited_too_long:
                raise GaveUp("One of this question's checks did not end on this answer.")

        earlier_handler = signal.signal(signal.SIGALRM, look_at_the_time)
        signal.setitimer(signal.ITIMER_REAL, 1, 1)
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.signal(signal.SIGALRM, earlier_handler)


class _Pass:
    """One pass over the cells. After a stop it starts again, without the cell that was stopped."""

    def __init__(self, run: NotebookRun, copies: Sequence[Place]) -> None:
        self._run, self._plan, self._copies = run, run.plan, copies
        self._kernel: Kernel | None = None
        self._next = 0
        self._dead_end: tuple[int, str] | None = None  # the cell that cannot be passed, and why
        self.forks: dict[Place, KernelNamespace] = {}

    def kernel_at(self, end: int) -> Kernel:
        """A kernel that has run exactly the cells before `end`."""
        while True:
            if self._dead_end and end > self._dead_end[0]:
                raise GaveUp(self._dead_end[1])
            if self._kernel is None or self._kernel.stopped or self._next > end:
                self._kernel = self._start_again()
            if self._next == end:
                return self._kernel
            self._run.budget.require_time()
            try:
                self._step(self._kernel, self._next)
                self._next += 1
            except Stopped as stop:
                self._note(stop)

    def close(self) -> None:
        if self._kernel:
            self._run.budget.close(self._kernel)
        self._kernel, self.forks = None, {}

    def _start_again(self) -> Kernel:
        self.close()
        self._run.budget.require_time()
        self._next = 0
        kernel = Kernel(self._run.source, self._plan.files, self._plan.assignment.settings.limits)
        self._run.budget.kernels.append(kernel)
        return kernel

    def _step(self, kernel: Kernel, index: int) -> None:
        run, plan = self._run, self._plan
        cell, seconds = plan.cells[index], plan.seconds_allowed(index)
        namespace, left_out_for = kernel.namespace(seconds), run.stops.get(index)
        with _between_cells():
            if index == 0 or index in plan.seeded_at:
                namespace.ask(["begin_question", plan.seed])
            if left_out_for:
                namespace.ask(["note_skipped", cell.source, f"Cell {cell.number} {left_out_for}."])
        if cell.kind == "code" and not left_out_for:
            # What a cell shows after the notebook has finished may hold hidden inputs.
            shown = Cell(number=cell.number, kind="code", source="") if run.finished else cell
            shown.outputs, shown.trouble, shown.problem = [], None, ""
            kernel.run_cell(cell.source, shown.outputs, seconds)
            if run.examining:
                kernel.examine(seconds)
            self._note_error(shown, namespace)
        with _between_cells():
            for place in [] if run.examining else self._copies:
                if place.copy_at == index + 1 and (fork := kernel.snapshot(seconds)):
                    self.forks[place] = fork

    def _note_error(self, cell: Cell, namespace: KernelNamespace) -> None:
        errors = [output for output in cell.outputs if output.get("output_type") == "error"]
        if not errors:
            return
        with _between_cells():
            cell.trouble = trouble_in(namespace.ask(["last_trouble"])) or Trouble("raised")
        self._run.look_at_disk(namespace.kernel, cell.trouble)
        name, text = errors[-1].get("ename"), _CELL_FILE.sub("", str(errors[-1].get("evalue")))
        cell.problem = shorten(text if name == "UnfilledBlank" else f"It raised {name}: {text}")

    def _note(self, stop: Stopped) -> None:
        run = self._run
        if stop.blame in ("unknown", "killed") and not run.examining:
            run.examining = True
            return
        run.note_kill(stop)
        if stop.blame == "machine":
            run.machine_trouble = f"A cell {stop}. The grader may have been overloaded."
            self._dead_end = self._next, run.machine_trouble
        elif run.finished:
            self._dead_end = self._next, "A cell that had run before was stopped in a second run."
        else:
            index = self._culprit(stop)
            run.stops[index] = str(stop)
            cell = self._plan.cells[index]
            cell.trouble = Trouble("stopped", detail=str(stop))
            cell.problem = f"It {stop}, so it was stopped and left out."
            if len(run.stops) >= MOST_STOPPED_CELLS:
                reason = f"Grading ended after {MOST_STOPPED_CELLS} cells had to be stopped."
                self._dead_end = self._next, reason

    def _culprit(self, stop: Stopped) -> int:
        """A stop between cells comes from what the last one left running."""
        for index in range(self._next, -1, -1):
            if self._plan.cells[index].kind == "code" and index not in self._run.stops:
                return index
        raise RuntimeError(f"The kernel {stop} before it ran any cell.")


@contextlib.contextmanager
def _between_cells() -> Iterator[None]:
    try:
        yield
    except Stopped as stop:
        raise Stopped(str(stop), "unknown" if stop.blame == "step" else stop.blame) from stop

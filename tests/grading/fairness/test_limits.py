"""Stops that are ours, the machine's or too many go to a person, and are never a zero."""

import contextlib
import os
import subprocess
import sys
import threading

import pytest
from msgspec.structs import replace

from autograder.grading.loop import Place
from autograder.grading.plan import make_plan
from autograder.grading.run import Budget, NotebookRun
from autograder.records.limits import Limits
from autograder.records.results import Cell
from autograder.runtime.host import usage
from autograder.runtime.host.kernel import Kernel
from autograder.runtime.protocol import GaveUp
from tests.grading.fairness.grading import grade, grader
from tests.grading.fairness.misbehaving import CRASH, IF_HIDDEN, SPIN, in_predict
from tests.grading.fairness.suite import Case, after


def kernel_with(**limits):
    return contextlib.closing(Kernel(grader().kernels, {}, Limits(**limits)))


@contextlib.contextmanager
def running(sources, source=None, **limits):
    assignment = replace(grader().assignment, cell_seconds={}, questions=())
    assignment = replace(assignment, settings=replace(assignment.settings, limits=Limits(**limits)))
    cells = [Cell(number=n, kind="code", source=text) for n, text in enumerate(sources, 1)]
    plan, budget = make_plan(assignment, cells, {}), Budget(assignment.settings.limits)
    with contextlib.closing(NotebookRun(plan, source or grader().kernels, budget)) as run:
        yield run


def spin(seconds):
    return SPIN.replace("+ 20", f"+ {seconds}")


def test_after_many_stops_earlier_questions_keep_their_marks():
    change = after("flat line", *["import os; os._exit(0)"] * 13)
    case = Case("many-stops", change, (2, 4, None), "after 12 cells had to be stopped")
    case.verify(grade([case])[case.name])


def test_a_stop_in_a_hidden_check_changes_nothing_visible():
    cases = [Case(f"x{i}", in_predict(CRASH, when)) for i, when in enumerate(["False", IF_HIDDEN])]
    calm, crashed = map(grade(cases).get, ["x0", "x1"])
    assert [(c.outputs, c.problem) for c in crashed.cells] == [
        (c.outputs, c.problem) for c in calm.cells
    ]
    assert [q.checks[0] for q in crashed.questions[:3]] == [q.checks[0] for q in calm.questions[:3]]


def test_the_cell_that_passes_the_notebooks_limit_is_left_out():
    with running([spin(0.2), spin(20), "x = 1"], submission_seconds=1) as run:
        run.finish()
        assert run.stops == {1: "took the notebook past its 1 seconds of computing"}


def test_stopped_cells_have_a_budget_together():
    with running([SPIN] * 10, cell_seconds=0.3, submission_seconds=0.6) as run:
        with pytest.raises(GaveUp, match="used up the time"):
            run.advance_to(Place("last", end=10), in_copy=False)
        assert 1 < len(run.stops) < 5


def test_a_wait_for_the_processor_is_not_counted():
    """Rivals on its core keep the cell running for longer than it may compute."""
    waits = "import time\nend = time.monotonic() + 2\nwhile time.monotonic() < end: pass"
    with kernel_with() as kernel, contextlib.ExitStack() as cleanup:
        core, process = [min(os.sched_getaffinity(0))], kernel._process.children()[0]
        os.sched_setaffinity(process.pid, core)
        for _ in range(4):
            rival = cleanup.enter_context(subprocess.Popen([sys.executable, "-S", "-c", SPIN]))
            cleanup.callback(rival.kill)
            os.sched_setaffinity(rival.pid, core)
        outputs = []
        # It runs for two seconds however the core is shared, and its share is a half at most.
        kernel.run_cell(f"{waits}\nprint('done')", outputs, 1.5)
        assert outputs[0].text == "done\n"


def test_the_wall_clock_backstop_asks_a_person(monkeypatch):
    monkeypatch.setattr("autograder.runtime.host.watchdog._WALL_CLOCK_FACTOR", 0.02)
    with running(["x = 1", SPIN]) as run:
        run.finish()
        assert run.stops == {}
        assert "overloaded" in run.machine_trouble


def test_a_broken_watchdog_stops_the_kernel_and_is_our_failure(monkeypatch):
    with kernel_with() as kernel:
        monkeypatch.setattr(usage, "process_use", lambda _: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            kernel.run_cell(SPIN, [], 30)
        assert kernel.stopped


def test_a_kernel_killed_from_outside_is_run_again():
    with running(["x = 1", "import time; time.sleep(0.5); print('done')"]) as run:
        victim = run._first.kernel_at(1)._process.children()[0]
        threading.Timer(0.1, victim.kill).start()
        run.finish()
        assert (run.stops, run.plan.cells[1].outputs[0]["text"]) == ({}, "done\n")


def test_without_a_sandbox_the_network_and_input_fail_as_in_grading():
    sources = ["import urllib.request as r; r.urlopen('https://course.invalid/x')", "input()"]
    with running(sources, replace(grader().kernels, isolation="none")) as run:
        run.finish()
        network, typed = (cell.outputs[0]["evalue"] for cell in run.plan.cells)
    assert "The grader has no network" in network
    assert "Nobody can answer input()" in typed


def test_a_later_cell_can_update_a_display_that_follows_printed_lines():
    shows = "for n in range(3): print(n, flush=True)\nshown = display(1, display_id=True)"
    with running([shows, "shown.update(2)"]) as run:
        run.finish()
        assert run.stops == {}
        assert run.plan.cells[0].outputs[1]["data"] == {"text/plain": "2"}

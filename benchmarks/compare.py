"""Times us, nbgrader and Otter on the same work. Run it alone on an idle machine.

python benchmarks/compare.py                  # everything: 30 to 45 minutes
python benchmarks/compare.py cold overhead    # some parts
"""

import argparse
import compileall
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
from tools import BIN, ENVIRONMENT, PROCESSES, Nbgrader, Otter, Ours, finish, save_figures
from workloads import DATA, MILLION_ROWS, SCIKIT_LEARN, SMALL_TORCH, many_cells, with_torch

import autograder
from autograder.assignment.load import load_assignment
from autograder.grading.grader import Grader
from autograder.records.submission import Submission

OWN_COMPUTING = """
import contextlib, io, statistics, sys, time
seconds = []
for _ in range(8):
    began = time.perf_counter()
    with contextlib.redirect_stdout(io.StringIO()):
        exec(sys.argv[1], {})
    seconds.append(time.perf_counter() - began)
print(statistics.median(seconds[1:]))
"""


def timed(action):
    began = time.perf_counter()
    outcome = action()
    return time.perf_counter() - began, outcome


def median_seconds(action, repeats=3):
    return statistics.median(timed(action)[0] for _ in range(repeats))


def own_seconds(workload, folder):
    """The notebook's code in a plain Python that has run it before. No output is rendered."""
    cells = [f"{task.name} = {task.answer}\n{task.provided}" for task in workload.tasks]
    command = [sys.executable, "-c", OWN_COMPUTING, "\n".join([workload.setup, *cells])]
    return float(subprocess.check_output(command, cwd=folder, env=ENVIRONMENT))


def show(title, seconds, target):
    ours, *peers = seconds.values()
    figures = ", ".join(f"{name} {value:.2f} s" for name, value in seconds.items())
    ratio = f" -> {min(peers) / ours:.1f}x (target {target}x)" if peers else ""
    print(f"{title}: {figures}{ratio}", flush=True)


def whole_class(workload, students, target):
    def part(folder, options):
        count, seconds = options.students or students, {}
        for kind in [Ours] if options.no_peers else [Ours, Nbgrader, Otter]:
            tool = kind(workload, folder)
            tool.prepare(count)
            seconds[tool.name], scores = timed(tool.grade)
            assert scores == {f"s{n}": workload.score(n) for n in range(count)}, tool.name
        own = own_seconds(workload, folder / Ours.name / "work")
        show(f"{count} submissions, {workload.name} ({own:.2f} s of its own)", seconds, target)

    return part


def training(folder, options):
    """Machines differ threefold on this loop, so a trial finds how many epochs take 2 s."""
    seconds_per_epoch = own_seconds(with_torch("trial", epochs=200), DATA.parents[1]) / 200
    workload = with_torch("training", epochs=round(2 / seconds_per_epoch))
    whole_class(workload, 40, target=3)(folder, options)


def against_otter(title, job):
    def part(folder, options):
        for workload in (SCIKIT_LEARN, SMALL_TORCH):
            seconds = {}
            for kind in [Ours] if options.no_peers else [Ours, Otter]:
                tool = kind(workload, folder / workload.name)
                tool.prepare(1)
                assert tool.grade_one() == workload.score(0)
                seconds[tool.name] = median_seconds(getattr(tool, job))
            show(f"{title}, {workload.name}", seconds, 2)

    return part


def added_time(title, workload, folder, saved_megabytes=0):
    """Through the Python API once it is warm, and through the command from cold."""
    tool = Ours(workload, folder / title)
    tool.prepare(21)
    paths = sorted((tool.folder / "class").iterdir())
    for path in paths if saved_megabytes else ():
        save_figures(path, saved_megabytes)
    with Grader(load_assignment(tool.folder / "work"), jobs=1) as grader:
        submissions = [Submission(student_id=path.stem, notebook=str(path)) for path in paths]
        graded = [timed(lambda one=one: list(grader.grade([one]))) for one in submissions]
    assert all(result.status == "graded" for _, (result,) in graded)
    own = own_seconds(workload, tool.folder / "work")
    total = statistics.median(seconds for seconds, _ in graded)
    print(f"{title}: {total:.3f} s - {own:.3f} s of its own -> {total - own:.3f} s added; ", end="")
    print(f"the command on one: {median_seconds(tool.grade_one):.2f} s", flush=True)


def overhead(folder, options):
    added_time("40 cells, 20 checks (target 0.25 s)", many_cells(20), folder)


def large(folder, options):
    added_time("200 cells, 100 checks", many_cells(100), folder)
    added_time("40 cells, 20 MB of saved figures", many_cells(20), folder, saved_megabytes=20)
    added_time("A frame of a million rows", MILLION_ROWS, folder)


def start_up(folder, options):
    commands = {
        "autograder --help": [BIN / "autograder", "--help"],
        "import autograder": [sys.executable, "-c", "import autograder"],
    }
    for title, command in commands.items():
        seconds = median_seconds(lambda command=command: subprocess.check_output(command), 9)
        print(f"{title}: {seconds:.3f} s (target 0.3 s)", flush=True)


def scale(folder, options):
    each = {}
    for students in (100, 1000):
        tool = Ours(SCIKIT_LEARN, folder / str(students))
        tool.prepare(students)
        began, coordinator, peak = time.perf_counter(), tool.start_grading(), 0
        watched = psutil.Process(coordinator.pid)
        while coordinator.poll() is None:
            peak = max(peak, watched.memory_info().rss)
            time.sleep(0.05)
        finish(coordinator)
        each[students] = (time.perf_counter() - began) / students
        print(f"{students}: {each[students]:.3f} s each, coordinator {peak >> 20} MB", flush=True)
    print(f"1000 against 100: {each[1000] / each[100]:.2f} (target 1.10, under 300 MB)", flush=True)


PARTS = {
    "start-up": start_up,
    "overhead": overhead,
    "large": large,
    "scikit-learn": whole_class(SCIKIT_LEARN, 100, target=10),
    "small-torch": whole_class(SMALL_TORCH, 100, target=10),
    "training": training,
    "cold": against_otter("One submission from cold", "grade_one"),
    "build": against_otter("Build", "build"),
    "scale": scale,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--students", type=int, help="another class size")
    parser.add_argument("--no-peers", action="store_true")
    options = parser.parse_args()
    compileall.compile_dir(autograder.__path__[0], quiet=1)  # as pip did for the peers
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:PROCESSES])
    for name in options.parts or PARTS:
        with tempfile.TemporaryDirectory() as folder:
            PARTS[name](Path(folder), options)


if __name__ == "__main__":
    main()

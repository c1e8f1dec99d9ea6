"""A real Dask scheduler with two worker processes, on loopback."""

import contextlib
import os
import socket
import subprocess
import sys
import tempfile

import dask
import pytest
from distributed import Client

import autograder
from autograder.assignment.load import load_assignment
from tests.notebooks import code, edit, save, solution_cells

STUDENTS = 16


@pytest.fixture
def cluster(tmp_path):
    def start(*arguments):
        (home := tmp_path / f"node-{len(processes)}").mkdir()
        command = [
            sys.executable,
            "-m",
            "dask",
            *arguments,
            "--host",
            "127.0.0.1",
            "--no-dashboard",
        ]
        process = subprocess.Popen(command, cwd=home, env=os.environ | {"TMPDIR": str(short)})
        processes.append(process)
        stack.callback(process.wait)
        stack.callback(process.terminate)

    processes, listing = [], tmp_path / "scheduler.json"
    with contextlib.ExitStack() as stack:
        short = stack.enter_context(tempfile.TemporaryDirectory())  # socket paths are limited
        start(
            "scheduler",
            "--port",
            "0",
            "--dashboard-address",
            "127.0.0.1:0",
            "--scheduler-file",
            listing,
        )
        for _ in range(2):
            start("worker", "--scheduler-file", listing, "--nthreads", "1", "--no-nanny")
        with Client(scheduler_file=str(listing), timeout=120, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
            yield client.scheduler.address, *processes[:2]


@pytest.fixture
def generated_class(built_scaffold, tmp_path):
    assignment = load_assignment(built_scaffold[0])
    (folder := tmp_path / "class").mkdir()
    for number in range(STUDENTS):
        (own := folder / f"s{number}").mkdir()
        (own / "offset.py").write_text(f"MINUTES = {number / 3}")
        cells = [code("from offset import MINUTES"), *solution_cells(assignment)]
        edit(cells, "predict(to_features(rows))", "predict(to_features(rows)) + MINUTES")
        if number == 1:  # the model's points then come by follow-through
            edit(cells, 'trips.dropna(subset=["minutes"])', "?")
        save(cells, own / "trips.ipynb")
    (folder / "cut.ipynb").write_text('{"cells": [')
    return folder


def test_grades_are_the_same_when_a_worker_is_killed(built_scaffold, generated_class, cluster):
    course, out = built_scaffold[0], generated_class.parent
    address, _, worker = cluster

    def kill_one(stage, done, total):
        if done == 5:
            worker.kill()

    local = autograder.grade(course, generated_class, out / "local")
    (blank_first,) = (row for row in local.rows if row.student_id == "s1")
    assert (blank_first.questions["clean"], blank_first.questions["model"]) == (0, 6)
    whole = autograder.grade(course, generated_class, out / "whole", scheduler=address)
    wounded = autograder.grade(
        course, generated_class, out / "wounded", scheduler=address, progress=kill_one
    )
    assert worker.wait(10) == -9
    assert len({row.score for row in local.rows}) > 5
    assert whole.grades_csv.read_text() == local.grades_csv.read_text()
    assert wounded.grades_csv.read_text() == local.grades_csv.read_text()


@pytest.mark.slow
def test_a_lost_scheduler_is_a_clear_error(built_scaffold, generated_class, cluster):
    course, out = built_scaffold[0], generated_class.parent / "out"
    address, scheduler, _ = cluster

    def kill_it(stage, done, total):
        if done == 3:
            scheduler.kill()

    with pytest.raises(autograder.AutograderError, match="broke off"):
        autograder.grade(course, generated_class, out, scheduler=address, progress=kill_it)
    assert 0 < autograder.grade(course, generated_class, out).graded <= STUDENTS + 1 - 3


def test_a_missing_scheduler_is_a_clear_error(built_scaffold, tmp_path):
    course, built = built_scaffold
    with socket.socket() as silent, dask.config.set({"distributed.comm.timeouts.connect": "0.5s"}):
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(autograder.AutograderError, match="cannot be reached"):
            autograder.grade(course, built.samples, tmp_path, scheduler=address)

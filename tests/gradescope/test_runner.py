import contextlib
import shutil
import time

import pytest

from autograder.gradescope.runner import Runner
from autograder.local.submit import submit
from tests.gradescope.container import scored, seen_by_student
from tests.local.small_course import sample_cells, unpack
from tests.notebooks import code, edit, insert_after, save


def test_a_late_zip_from_submit(container, tmp_path):
    folder = unpack("student.zip", tmp_path) / "small"
    (folder / "mine.py").write_text("ANSWER = 44")
    cells = edit(sample_cells(), "double(25) - 8", "__import__('mine').ANSWER")
    shutil.copy(submit(save(cells, folder / "small.ipynb")).archive, container.submission)
    container.configure(late={"percent_per_day": 10}, gradescope={"leaderboard": ["guess"]})
    container.describe("2027-03-03T09:00:00.000000-08:00")
    results = container.run()
    assert scored(results) == [1, 2, 1, 1, 3]
    assert results["score"] == pytest.approx(8 * 0.8)
    assert "2 days late, so it loses 20%" in results["output"]
    assert "staff mark the written questions: 3" in results["output"]
    assert results["leaderboard"] == [{"name": "Guess: distance", "value": 2, "order": "asc"}]
    near = results["tests"][-1]
    assert (near["visibility"], near["max_score"], near["status"]) == (
        "after_published",
        4,
        "failed",
    )
    assert "The distance is too high" in near["output"]
    assert "distance" not in seen_by_student(results)


def test_the_notebook_reaches_neither_source_nor_results_nor_hidden_inputs(container):
    root = container.root
    attempts = f"""
import contextlib, pathlib
seen = []
with contextlib.suppress(OSError):
    seen.append(pathlib.Path("{root}/source/assignment/holdout/secret.csv").read_text())
with contextlib.suppress(OSError):
    pathlib.Path("{root}/results/forged").write_text("")
def double(x):
    seen.append(x)
    return 2 * x"""
    cells = insert_after(sample_cells(), "def double", code(attempts))
    container.hand_in(edit(cells, "double(25) - 8", "int(f'seen: {seen}')"))
    results = container.run()
    assert scored(results) == [1, 2, 0, 0, 0]
    assert "seen: [2]" in seen_by_student(results)
    assert [path.name for path in (root / "results").iterdir()] == ["results.json"]


def test_finished_questions_keep_their_hidden_points_when_time_is_short(container):
    container.hand_in(edit(sample_cells(), "double(25) - 8", "sum(iter(int, 1))"))
    results = container.run(module="tests.gradescope.short_of_time")
    assert scored(results) == [1, 2, 0, 0, 0]
    assert "GRADING DID NOT FINISH" in results["output"]
    assert all(test["output"].startswith("Not graded") for test in results["tests"][2:])


def test_results_so_far_outlast_a_kill(container):
    container.hand_in(edit(sample_cells(), "double(25) - 8", "__import__('time').sleep(99)"))
    with container.start() as runner:
        while runner.poll() is None:
            with contextlib.suppress(FileNotFoundError):
                if container.results()["score"]:
                    runner.kill()
            time.sleep(0.05)
    assert scored(container.results()) == [1, 0, 0, 0, 0]
    assert "GRADING DID NOT FINISH" in container.results()["output"]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({}, "No file was handed in"),
        ({"small.pdf": "%PDF"}, "No notebook (.ipynb) was handed in"),
        ({"small.zip": "PK"}, "not a whole zip"),
        ({"a.ipynb": "{", "b.ipynb": "["}, "Several notebooks could be the answer"),
    ],
)
def test_nothing_to_grade(container, files, cause):
    for name, text in files.items():
        (container.submission / name).write_text(text)
    Runner(container.root).run()
    results = container.results()
    assert results["output"].startswith("NOT GRADED")
    assert cause in results["output"]
    assert (results["score"], results["extra_data"]["counted"]) == (0, False)


def test_a_truncated_notebook(container):
    (container.submission / "small.ipynb").write_text('{"cells": [')
    assert "NOT GRADED. small.ipynb ends too early" in container.run()["output"]


def test_our_failure_is_called_ours(container):
    container.hand_in(sample_cells())
    (container.root / "source/assignment/checks/hidden.py").write_text("import not_installed")
    with container.start() as runner:
        assert "checks/hidden.py, line 1: ModuleNotFoundError" in runner.stdout.read()
    assert "not your fault" in container.results()["output"]


def test_an_attempt_too_many_keeps_the_last_results(container):
    container.hand_in(sample_cells())
    container.configure(gradescope={"attempts_per_day": 1})
    tests = [{"name": "Near", "score": 7, "visibility": "after_published"}]
    last = {"submission_time": "2027-03-01T08:00:00.000000-08:00", "score": "7.0"}
    container.describe(
        "2027-03-01T09:00:00-08:00", previous_submissions=[last | {"results": {"tests": tests}}]
    )
    Runner(container.root).run()
    results = container.results()
    assert (results["score"], results["tests"]) == (7, tests)
    assert "submit it again from 02 March, 08:01 UTC-08:00" in results["output"]


@pytest.mark.slow
def test_the_image_is_refused_if_the_solution_loses_points_in_it(container):
    (container.root / "source/assignment/holdout/secret.csv").write_text("x\n1\n")
    with container.start("--prove") as runner:
        assert "double earns 1, not 3" in runner.stdout.read().replace(".0", "")
    assert runner.returncode == 1

import contextlib
import shutil
import time
from datetime import UTC, datetime, timedelta

import pytest

from autograder.gradescope import runner as runner_module
from autograder.gradescope.runner import Runner
from autograder.local.submit import submit
from autograder.records.holds import Hold
from autograder.records.results import CheckResult, Metric, QuestionResult, SubmissionResult
from tests.gradescope.container import scored, seen_by_student
from tests.local.small_course import sample_cells, unpack
from tests.notebooks import code, edit, insert_after, save


def needs_review(results):
    return any("needs_review" in test["tags"] for test in results["tests"])


@pytest.mark.sandbox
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


@pytest.mark.sandbox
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


@pytest.mark.sandbox
def test_finished_questions_keep_their_hidden_points_when_time_is_short(container):
    container.hand_in(edit(sample_cells(), "double(25) - 8", "sum(iter(int, 1))"))
    results = container.run(module="tests.gradescope.short_of_time")
    assert scored(results) == [1, 2, 0, 0, 0]
    assert "GRADING DID NOT FINISH" in results["output"]
    assert all(test["output"].startswith("Not graded") for test in results["tests"][2:5])
    assert needs_review(results)


@pytest.mark.sandbox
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
    assert needs_review(results)


@pytest.mark.sandbox
def test_a_truncated_notebook(container):
    (container.submission / "small.ipynb").write_text('{"cells": [')
    assert "NOT GRADED. small.ipynb ends too early" in container.run()["output"]


def test_our_failure_is_called_ours(container):
    container.hand_in(sample_cells())
    (container.root / "source/assignment/checks/hidden.py").write_text("import not_installed")
    with container.start() as runner:
        assert "checks/hidden.py, line 1: ModuleNotFoundError" in runner.stdout.read()
    assert "not your fault" in container.results()["output"]


FIRST, SECOND, THIRD = (f"2026-03-01T{hour}:00:00-08:00" for hour in ("08", "09", "10"))


def previous(time, results):
    return {"submission_time": time, "score": str(results["score"]), "results": results}


@pytest.mark.sandbox
def test_an_attempt_too_many_keeps_the_last_results_until_the_autograder_changes(container):
    container.configure(gradescope={"attempts_per_day": 1})
    container.hand_in(sample_cells())
    container.describe(FIRST)
    first = container.run()
    container.describe(SECOND, previous_submissions=[previous(FIRST, first)])
    second = container.run()
    assert (second["score"], second["tests"]) == (first["score"], first["tests"])
    assert "submit it again from 02 March, 08:01 UTC-08:00" in second["output"]

    hidden = container.root / "source/assignment/checks/hidden.py"
    hidden.write_text(hidden.read_text() + "\n# mended\n")
    regraded = container.run()
    assert "graded all the same" in regraded["output"]
    assert "Public checks" in regraded["output"]
    assert not needs_review(regraded)


@pytest.fixture
def run_with(container, monkeypatch):
    """Runs the runner on a result in which one public and one hidden check give these scores."""
    container.hand_in(sample_cells())
    container.configure(gradescope={"attempts_per_day": 1, "leaderboard": ["guess"]})
    container.describe(FIRST)

    def check(score, hidden):
        return CheckResult(
            id="c",
            title="A check",
            hidden=hidden,
            points=1,
            score=score,
            status="passed" if score else "failed",
            metrics=(Metric("distance", 2, 0, 9, False),),
        )

    def run_with(*holds, public=1, hidden=1):
        guess = QuestionResult(name="guess", score=0, checks=(check(public, 0), check(hidden, 1)))
        questions = (QuestionResult(name="double", score=0), guess)
        result = SubmissionResult(student_id="", status="graded", questions=questions, holds=holds)
        monkeypatch.setattr(runner_module, "grade_here", lambda *_: result)
        Runner(container.root).run()
        return container.results()

    return run_with


def test_kept_results_are_handed_on_but_not_past_a_new_due_date(container, run_with):
    first = previous(FIRST, run_with(hidden=0))
    container.describe(SECOND, previous_submissions=[first])
    history = [first | {"results": None}, previous(SECOND, run_with())]
    container.describe(THIRD, previous_submissions=history)
    assert run_with()["score"] == 1
    extended = [{"assignment": {"due_date": "2027-04-01T00:00:00-08:00"}}]
    container.describe(THIRD, previous_submissions=history, users=extended)
    assert run_with()["score"] == 2


def test_a_regrade_that_lowers_a_kept_score_goes_to_staff_and_leaks_nothing(container, run_with):
    released = {"score": 2, "extra_data": {"format": 1, "counted": True, "free": []}}
    container.describe(SECOND, previous_submissions=[previous(FIRST, released)])
    same, lower = run_with(), run_with(hidden=0)
    assert (needs_review(same), needs_review(lower)) == (False, True)
    assert seen_by_student(same) == seen_by_student(lower)


@pytest.mark.parametrize(
    ("scores", "minutes_ago", "score"),
    [
        ([None], 0, 2),
        ([1.5, None], 0, 1.5),
        ([0, None], 0, 2),  # that 0 may have meant "not graded"
        ([1.5, None], 600, 2),  # a rerun
    ],
)
def test_an_earlier_submission_without_a_score_is_never_a_zero(
    container, run_with, scores, minutes_ago, score
):
    created = datetime.now(UTC) - timedelta(minutes=minutes_ago)
    history = [
        {"submission_time": (created - timedelta(hours=5 - n)).isoformat(), "score": earlier}
        for n, earlier in enumerate(scores)
    ]
    container.describe(created.isoformat(), previous_submissions=history)
    assert run_with()["score"] == score


@pytest.mark.parametrize(
    ("kind", "advice", "counted"),
    [
        ("machine", "Submit again", False),
        ("other_assignment", "Submit the right notebook", False),
        ("missing_file", "every file", True),
        ("solution_fails", "Tell the course staff", True),
    ],
)
def test_a_held_result_says_that_it_is_not_final(
    container, run_with, capsys, kind, advice, counted
):
    results = run_with(Hold(kind=kind, cause="SECRET failed.", question="guess"), public=0)
    assert results["output"].startswith("NOT FINAL")
    assert advice in results["output"]
    assert needs_review(results)
    assert "SECRET" not in str(results)
    assert "SECRET" in capsys.readouterr().out
    assert ("leaderboard" in results) == counted
    container.describe(SECOND, previous_submissions=[previous(FIRST, results)])
    assert ("attempt 1 of 1" in run_with()["output"]) != counted


def test_a_hold_on_a_hidden_check_waits_with_the_hidden_checks(run_with):
    held = run_with(Hold(kind="solution_fails", cause="It fails.", question="guess"), hidden=0)
    assert needs_review(held)
    assert seen_by_student(held) == seen_by_student(run_with())


def test_trouble_that_a_notebook_can_cause_gives_no_free_look_at_hidden_checks(container, run_with):
    container.configure(gradescope={"hidden_checks": "visible"})
    trouble = Hold(kind="machine", cause="Python was killed.")
    assert run_with(trouble, hidden=0)["extra_data"]["counted"]
    free = run_with(trouble, public=0)
    assert not free["extra_data"]["counted"]
    assert [t["visibility"] for t in free["tests"] if "score" in t] == [
        "visible",
        "after_published",
    ]


def test_a_score_is_not_final_under_a_late_policy_without_the_dates(container, run_with):
    container.describe("yesterday")
    assert not needs_review(run_with())
    container.configure(late={"percent_per_day": 10})
    results = run_with()
    assert results["output"].startswith("NOT FINAL. Gradescope's dates could not be read")
    assert needs_review(results)


@pytest.mark.slow
def test_the_image_is_refused_if_the_solution_loses_points_in_it(container):
    (container.root / "source/assignment/holdout/secret.csv").write_text("x\n1\n")
    with container.start("--prove") as runner:
        assert "double earns 1, not 3" in runner.stdout.read().replace(".0", "")
    assert runner.returncode == 1

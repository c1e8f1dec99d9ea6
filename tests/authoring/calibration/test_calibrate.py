import statistics

import pytest
from click.testing import CliRunner

from autograder.authoring.calibration.bars import AnswerSpread, MetricBar
from autograder.authoring.calibration.findings import bar_cautions
from autograder.authoring.calibration.run import calibrate
from autograder.authoring.calibration.text import as_text
from autograder.cli import main
from autograder.records.results import Metric
from tests.authoring.calibration.course import answer, make_course


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    return make_course(
        tmp_path_factory.mktemp("course"),
        rougher=answer("normal(2,", "normal(3,"),
        far_off=answer("normal(2,", "normal(8,", wrong=True),
        in_feet=answer("metres", "feet", wrong=True),
        exotic='needs = ["no_such_library"]',
    )


@pytest.fixture(scope="module")
def sound(course):
    return calibrate(course, course.parent, seeds=5, answer_seeds=3)


def run(*arguments):
    return CliRunner().invoke(main, ["calibrate", *map(str, arguments)])


def test_every_answer_is_run_on_different_seeds(sound):
    (bar,) = sound.bars
    found = {name: (spread.role, len(set(spread.values))) for name, spread in bar.spreads.items()}
    assert found == {
        "solution": ("correct", 5),
        "rougher": ("correct", 3),
        "far_off": ("wrong", 3),
        "in_feet": ("caught elsewhere", 3),
    }
    assert sound.faults == []
    assert sound.cautions == ["exotic was not tried: no_such_library is not installed."]
    assert sound.plot.read_bytes().startswith(b"\x89PNG")


def test_the_proposal_comes_from_the_worst_correct_answer_and_the_best_wrong_one(sound):
    (bar,) = sound.bars
    values = {name: spread.values for name, spread in bar.spreads.items()}
    deviation = max(map(statistics.stdev, (values["solution"], values["rougher"])))
    assert 0 <= bar.proposed_full(4) - (statistics.mean(values["rougher"]) + 4 * deviation) < 0.01
    assert bar.proposed_full(0) >= max(values["rougher"])
    assert 0 <= min(values["far_off"]) - bar.proposed_zero() < 0.01
    assert bar.constant == 10
    assert f"Proposed: full={bar.proposed_full(4):g}, zero=" in as_text(sound)


def test_confirmation_runs_correct_answers_on_fresh_seeds(course, sound):
    confirmed = calibrate(course, course.parent, confirm=True, seeds=2)
    assert [trial.name for trial in confirmed.trials] == ["solution", "rougher"]
    assert not confirmed.trials[0].results.keys() & sound.trials[0].results.keys()
    assert "earns full marks  on 2 of 2 seeds" in as_text(confirmed)


def test_it_fails_when_a_constant_or_a_wrong_answer_passes_or_a_correct_one_does_not(tmp_path):
    lucky = answer("normal(2,", "normal(8,", wrong=True)
    folder = make_course(tmp_path, 11, 15, lucky=lucky, unlucky=answer("normal(2,", "normal(13,"))
    result = run(
        folder, "--seeds", 2, "--answer", "lucky", "--answer", "unlucky", "--out", tmp_path
    )
    said = " ".join(result.output.split())
    assert result.exit_code == 1
    assert "a constant prediction scores 10 and passes" in said
    assert "lucky is wrong but passes question guess on 2 of 2 seeds" in said
    assert "unlucky is correct but loses points in question guess on 2 of 2 seeds" in said
    assert "solution" not in said


def test_a_bar_that_the_solution_misses_gets_a_proposal(tmp_path):
    found = calibrate(make_course(tmp_path, full=1), tmp_path, seeds=2)
    assert 2 < found.bars[0].proposed_full(4) < 3
    assert "loses points in question guess on 3 of 3 seeds, such as 0" in found.faults[0]


def test_a_solution_that_fails_another_check_is_refused(tmp_path):
    folder = make_course(tmp_path, full=1)
    master = folder / "master.py"
    master.write_text(master.read_text().replace("metres", "feet"))
    result = run(folder, "--seeds", 2, "--out", tmp_path)
    assert result.exit_code == 2
    assert "test_unit" in result.output


@pytest.mark.parametrize(
    ("arguments", "says"),
    [(["--seeds", 1], "from 2 to"), (["--margin", -1], "margin"), (["--answer", "x"], "far_off")],
)
def test_a_wrong_call(course, arguments, says):
    result = run(course, *arguments)
    assert result.exit_code == 2
    assert says in result.output


@pytest.mark.parametrize(
    ("solution", "wrong", "constant", "says"),
    [
        ([0.90, 0.91], [0.60, 0.61], 0.5, None),
        ([0.81, 0.83], [0.60, 0.61], 0.5, "solution is only 1.4 standard deviations from losing"),
        ([0.90, 0.91], [0.77, 0.79], 0.5, "weak is only 1.4 standard deviations from passing"),
        ([0.90, 0.90], [0.60, 0.61], 0.5, "the same on every seed"),
        ([0.90, 0.91], [0.60, 0.61], 0.75, "earns part of the points"),
        ([0.90, 0.91], [0.60, 0.61], None, "no constant prediction was tried"),
        ([0.81, 0.99], [0.60, 0.61], 0.5, "no threshold keeps that margin"),
    ],
)
def test_cautions_for_a_metric_where_higher_is_better(solution, wrong, constant, says):
    spreads = {
        "solution": AnswerSpread("solution", True, solution),
        "weak": AnswerSpread("weak", False, wrong, relies_on_bar=True),
    }
    bar = MetricBar("model", "check", Metric("accuracy", 0, 0.8, 0.7, True), spreads, constant)
    cautions = " ".join(bar_cautions(bar, 4))
    assert says in cautions if says else not cautions

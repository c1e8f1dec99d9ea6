"""Calibrating an assignment, or confirming its thresholds on seeds that calibration never uses."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from autograder.assignment.load import load_assignment
from autograder.authoring.answers import read_answers
from autograder.authoring.calibration import findings
from autograder.authoring.calibration.bars import MetricBar, collect_bars
from autograder.authoring.calibration.trials import (
    SOLUTION,
    CalibratingGrader,
    Trial,
    choose_trials,
    run_trials,
)
from autograder.classroom.summary import ShowProgress, quietly
from autograder.errors import AutograderError

MOST_SEEDS = 10_000
_FIRST_SEED, _FIRST_FRESH_SEED = 1, 1_000_001


@dataclass(frozen=True)
class Calibration:
    confirming: bool
    margin: float
    trials: list[Trial]
    bars: list[MetricBar]
    faults: list[str]  # any of these means that the assignment is not fit to hand out
    cautions: list[str]
    plot: Path | None


def calibrate(
    assignment: str | Path,
    out: str | Path = "dist",
    *,
    confirm: bool = False,
    answers: Collection[str] = (),
    seeds: int | None = None,
    answer_seeds: int | None = None,
    margin: float = 4,
    jobs: int | None = None,
    progress: ShowProgress = quietly,
) -> Calibration:
    """`seeds` is for the solution and `answer_seeds` for each other answer."""
    if not all(count is None or 2 <= count <= MOST_SEEDS for count in (seeds, answer_seeds)):
        raise AutograderError(f"The number of seeds must be from 2 to {MOST_SEEDS:,}.")
    if not 0 <= margin <= 100:
        raise AutograderError("The margin must be from 0 to 100 standard deviations.")
    seeds = seeds or (100 if confirm else 20)
    answer_seeds = answer_seeds or min(seeds, 20 if confirm else 10)
    first = _FIRST_FRESH_SEED if confirm else _FIRST_SEED

    with CalibratingGrader(load_assignment(Path(assignment)), jobs=jobs, sandbox=False) as grader:
        loaded, planned, cautions = grader.assignment, [], []
        for trial in choose_trials(grader, read_answers(loaded), answers):
            if missing := ", ".join(trial.answer.missing_modules):
                cautions.append(f"{trial.name} was not tried: {missing} is not installed.")
            elif trial.correct or answers or not confirm:
                count = seeds if trial.name == SOLUTION else answer_seeds
                planned.append((trial, range(first, first + count)))
        run_trials(grader, planned, progress)

    trials = [trial for trial, _ in planned]
    for trial in trials:
        if trial.name == SOLUTION and grader.shortfall:  # the run that would stop a build
            trial.results[loaded.settings.seed] = grader.shortfall
    bars = collect_bars(trials)
    faults = [fault for trial in trials for fault in findings.trial_faults(trial)]
    faults += [fault for bar in bars for fault in findings.bar_faults(bar)]
    cautions += [caution for trial in trials for caution in findings.trial_cautions(loaded, trial)]
    cautions += [caution for bar in bars for caution in findings.bar_cautions(bar, margin)]
    plot = None
    if bars:
        from autograder.authoring.calibration.plot import save_plot

        plot = Path(out) / loaded.name / ("confirmation.png" if confirm else "calibration.png")
        save_plot(bars, margin, plot)
    return Calibration(confirm, margin, trials, bars, faults, cautions, plot)

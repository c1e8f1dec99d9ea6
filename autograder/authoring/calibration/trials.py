"""Grading the solution and the entries of answers/ once for each seed."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from autograder.assignment.notebooks import Draft, solution_draft
from autograder.authoring.answers import Answer
from autograder.classroom.summary import ShowProgress
from autograder.errors import AssignmentError
from autograder.grading.grader import Grader
from autograder.grading.jobs import Job
from autograder.records.results import CheckResult, SubmissionResult

SOLUTION = "solution"


@dataclass(frozen=True)
class Trial:
    """One answer, and its result on each seed."""

    name: str
    answer: Answer
    draft: Draft
    results: dict[int, SubmissionResult] = field(default_factory=dict)

    @property
    def correct(self) -> bool:
        return not self.answer.loses


def choose_trials(
    grader: Grader, answers: dict[str, tuple[Answer, Draft]], wanted: Collection[str]
) -> list[Trial]:
    """The solution, then correct answers, then wrong ones. Nothing `wanted` means all of them."""
    known = {SOLUTION: (Answer(), solution_draft(grader.assignment)), **answers}
    if unknown := set(wanted) - set(known):
        raise AssignmentError(f"No answer is named {min(unknown)}. There are: {', '.join(known)}.")
    trials = [Trial(name, *known[name]) for name in known if name in wanted or not wanted]
    return sorted(trials, key=lambda trial: not trial.correct)


def run_trials(
    grader: Grader, planned: Sequence[tuple[Trial, range]], progress: ShowProgress
) -> None:
    """A wrong answer runs only as far as the questions that it is declared to lose."""
    jobs, owners = [], {}
    for trial, seeds in planned:
        submission = grader.submission_of(trial.name, trial.draft)
        for seed in seeds:
            label = f"{trial.name} on seed {seed}"
            owners[label] = trial, seed
            only = tuple(trial.answer.loses) or None
            named = replace(submission, student_id=label)
            jobs.append(Job(submission=named, seed=seed, only=only, follow_through=False))
    progress(stage := f"Running {len(jobs):,} notebooks", 0, len(jobs))
    for done, result in enumerate(grader.run(jobs), 1):
        if result.problem:
            raise AssignmentError(f"{result.student_id} could not be graded: {result.problem}")
        trial, seed = owners[result.student_id]
        trial.results[seed] = replace(result, cells=())  # outputs would fill the memory
        progress(stage, done, len(jobs))


class CalibratingGrader(Grader):
    """Lets the solution miss the bars that calibration is to set."""

    shortfall: SubmissionResult | None = None  # the reference run, if it missed a bar

    def judge_solution(self, result: SubmissionResult) -> None:
        questions = tuple(
            replace(question, checks=tuple(c for c in question.checks if not _is_excused(c)))
            for question in result.questions
        )
        super().judge_solution(replace(result, questions=questions))
        if questions != result.questions:
            self.shortfall = result


def _is_excused(check: CheckResult) -> bool:
    """It missed a bar, or was skipped for another check, which is judged by itself."""
    return check.status == "skipped" or any(
        metric.value < metric.full if metric.higher_is_better else metric.value > metric.full
        for metric in check.metrics
    )

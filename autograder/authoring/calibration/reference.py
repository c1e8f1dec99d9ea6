"""The solution's reference run, in which calibration lets it miss the bars that it is to set."""

from msgspec.structs import replace

from autograder.grading.grader import Grader
from autograder.records.results import CheckResult, SubmissionResult


class CalibratingGrader(Grader):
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

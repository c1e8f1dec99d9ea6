"""The solution's reference run, in which calibration lets it miss the bars that it is to set."""

from msgspec.structs import replace

from autograder.assignment.expected import start_recording
from autograder.assignment.notebooks import solution_draft
from autograder.grading.grader import Grader
from autograder.grading.jobs import Job
from autograder.grading.shortfalls import require_full_marks
from autograder.records.results import CheckResult, SubmissionResult


class CalibratingGrader(Grader):
    shortfall: SubmissionResult | None = None  # the reference run, if it missed a bar

    def run_solution(self) -> SubmissionResult:
        job = Job(submission=self.submission_of("solution", solution_draft(self.assignment)))
        graded = self._run_one(job, start_recording(self.assignment))
        questions = tuple(
            replace(question, checks=tuple(c for c in question.checks if not _is_excused(c)))
            for question in graded.result.questions
        )
        require_full_marks(self.assignment, replace(graded.result, questions=questions))
        if questions != graded.result.questions:
            self.shortfall = graded.result
        assert graded.recorded
        self._expected = replace(graded.recorded, recording=False)
        return graded.result


def _is_excused(check: CheckResult) -> bool:
    """It missed a bar, or was skipped for another check, which is judged by itself."""
    return check.status == "skipped" or any(
        metric.value < metric.full if metric.higher_is_better else metric.value > metric.full
        for metric in check.metrics
    )

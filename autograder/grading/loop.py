"""The one grading loop: run to a question, check it, report."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple, Protocol

from autograder.assignment.expected import ExpectedValues
from autograder.assignment.model import Assignment
from autograder.checks.kernel_suite import KernelSuite
from autograder.checks.pytest_suite import PytestSuite
from autograder.checks.suite import Check, NotebookState, Suite
from autograder.records.results import CheckResult, Feedback, Trouble
from autograder.runtime.protocol import GaveUp

NOT_RUN = Feedback("Not graded: grading ended before this check.")


class Place(NamedTuple):
    """Where in a notebook a question is checked."""

    question: str
    end: int  # its checks run once the cells before this one have
    # Where a copy is set aside for its hidden checks. Without one, they run with the others.
    copy_at: int | None = None


class Run(Protocol):
    """A notebook in a kernel of ours, or the one that a student has open."""

    def advance_to(self, place: Place, in_copy: bool) -> None:
        """Raises `GaveUp` if the notebook cannot be run that far."""

    def lend_state(self, check: Callable[[NotebookState], CheckResult]) -> CheckResult:
        """Call `check`, within the limits. Raises `GaveUp` if it passes them."""

    def finish(self) -> None:
        """Run the remaining cells, and fix all that the student will see of them."""


def open_suite(assignment: Assignment) -> Suite:
    return KernelSuite(assignment) if assignment.other_tool else PytestSuite(assignment)


def run_checks(
    suite: Suite, run: Run, places: Sequence[Place], expected: ExpectedValues
) -> Iterator[tuple[Place, CheckResult]]:
    """Hidden checks come last, so that their inputs can reach nothing that students see."""
    results: dict[Place, list[CheckResult]] = {place: [] for place in places}
    for in_copy in (False, True):
        for place, earlier in results.items():
            for check in _due(suite, place, in_copy):
                result = _without_prerequisite(check, earlier)
                if result is None:
                    try:
                        run.advance_to(place, in_copy)
                        judge = partial(suite.run, check, earlier=earlier, expected=expected)
                        result = run.lend_state(judge)
                    except GaveUp as reason:
                        result = not_run(check, str(reason))
                earlier.append(result)
                yield place, result
        run.finish()
    suite.finish()


def not_run(check: Check, reason: str) -> CheckResult:
    return check.result("error", feedback=NOT_RUN, trouble=Trouble("gave_up", detail=reason))


def _due(suite: Suite, place: Place, in_copy: bool) -> list[Check]:
    has_copy = place.copy_at is not None
    checks = suite.checks[place.question]
    return [check for check in checks if (check.hidden and has_copy) == in_copy]


def _without_prerequisite(check: Check, earlier: Sequence[CheckResult]) -> CheckResult | None:
    for result in earlier:
        if result.id in check.requires and result.status != "passed":
            if result.trouble and result.trouble.kind == "gave_up":
                return not_run(check, result.trouble.detail)
            feedback = Feedback(f'Not run until "{result.title}" passes.')
            return check.result("skipped", feedback=feedback)
    return None

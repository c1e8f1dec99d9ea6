"""The adapter through which Otter's test files run our checks, in the notebook's own kernel."""

from functools import cached_property
from pathlib import Path

from autograder.assignment.manifest import find_manifest
from autograder.local.live import run_live
from autograder.records.results import CheckResult


class QuestionChecks:
    """Runs all of a question's checks when Otter asks for the first, so `requires` still holds."""

    def __init__(self, folder: str, question: str) -> None:
        self._folder, self._question = Path(folder), question

    def require(self, check: str) -> None:
        """Otter knows only pass and fail, so a partial score fails."""
        result = self._results[check]
        if result.status != "passed" and (said := result.feedback):
            raise AssertionError("\n".join([*said.lines(), result.staff_detail]).strip())
        assert result.status == "passed"

    @cached_property
    def _results(self) -> dict[str, CheckResult]:
        return {found.id: found for found in run_live(find_manifest(self._folder), self._question)}

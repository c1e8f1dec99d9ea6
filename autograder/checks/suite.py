"""An assignment's checks as the grading loop sees them, whichever tool they are written for."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from autograder.assignment.expected import ExpectedValues
from autograder.assignment.model import Assignment
from autograder.records.results import Cell, CheckResult, CheckStatus, Trouble
from autograder.runtime.protocol import Namespace


@dataclass(frozen=True, kw_only=True)
class Check:
    id: str
    title: str
    question: str
    hidden: bool
    points: float
    requires: tuple[str, ...] = ()  # ids of earlier checks of the same question
    hint: str = ""

    def result(self, status: CheckStatus, score: float = 0, **more: Any) -> CheckResult:
        title, trouble = more.pop("title", self.title), more.get("trouble")
        if self.hidden and trouble and trouble.kind != "gave_up":
            more["trouble"] = Trouble(trouble.kind)  # its name and detail can hold hidden inputs
        return CheckResult(
            id=self.id,
            title=title,
            hidden=self.hidden,
            points=self.points,
            status=status,
            score=score,
            **more,
        )


@dataclass(frozen=True)
class NotebookState:
    """A notebook at the end of a question."""

    namespace: Namespace
    last_cell: Cell | None = None  # that has run, where that is known
    is_copy: bool = False  # it was set aside for the question's hidden checks


class Suite(Protocol):
    assignment: Assignment  # with the points of its checks
    checks: dict[str, list[Check]]  # by question

    def run(
        self,
        check: Check,
        state: NotebookState,
        earlier: Sequence[CheckResult],
        expected: ExpectedValues,
    ) -> CheckResult:
        """`earlier` are the question's results so far."""

    def finish(self) -> None:
        """Release what the checks of one notebook shared."""

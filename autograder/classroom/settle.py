"""List the reasons why grades wait, or settle one of them."""

from dataclasses import dataclass
from pathlib import Path

from autograder.classroom import outputs
from autograder.gradebook.settling import HoldGroup, group_holds, settle_holds
from autograder.gradebook.store import Gradebook


@dataclass(frozen=True)
class Settled:
    students: list[str]  # for whom something was decided
    waiting: list[HoldGroup]  # the holds that are still open, by reason


def settle(
    folder: str | Path,
    reason: str | None = None,
    decision: str | None = None,
    *,
    student: str | None = None,
    question: str | None = None,
) -> Settled:
    """Make `decision` for every grade that waits for `reason`, or for one student or question.

    Without a reason, nothing is decided. A decision covers only the facts that it was made on.
    """
    with Gradebook(Path(folder)) as book:
        if reason is None:
            return Settled([], group_holds([book.grade(student)] if student else book.grades()))
        students = settle_holds(book, reason, decision or "", student_id=student, question=question)
        return Settled(students, group_holds(outputs.refresh_all(book)))

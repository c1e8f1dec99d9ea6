"""Who handed work in, what a person made of it, and the grade that follows."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from autograder.records.holds import ADVICE, Hold
from autograder.records.results import Status, SubmissionResult

Platform = Literal["folder", "canvas", "moodle", "blackboard", "brightspace", "gradescope"]


class Student(Struct, frozen=True, kw_only=True):
    """The sender of a submission, as far as the download tells. None of it can be trusted."""

    student_id: str
    name: str = ""
    email: str = ""
    platform: Platform = "folder"
    anonymous: bool = False
    group: str = ""  # students with the same group handed in one submission together
    attempt: str = ""  # the platform's own id for this submission or its file
    submitted_at: datetime | None = None  # in the late policy's zone, if it states none
    marked_late: bool = False  # by the platform
    due: datetime | None = None  # this student's own due date
    due_unknown: bool = False  # the platform may have given an extension that the download lacks


class RubricEntry(Struct, frozen=True, kw_only=True):
    """A rubric item as the gradebook holds it, where markers can edit it."""

    id: int
    question: str
    text: str
    points: float
    version: int = 1
    text_in_master: str = ""  # empty for an item that a marker added


class SavedComment(Struct, frozen=True, kw_only=True):
    id: int
    question: str
    text: str


class Mark(Struct, frozen=True, kw_only=True):
    """A person's work on one question of one submission."""

    override: float | None = None  # wins over the rubric and the checks
    reason: str = ""  # for the override; staff only
    comment: str = ""  # for the student
    rubric_items: tuple[int, ...] = ()  # ids of the chosen entries
    version: int = 0  # save with the version that was read; the gradebook raises it
    marker: str = ""  # who made it, where that is known


class QuestionGrade(Struct, frozen=True, kw_only=True):
    name: str
    score: float | None  # None while it awaits a person
    auto_score: float | None  # what the checks gave
    review_reason: str = ""  # why it awaits a person, unless it is simply a written answer
    mark: Mark = Mark()
    rubric: tuple[RubricEntry, ...] = ()  # the chosen entries
    # The answer changed after it was marked. The mark is kept, and counts once it is saved again.
    stale: bool = False
    mark_waits: bool = False  # the mark's score is on hold, for that reason or another
    points_given: float = 0  # of `score`, for tests that the solution fails too
    answer_digest: str = ""  # equal where the question's cells hold the same text


class Grade(Struct, frozen=True, kw_only=True):
    """One student's final grade: the autograded result, a person's marks and the late policy."""

    student: Student
    status: Status
    score: float | None  # after the penalty; the sum so far if `needs_review`; None with a problem
    max_score: float
    auto_score: float | None  # the autograded questions, with overrides, before the penalty
    auto_max: float
    questions: tuple[QuestionGrade, ...]  # one for each question of the outline, in its order
    result: SubmissionResult  # without its cells
    days_late: int = 0
    late_penalty: float = 0  # points
    open_holds: tuple[Hold, ...] = ()  # staff only: why it is not final, apart from marking
    revision: int = 0  # rises whenever the submission is graded

    @property
    def student_id(self) -> str:
        return self.student.student_id

    @property
    def holds(self) -> tuple[str, ...]:
        """Each open hold in words: its cause and the next step."""
        return tuple(f"{h.description} {ADVICE[h.kind].next_step}" for h in self.open_holds)


class Change(Struct, frozen=True, kw_only=True):
    """A line of the gradebook's history."""

    at: datetime
    action: Literal["graded", "marked", "rubric", "removed", "question", "attempt", "settled"]
    student_id: str = ""
    question: str = ""
    before: str = ""
    after: str = ""
    marker: str = ""  # who made it, where that is known


def format_points(points: float | None) -> str:
    """7 for 7.0, 7.25 for 7.25, and nothing for no score."""
    return "" if points is None else f"{points + 0.0:.4f}".rstrip("0").rstrip(".")

"""What grading one submission found. Terminal, HTML and JSON are views of these records."""

from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from autograder.records.holds import Hold
from autograder.records.outline import Outline

Status = Literal["graded", "needs_review", "unreadable", "grader_error"]
# "skipped": a prerequisite did not pass. "error": the check broke, so a person decides.
CheckStatus = Literal["passed", "partial", "failed", "skipped", "error"]
AWAITS_MARKING = "A written answer awaits marking."  # the review reason when nothing is in doubt


class Feedback(Struct, frozen=True):
    """Why a check did not pass. All of it is plain text and may be shown to the student."""

    summary: str  # holds no student text, so equal summaries mean the same mistake
    expected: str = ""
    actual: str = ""
    hint: str = ""

    def details(self) -> list[tuple[str, str]]:
        """What follows the summary, each with its label."""
        labelled = [("Expected", self.expected), ("Got", self.actual), ("Try", self.hint)]
        return [(label, text) for label, text in labelled if text]

    def lines(self) -> list[str]:
        return [self.summary, *(f"{label}: {text}" for label, text in self.details())]


class Metric(Struct, frozen=True):
    """A measured value, with where full marks and no marks begin."""

    name: str
    value: float
    full: float
    zero: float
    higher_is_better: bool
    constant: float | None = None  # what the best constant prediction scores on the same rows


TroubleKind = Literal[
    "blank",  # a ? was reached, and `name` is its label
    "not_found",  # a check asked for a variable or a file that is not there
    "undefined",  # code used `name`, which nothing had set
    "no_attribute",  # a check asked an object for the attribute `name`
    "missing_module",  # code needed the module `name`, which the grader lacks
    "raised",  # any other error in the student's code
    "stopped",  # it passed a limit, or crashed
    "too_large",  # a value could not be sent
    "no_room",  # the grader's disk is full
    "check_broke",  # the error is in the check's own code
    "gave_up",  # grading ended before this point
]


class Trouble(Struct, frozen=True, omit_defaults=True):
    """Why a cell or a check's request did not end well. Decisions rest on this, never on words."""

    kind: TroubleKind
    name: str = ""
    detail: str = ""
    in_cell: bool = False  # it happened in a cell that the request rests on


class CheckResult(Struct, frozen=True, kw_only=True):
    id: str
    title: str
    hidden: bool
    points: float
    score: float
    status: CheckStatus
    feedback: Feedback | None = None
    staff_detail: str = ""  # never shown to students: it can hold holdout values
    metrics: tuple[Metric, ...] = ()
    trouble: Trouble | None = None  # also never shown to students


class Cell(Struct, kw_only=True, omit_defaults=True):
    """A cell as it was saved, or as the grader ran it. Nothing in a student's can be trusted."""

    number: int  # position in the notebook, from 1
    kind: str  # "code" or "markdown"; as it was saved, also "raw" or anything else
    source: str
    outputs: list[dict[str, Any]] = []  # nbformat 4 outputs
    # Only as it was saved:
    ids: tuple[str, ...] = ()  # Jupyter's and Colab's
    metadata: dict[str, Any] = {}
    attachments: dict[str, Any] = {}
    was_run: bool = False
    # Only as the grader ran it:
    question: str | None = None
    provided: bool = False  # unchanged from the template
    trouble: Trouble | None = None  # why it did not run to its end
    problem: str = ""  # the same, in words


class FollowThrough(Struct, frozen=True):
    """A question judged again, with the solution standing in for earlier ones that lost points."""

    points: float  # that this adds to what the student's own run earned
    after: tuple[str, ...]  # the earlier questions to mend
    # Staff only, since the student's code could read the solution in that run:
    checks: tuple[CheckResult, ...]
    review_reason: str


class QuestionResult(Struct, frozen=True, kw_only=True):
    name: str
    score: float | None  # None while it awaits a person
    review_reason: str = ""
    checks: tuple[CheckResult, ...] = ()
    notes: tuple[str, ...] = ()  # unfilled blanks, failed cells
    answer_cells: tuple[int, ...] = ()  # numbers of the cells that hold a written answer
    mend_first: tuple[str, ...] = ()  # earlier questions that it builds on and that fail in public
    follow_through: FollowThrough | None = None

    @property
    def own_loss(self) -> float:
        """The points lost in the student's own run."""
        return sum(check.points - check.score for check in self.checks)

    @property
    def has_failure(self) -> bool:
        """Also on a check that only guides."""
        return any(check.status != "passed" for check in self.checks)

    @property
    def has_public_failure(self) -> bool:
        return any(check.status != "passed" and not check.hidden for check in self.checks)

    @property
    def is_knock_on(self) -> bool:
        """It lost points only through earlier mistakes."""
        second = self.follow_through
        return bool(second and all(check.status == "passed" for check in second.checks))

    @property
    def why_it_waits(self) -> str:
        """For staff."""
        second = self.follow_through.review_reason if self.follow_through else ""
        return self.review_reason or second

    def without_hints(self) -> "QuestionResult":
        """They would blame this answer for what an earlier one did."""
        checks = [
            replace(check, feedback=check.feedback and replace(check.feedback, hint=""))
            for check in self.checks
        ]
        return replace(self, checks=tuple(checks))

    def mend_first_notice(self, outline: Outline) -> str:
        if not (self.mend_first and self.has_public_failure):
            return ""
        earlier = outline.in_words(self.mend_first)
        return f"Mend {earlier} first. This question builds on it, and may be right as it is."

    def follow_through_notice(self, outline: Outline) -> str:
        if not (self.follow_through and self.follow_through.points):
            return ""
        points, earlier = self.follow_through.points, outline.in_words(self.follow_through.after)
        return (
            f"Follow-through: you get {points:g} point{'' if points == 1 else 's'} that this "
            f"answer earns when the work before it is right. Mend {earlier}."
        )

    @property
    def telling_checks(self) -> tuple[CheckResult, ...]:
        """For staff: those that show this answer's own mistakes, and no knock-on ones."""
        second = self.follow_through
        if second and sum(c.score for c in second.checks) >= sum(c.score for c in self.checks):
            return second.checks
        return self.checks


class SubmissionResult(Struct, frozen=True, kw_only=True):
    student_id: str
    status: Status
    problem: str = ""  # the cause of `unreadable` or `grader_error`
    questions: tuple[QuestionResult, ...] = ()  # in the outline's order; empty with a problem
    holds: tuple[Hold, ...] = ()
    cells: tuple[Cell, ...] = ()
    adaptations: tuple[str, ...] = ()  # what the grader changed to run this notebook
    seconds: float = 0
    device: str = "cpu"

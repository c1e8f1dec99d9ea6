"""What grading one submission found. Terminal, HTML and JSON are views of these records."""

from typing import Any, Literal

from msgspec import Struct

from autograder.records.holds import Hold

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


class Metric(Struct, frozen=True):
    """A measured value, with where full marks and no marks begin."""

    name: str
    value: float
    full: float
    zero: float
    higher_is_better: bool
    constant: float | None = None  # what the best constant prediction scores on the same rows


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


class Cell(Struct, kw_only=True):
    """A cell of the submission as the grader ran it. Nothing in it can be trusted."""

    number: int  # position in the submitted notebook, from 1
    kind: Literal["code", "markdown"]
    source: str
    outputs: list[dict[str, Any]] = []  # nbformat 4 outputs
    question: str | None = None
    provided: bool = False  # unchanged from the template
    problem: str = ""  # why it did not run to its end


class QuestionResult(Struct, frozen=True, kw_only=True):
    name: str
    score: float | None  # None while it awaits a person
    review_reason: str = ""
    checks: tuple[CheckResult, ...] = ()
    notes: tuple[str, ...] = ()  # unfilled blanks, failed cells
    answer_cells: tuple[int, ...] = ()  # numbers of the cells that hold a written answer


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

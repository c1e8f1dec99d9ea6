"""What a long job tells its caller: where it is, and what a grading run came to."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

from autograder.classroom import outputs
from autograder.gradebook.settling import HoldGroup
from autograder.records.grades import Grade
from autograder.records.results import Status

IDS_SHOWN = 10
# Takes the stage, and how much of it is done out of how much. A total of 0 means unknown.
ShowProgress = Callable[[str, int, int], None]


def quietly(stage: str, done: int, total: int) -> None:
    pass


@dataclass(frozen=True)
class Row:
    """A line of grades.csv."""

    student_id: str
    status: Status
    score: float | None
    max_score: float
    auto_score: float | None
    auto_max: float
    questions: dict[str, float | None]
    feedback: Path
    problems: tuple[str, ...]  # what keeps it from a final grade, apart from marking

    @classmethod
    def of(cls, grade: Grade, folder: Path) -> Self:
        problem = [grade.result.problem] if grade.score is None else []
        return cls(
            grade.student_id,
            grade.status,
            grade.score,
            grade.max_score,
            grade.auto_score,
            grade.auto_max,
            {question.name: question.score for question in grade.questions},
            outputs.feedback_path(folder, grade.student_id),
            (*problem, *grade.holds),
        )


class Move(NamedTuple):
    student_id: str
    before: float | None
    after: float | None


@dataclass(frozen=True)
class Summary:
    folder: Path
    rows: list[Row]
    graded: int  # in this run; the others were unchanged
    moved: list[Move]  # since the last run that finished
    choices: dict[str, tuple[str, ...]]  # students for whom a person must choose the notebook
    notices: list[str]
    waiting: list[HoldGroup]  # the open holds, by reason

    @property
    def grades_csv(self) -> Path:
        return self.folder / outputs.GRADES

    @property
    def report(self) -> Path:
        return self.folder / outputs.REPORT

    @property
    def ok(self) -> bool:
        """No submission went ungraded through a failure of ours."""
        had_trouble = any(group.reason == "machine" for group in self.waiting)
        return not had_trouble and all(row.status != "grader_error" for row in self.rows)


def listed(ids: Sequence[str]) -> str:
    """Students, as a message names them."""
    more = f" and {len(ids) - IDS_SHOWN} more" if len(ids) > IDS_SHOWN else ""
    return ", ".join(ids[:IDS_SHOWN]) + more

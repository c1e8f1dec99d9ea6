"""What a grading run tells its caller."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

from autograder.classroom import outputs
from autograder.records.grades import Grade
from autograder.records.results import Status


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

    @property
    def grades_csv(self) -> Path:
        return self.folder / outputs.GRADES

    @property
    def report(self) -> Path:
        return self.folder / outputs.REPORT

    @property
    def ok(self) -> bool:
        """No submission went ungraded through a failure of ours."""
        return all(row.status != "grader_error" for row in self.rows)

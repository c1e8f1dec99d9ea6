"""From a result, a person's marks and the late policy to a final grade."""

import hashlib
from collections.abc import Mapping, Sequence
from functools import cached_property

import msgspec
from msgspec import Struct

from autograder.records.grades import Grade, Mark, QuestionGrade, RubricEntry, Student
from autograder.records.late import LatePolicy
from autograder.records.outline import Outline, Question
from autograder.records.results import AWAITS_MARKING, QuestionResult, Status, SubmissionResult

NOT_GRADED = "Not graded yet. Run `autograder grade` again."
OUT_OF_DATE = "The submission or the assignment changed since it was graded. Grade it again."
UNKNOWN_LATENESS = (
    "Marked late, but the download does not say when it came. "
    "Give its time in the `submitted` column of the extensions file."
)


class Inputs(Struct, frozen=True):
    """Fingerprints of all that a result depends on."""

    submission: str
    assignment: str
    environment: str


class Answer(Struct, frozen=True):
    """What a person has in front of them when they mark a question."""

    submission: str = ""
    digest: str = ""
    auto_score: float | None = None

    def differs_from(self, other: "Answer") -> bool:
        # New checks on the same submission leave a person's judgement standing.
        return self.submission != other.submission and (
            self.digest != other.digest or self.auto_score != other.auto_score
        )


class Graded(Struct, frozen=True, dict=True):
    result: SubmissionResult  # without its cells
    inputs: Inputs
    digests: dict[str, str]  # of each question's cells

    @classmethod
    def of(cls, result: SubmissionResult, inputs: Inputs) -> "Graded":
        digests = {q.name: _digest_answer(result, q) for q in result.questions}
        return cls(msgspec.structs.replace(result, cells=()), inputs, digests)

    @cached_property
    def questions(self) -> dict[str, QuestionResult]:
        return {question.name: question for question in self.result.questions}

    def answer(self, name: str) -> Answer:
        found = self.questions.get(name)
        return Answer(
            self.inputs.submission, self.digests.get(name, ""), found.score if found else None
        )


class Judged(Struct, frozen=True):
    mark: Mark = Mark()
    answer: Answer = Answer()


UNJUDGED = Judged()


class Scheme(Struct, frozen=True):
    """What is the same for the whole class."""

    outline: Outline
    assignment: str  # its fingerprint
    late: LatePolicy
    rubrics: Mapping[str, Sequence[RubricEntry]]


def final_grade(
    scheme: Scheme,
    student: Student,
    submission: str,
    graded: Graded | None,
    marks: Mapping[str, Judged],
    revision: int,
) -> Grade:
    outline, holds = scheme.outline, []
    if graded is None:
        waiting = SubmissionResult(
            student_id=student.student_id, status="grader_error", problem=NOT_GRADED
        )
        graded = Graded(waiting, Inputs(submission, scheme.assignment, ""), {})
    if (graded.inputs.submission, graded.inputs.assignment) != (submission, scheme.assignment):
        holds.append(OUT_OF_DATE)
    days_late = _days_late(scheme.late, student)
    if days_late is None:
        holds.append(UNKNOWN_LATENESS)

    questions = tuple(
        _question_grade(q, graded, marks.get(q.name, UNJUDGED), scheme.rubrics.get(q.name, ()))
        for q in outline.questions
    )
    complete = all(q.score is not None for q in questions)
    status: Status = "graded" if complete and not holds else "needs_review"
    # A submission that did not run has no score, unless a person has scored all of it.
    scored = complete or graded.result.status in ("graded", "needs_review")
    earned = sum(q.score or 0 for q in questions)
    auto = sum(
        q.score or 0
        for q, asked in zip(questions, outline.questions, strict=True)
        if not asked.written
    )
    penalty = scheme.late.penalty(earned, days_late or 0) if scored else 0
    return Grade(
        student=student,
        status=status if scored else graded.result.status,
        score=round(earned - penalty, 4) if scored else None,
        max_score=outline.max_score,
        auto_score=round(auto, 4) if scored else None,
        auto_max=outline.auto_max,
        questions=questions,
        result=graded.result,
        days_late=days_late or 0,
        late_penalty=penalty,
        holds=tuple(holds),
        revision=revision,
    )


def _days_late(late: LatePolicy, student: Student) -> int | None:
    if student.submitted_at:
        return late.days_late(student.submitted_at, student.due)
    penalised = late.percent_per_day and (student.due or late.due)
    return None if student.marked_late and penalised else 0


def _question_grade(
    question: Question, graded: Graded, judged: Judged, rubric: Sequence[RubricEntry]
) -> QuestionGrade:
    mark, answer = judged.mark, graded.answer(question.name)
    chosen = tuple(entry for entry in rubric if entry.id in mark.rubric_items)
    scored_by_person = mark.override is not None or bool(chosen)
    stale = (scored_by_person or bool(mark.comment)) and judged.answer.differs_from(answer)
    score, reason = answer.auto_score, ""
    if scored_by_person and stale:
        score, reason = None, "The answer changed after it was marked."
    elif mark.override is not None:
        score = mark.override
    elif chosen:
        # A rubric made only of deductions counts down from full marks.
        deducting = min(e.points for e in rubric) < 0 and max(e.points for e in rubric) <= 0
        total = sum(entry.points for entry in chosen) + (question.points if deducting else 0)
        score = round(min(max(total, 0), question.points), 4)
    elif score is None:
        found = graded.questions.get(question.name)
        reason = found.review_reason if found else graded.result.problem
        if found and found.answer_cells and reason == AWAITS_MARKING:
            reason = ""  # that goes without saying
    return QuestionGrade(
        name=question.name,
        score=score,
        auto_score=answer.auto_score,
        review_reason=reason,
        mark=mark,
        rubric=chosen,
        stale=stale,
        answer_digest=answer.digest,
    )


def _digest_answer(result: SubmissionResult, question: QuestionResult) -> str:
    if question.answer_cells:
        cells = [cell for cell in result.cells if cell.number in question.answer_cells]
    else:
        cells = [c for c in result.cells if c.question == question.name and not c.provided]
    text = "\0".join(cell.source.strip() for cell in cells)
    return hashlib.sha256(text.encode()).hexdigest()[:24]

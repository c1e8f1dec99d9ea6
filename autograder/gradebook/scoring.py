"""The one rule that makes a grade from a result, a person's marks and the late policy.

A grade is final when every question that is worth points has a score and no hold is open.
"""

from collections.abc import Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from autograder.gradebook import holding, rubrics
from autograder.gradebook.holding import HoldList, Settlements
from autograder.gradebook.stored import Enrolled, Fingerprints, StoredMark, StoredResult
from autograder.records.grades import Grade, QuestionGrade, RubricEntry
from autograder.records.holds import Hold
from autograder.records.late import LatePolicy
from autograder.records.outline import Outline, Question
from autograder.records.results import AWAITS_MARKING, Status, SubmissionResult

NOT_GRADED = "Not graded yet. Run `autograder grade` again."
UNMARKED = StoredMark()


class ClassFacts(Struct, frozen=True, kw_only=True):
    """What is the same for the whole class."""

    outline: Outline
    assignment: str  # its fingerprint
    late: LatePolicy
    has_due_dates: bool  # for everyone, from the policy or from the platform
    rubrics: Mapping[str, Sequence[RubricEntry]]


class StudentFacts(Struct, frozen=True, kw_only=True):
    enrolled: Enrolled
    result: StoredResult | None
    marks: Mapping[str, StoredMark]
    settlements: Settlements
    revision: int


def final_grade(shared: ClassFacts, own: StudentFacts) -> Grade:
    outline, holds = shared.outline, HoldList(own.settlements)
    stored = own.result or _not_graded(shared, own.enrolled)
    scores = {
        q.name: _score_question(
            q, stored, own.marks.get(q.name, UNMARKED), shared.rubrics.get(q.name, ()), holds
        )
        for q in outline.questions
    }
    # Where a person gave the score, or there is none to give, it matters not what the checks did.
    left_to_checks = {
        q.name: q for q in outline.questions if q.points and not _has_persons_score(scores[q.name])
    }
    _hold_the_attempt(shared, own.enrolled, stored, bool(left_to_checks), holds)
    _hold_the_checks(stored, left_to_checks, scores, holds)
    days_late = holding.days_late(shared.late, shared.has_due_dates, own.enrolled, holds)

    complete = all(question.score is not None for question in scores.values())
    status: Status = "graded" if complete and not holds.open else "needs_review"
    # A submission that did not run has no score, unless a person has scored all of it.
    scored = complete or stored.result.status in ("graded", "needs_review")
    earned = sum(question.score or 0 for question in scores.values())
    auto = sum(scores[q.name].score or 0 for q in outline.questions if not q.written)
    penalty = shared.late.penalty(earned, days_late) if scored else 0
    return Grade(
        student=own.enrolled.student,
        status=status if scored else stored.result.status,
        score=shared.late.total(earned, days_late) if scored else None,
        max_score=outline.max_score,
        auto_score=round(auto, 4) if scored else None,
        auto_max=outline.auto_max,
        questions=tuple(scores.values()),
        result=stored.result,
        days_late=days_late,
        late_penalty=penalty,
        open_holds=tuple(holds.open),
        revision=own.revision,
    )


def _not_graded(shared: ClassFacts, enrolled: Enrolled) -> StoredResult:
    result = SubmissionResult(
        student_id=enrolled.student.student_id, status="grader_error", problem=NOT_GRADED
    )
    return StoredResult(result, Fingerprints(enrolled.submission, shared.assignment, ""), {})


def _score_question(
    question: Question,
    result: StoredResult,
    stored: StoredMark,
    rubric: Sequence[RubricEntry],
    holds: HoldList,
) -> QuestionGrade:
    mark, answer = stored.mark, result.answer(question.name)
    score, reason, on_mark = answer.auto_score, "", []
    if not question.points:
        score = 0
    elif stored.gives_score:
        on_mark = holding.holds_on_mark(question, stored, answer, rubric)
        for hold in on_mark:
            holds.add(hold, mark.version, answer, hold.cause)
        score = None if on_mark else rubrics.score_of_mark(mark, rubric, question.points)
        reason = " ".join(hold.cause for hold in on_mark)
    elif score is None:
        found = result.questions.get(question.name)
        reason = found.why_it_waits if found else result.result.problem
        if found and found.answer_cells and reason == AWAITS_MARKING:
            reason = ""  # that goes without saying
    elif round(score - question.points, 3) > 0:
        score, reason = None, "It was graded when it was worth more points."
    return QuestionGrade(
        name=question.name,
        score=score,
        auto_score=answer.auto_score,
        review_reason=reason,
        mark=mark,
        rubric=rubrics.chosen(mark, rubric),
        stale=(stored.gives_score or bool(mark.comment)) and stored.answer.differs_from(answer),
        mark_waits=bool(on_mark),
        answer_digest=answer.digest,
    )


def _has_persons_score(question: QuestionGrade) -> bool:
    return not question.mark_waits and (question.mark.override is not None or bool(question.rubric))


def _hold_the_attempt(
    shared: ClassFacts,
    enrolled: Enrolled,
    stored: StoredResult,
    checks_count: bool,
    holds: HoldList,
) -> None:
    """Is the result that of the student's latest work, under the assignment as it is?"""
    facts = (stored.inputs, enrolled.submission, shared.assignment)
    if stored.inputs.submission != enrolled.submission:
        holds.add(Hold(kind="out_of_date", cause="A later attempt is not graded yet."), facts)
    elif stored.inputs.assignment != shared.assignment and checks_count:
        cause = "The assignment changed after this was graded."
        holds.add(Hold(kind="out_of_date", cause=cause), facts)
    if enrolled.rivals:
        cause = "A download holds other work by this student, and does not say when it came."
        holds.add(Hold(kind="attempt_order", cause=cause), enrolled.attempt_id, enrolled.rivals)


def _hold_the_checks(
    stored: StoredResult,
    left_to_checks: Mapping[str, Question],
    scores: dict[str, QuestionGrade],
    holds: HoldList,
) -> None:
    """Takes up the holds that grading found, and changes `scores` as they require."""
    for hold in stored.result.holds:
        concerned = [name for name in left_to_checks if hold.question in ("", name)]
        if not concerned:
            continue
        checked = [scores[name].auto_score for name in scores if hold.question in ("", name)]
        decision = holds.add(hold, stored.inputs.submission, hold.cause, hold.points, checked)
        for name in concerned:
            question = scores[name]
            if decision == "zero" and not question.mark_waits:
                scores[name] = replace(question, score=0, review_reason="")
            elif question.score is None:
                continue
            elif hold.kind == "machine" and decision is None:
                scores[name] = replace(question, score=None, review_reason=hold.cause)
            elif decision == "give" and hold.question:
                given = min(hold.points, left_to_checks[name].points - question.score)
                scores[name] = replace(
                    question,
                    score=round(question.score + given, 4),
                    points_given=round(question.points_given + given, 4),
                )

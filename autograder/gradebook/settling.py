"""A person's decision about every grade that waits for one reason."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from msgspec.structs import replace

from autograder.errors import AutograderError
from autograder.gradebook import rubrics
from autograder.gradebook.store import Gradebook, StaleVersion
from autograder.gradebook.stored import StoredMark, short_digest
from autograder.records.grades import Grade, Mark
from autograder.records.holds import ADVICE, Hold, HoldAdvice, HoldKind

# A decision about one of these changes the mark. Any other is recorded beside its facts.
ON_MARKS = ("answer_changed", "question_changed", "points_changed", "rubric_changed")
REOPEN = "reopen"


class HeldGrade(NamedTuple):
    student_id: str
    hold: Hold


@dataclass(frozen=True)
class HoldGroup:
    """The grades that wait for one reason."""

    reason: HoldKind
    held: list[HeldGrade]

    @property
    def advice(self) -> HoldAdvice:
        return ADVICE[self.reason]

    @property
    def student_ids(self) -> list[str]:
        return list(dict.fromkeys(each.student_id for each in self.held))

    @property
    def digest(self) -> str:
        """Changes when a grade joins or leaves the group, or the facts of one change."""
        return short_digest(repr(sorted((id, h.question, h.facts) for id, h in self.held)))


def group_holds(grades: Iterable[Grade]) -> list[HoldGroup]:
    groups = {reason: HoldGroup(reason, []) for reason in ADVICE}
    for grade in grades:
        for hold in grade.open_holds:
            groups[hold.kind].held.append(HeldGrade(grade.student_id, hold))
    return [group for group in groups.values() if group.held]


def settle_holds(
    book: Gradebook,
    reason: str,
    decision: str,
    *,
    student_id: str | None = None,
    question: str | None = None,
    shown: str | None = None,
    marker: str = "",
) -> list[str]:
    """Returns the students concerned. `shown` is the digest of the group that the person saw."""
    kind = _checked_kind(reason, decision)
    with book.writing():
        grades = [book.grade(student_id)] if student_id else book.grades()
        if question:
            book.question(question)
        if decision == REOPEN:
            return [g.student_id for g in grades if _reopen(book, g, kind, question, marker)]
        held = [
            HeldGrade(grade.student_id, hold)
            for grade in grades
            for hold in grade.open_holds
            if hold.kind == kind and question in (None, hold.question)
        ]
        group = HoldGroup(kind, held)
        if shown is not None and shown != group.digest:
            raise StaleVersion("The list changed after the page was loaded. Load it again.")
        for each in held:
            _settle(book, each, decision, marker)
        return group.student_ids


def _checked_kind(reason: str, decision: str) -> HoldKind:
    for kind, advice in ADVICE.items():
        if kind == reason:
            allowed = [*advice.decisions] if kind in ON_MARKS else [*advice.decisions, REOPEN]
            if decision not in allowed:
                raise AutograderError(f"Give a decision for {kind}, one of: {', '.join(allowed)}.")
            return kind
    raise AutograderError(f"{reason!r} is not a reason to wait. Choose from: {', '.join(ADVICE)}.")


def _settle(book: Gradebook, held: HeldGrade, decision: str, marker: str) -> None:
    student_id, hold = held
    before, after = hold.cause, ADVICE[hold.kind].decisions[decision]
    if hold.kind in ON_MARKS:
        stored, rubric = book.stored_mark(student_id, hold.question), book.rubric(hold.question)
        decided = _decided_mark(book, held, stored, decision)
        book.put_mark(student_id, hold.question, decided)
        before += f" The mark was {rubrics.describe_mark(stored.mark, rubric)}"
        after += f". The mark is {rubrics.describe_mark(decided.mark, rubric) or 'empty'}"
    else:
        with book.writing() as sql:
            row = (student_id, hold.kind, hold.question, hold.facts, decision)
            sql.execute("REPLACE INTO settlements VALUES (?, ?, ?, ?, ?)", row)
    book.log(
        action="settled",
        student_id=student_id,
        question=hold.question,
        before=before,
        after=after,
        marker=marker,
    )


def _decided_mark(
    book: Gradebook, held: HeldGrade, stored: StoredMark, decision: str
) -> StoredMark:
    student_id, hold = held
    if decision == "clear":
        # A comment was written for the answer and the question, whatever they are worth.
        comment = stored.mark.comment if hold.kind in ("points_changed", "rubric_changed") else ""
        cleared = Mark(comment=comment, version=stored.mark.version, marker=stored.mark.marker)
        return StoredMark(mark=cleared, answer=stored.answer)
    if hold.kind == "answer_changed":
        result = book.stored_result(student_id)
        return replace(stored, answer=result.answer(hold.question)) if result else stored
    if hold.kind == "question_changed":
        return replace(stored, made_for="")
    if hold.kind == "rubric_changed":
        counts_down = rubrics.counts_down(book.rubric(hold.question))
        return replace(stored, changed_items={}, counts_down=counts_down)
    points, score = book.question(hold.question).points, stored.mark.override
    if decision == "scale" and stored.out_of and stored.earned is not None:
        score = round(stored.earned * points / stored.out_of, 4)
    mark = replace(stored.mark, override=None if score is None else min(score, points))
    return replace(stored, mark=mark, out_of=points, earned=None)


def _reopen(
    book: Gradebook, grade: Grade, kind: HoldKind, question: str | None, marker: str
) -> bool:
    with book.writing() as sql:
        removed = sql.execute(
            "DELETE FROM settlements "
            "WHERE student_id = ? AND kind = ? AND question = coalesce(?, question)",
            (grade.student_id, kind, question),
        ).rowcount
    if removed:
        book.log(
            action="settled",
            student_id=grade.student_id,
            question=question or "",
            before=ADVICE[kind].title,
            after="Take the decision back",
            marker=marker,
        )
    return removed > 0

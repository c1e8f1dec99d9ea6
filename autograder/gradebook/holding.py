"""Finding the reasons why one student's grade must wait, and which of them a person has settled."""

from collections.abc import Mapping, Sequence

from msgspec import json
from msgspec.structs import replace

from autograder.gradebook import rubrics
from autograder.gradebook.stored import AnswerSeen, Enrolled, StoredMark, short_digest
from autograder.records.grades import RubricEntry, format_points
from autograder.records.holds import Hold
from autograder.records.late import LatePolicy
from autograder.records.outline import Question

# A hold's kind, question and facts -> what a person decided.
Settlements = Mapping[tuple[str, str, str], str]
ANSWER_CHANGED = "The answer changed after it was marked."


class HoldList:
    def __init__(self, settlements: Settlements) -> None:
        self._settlements = settlements
        self.open: list[Hold] = []

    def add(self, hold: Hold, *facts: object) -> str | None:
        """Returns what a person decided on these same facts. Without that, the hold is open."""
        digest = short_digest(json.encode(facts).decode())
        decision = self._settlements.get((hold.kind, hold.question, digest))
        if decision is None:
            self.open.append(replace(hold, facts=digest))
        return decision


def holds_on_mark(
    question: Question, stored: StoredMark, answer: AnswerSeen, rubric: Sequence[RubricEntry]
) -> list[Hold]:
    """What has changed under a mark that gives a score."""
    holds = []
    if stored.answer.differs_from(answer):
        holds.append(Hold(kind="answer_changed", cause=ANSWER_CHANGED))
    if stored.made_for:
        cause = f"It was marked as {stored.made_for}, which may be another question."
        holds.append(Hold(kind="question_changed", cause=cause))
    if cause := _change_of_points(question, stored):
        holds.append(Hold(kind="points_changed", cause=cause))
    if cause := _change_of_rubric(question, stored, rubric):
        holds.append(Hold(kind="rubric_changed", cause=cause))
    return [replace(hold, question=question.name) for hold in holds]


def _change_of_points(question: Question, stored: StoredMark) -> str:
    if stored.out_of == question.points:
        return ""
    if stored.out_of and stored.mark.override == 0:
        return ""  # no marks are no marks on any scale
    then = f"out of {format_points(stored.out_of)}" if stored.out_of else "under other points"
    return f"It was marked {then}, and is now worth {format_points(question.points)}."


def _change_of_rubric(question: Question, stored: StoredMark, rubric: Sequence[RubricEntry]) -> str:
    if stored.mark.override is not None:
        return ""
    chosen = rubrics.chosen(stored.mark, rubric)
    in_master = {item.text for item in question.rubric}
    for entry in chosen:
        text_then = stored.changed_items.get(entry.id, "")
        if text_then and text_then != entry.text_in_master:
            return f'Its rubric item "{text_then}" has become "{entry.text_in_master}".'
        if text_then and text_then not in in_master:
            return f'Its rubric item "{text_then}" has left the master.'
    then = rubrics.score(chosen, question.points, stored.counts_down)
    now = rubrics.score(chosen, question.points, rubrics.counts_down(rubric))
    if then == now:
        return ""
    direction = "up from 0" if stored.counts_down else "down from full marks"
    return (
        f"The rubric now counts {direction}, which would change the score from "
        f"{format_points(then)} to {format_points(now)}."
    )


def days_late(late: LatePolicy, has_due_dates: bool, enrolled: Enrolled, holds: HoldList) -> int:
    """0 where lateness is in doubt, which holds the grade if there is a penalty."""
    student = enrolled.student
    days = late.days_late(student.submitted_at, student.due) if student.submitted_at else 0
    if not late.percent_per_day:
        return days
    facts = (enrolled.attempt_id, student.submitted_at, student.marked_late, late.due)
    if not has_due_dates:
        cause = "[late] has a penalty and no `due`, so who is late cannot be told."
        holds.add(Hold(kind="no_due_date", cause=cause), facts)
        return 0
    if days and student.due_unknown:
        cause = "It is late, unless an extension is missing from the download or mistyped."
        decision = holds.add(Hold(kind="unknown_extension", cause=cause), facts)
        return days if decision == "late" else 0
    if student.submitted_at or _is_plainly_on_time(late, enrolled):
        return days
    if given := enrolled.earlier_time:
        cause = f"The extensions file gave {given:%Y-%m-%d %H:%M} before this attempt came."
        decision = holds.add(Hold(kind="earlier_time", cause=cause), facts, given)
        return late.days_late(given, student.due) if decision == "keep" else 0
    cause = "The download does not say when it came."
    if student.marked_late:
        cause = "Marked late, but the download does not say when it came."
    holds.add(Hold(kind="unknown_time", cause=cause), facts)
    return 0


def _is_plainly_on_time(late: LatePolicy, enrolled: Enrolled) -> bool:
    student = enrolled.student
    if student.platform == "canvas" and not student.marked_late:
        return True  # Canvas marks those who were late
    return enrolled.seen_at is not None and not late.days_late(enrolled.seen_at, student.due)

"""What needs a person, apart from holds and from written answers that simply wait their turn."""

from collections.abc import Sequence
from typing import NamedTuple

from autograder.gradebook.holding import ANSWER_CHANGED
from autograder.records.grades import Grade
from autograder.records.outline import Outline, Question

PROBLEMS = {"grader_error": "grader error", "unreadable": "unreadable"}
URGENCY = ["grader error", "unreadable", "flagged", "changed"]


class Item(NamedTuple):
    kind: str
    grade: Grade
    reason: str
    question: Question | None = None


def queue(outline: Outline, grades: Sequence[Grade]) -> list[Item]:
    items = []
    for grade in grades:
        if grade.status in PROBLEMS:
            items.append(Item(PROBLEMS[grade.status], grade, grade.result.problem))
            continue
        answered = {result.name for result in grade.result.questions if result.answer_cells}
        held_for = {hold.cause for hold in grade.open_holds}
        for question, scored in zip(outline.questions, grade.questions, strict=True):
            if scored.mark_waits or scored.review_reason in held_for or not question.points:
                continue
            if scored.stale:
                items.append(Item("changed", grade, ANSWER_CHANGED, question))
            elif scored.score is None and question.name not in answered:
                items.append(Item("flagged", grade, scored.review_reason, question))
    return sorted(items, key=lambda item: URGENCY.index(item.kind))

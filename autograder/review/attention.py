"""What needs a person, apart from written answers that simply wait their turn."""

from collections.abc import Sequence
from typing import NamedTuple

from autograder.records.grades import Grade
from autograder.records.outline import Outline, Question

PROBLEMS = {"grader_error": "grader error", "unreadable": "unreadable"}
URGENCY = ["grader error", "unreadable", "flagged", "changed", "on hold"]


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
        items += [Item("on hold", grade, hold) for hold in grade.holds]
        answered = {result.name for result in grade.result.questions if result.answer_cells}
        for question, scored in zip(outline.questions, grade.questions, strict=True):
            if scored.stale:
                reason = "The answer changed after it was marked."
                items.append(Item("changed", grade, reason, question))
            elif scored.score is None and question.name not in answered:
                items.append(Item("flagged", grade, scored.review_reason, question))
    return sorted(items, key=lambda item: URGENCY.index(item.kind))

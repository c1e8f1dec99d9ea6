"""One question's answers across the class, with those that can be marked together in a group."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

from msgspec import json

from autograder.gradebook.store import Gradebook, UnknownRecord
from autograder.records.grades import Grade
from autograder.records.outline import Outline

# A digest of what the answer cells of a student's submission display, for a question.
ShownOutputs = Callable[[str, int, str], str]


class Progress(NamedTuple):
    marked: int
    total: int


class Answers:
    """The answers in the order of `grades`. Submissions that did not run have none."""

    def __init__(self, outline: Outline, name: str, grades: Sequence[Grade]) -> None:
        names = [question.name for question in outline.questions]
        if name not in names:
            raise UnknownRecord(f"The assignment has no question {name!r}.")
        self.index = names.index(name)
        self.question = outline.questions[self.index]
        self.grades = [grade for grade in grades if grade.result.questions]

    def waits(self, grade: Grade) -> bool:
        return grade.questions[self.index].score is None

    @property
    def progress(self) -> Progress:
        return Progress(sum(not self.waits(grade) for grade in self.grades), len(self.grades))

    def groups(self, outputs: ShownOutputs) -> list[list[Grade]]:
        """Only answers with the same mark are grouped, so marking a group undoes nobody's work."""
        if not self.question.written:
            return [[grade] for grade in self.grades]
        alike: dict[Hashable, list[Grade]] = defaultdict(list)
        for grade in self.grades:
            alike[self._likeness(grade)].append(grade)
        groups: dict[Hashable, list[Grade]] = defaultdict(list)
        for likeness, members in alike.items():
            for grade in members:
                # The same code can draw different plots. Only twins are worth loading to see.
                twin = len(members) > 1 and self._has_answer(grade)
                shown = (
                    outputs(grade.student_id, grade.revision, self.question.name) if twin else ""
                )
                groups[likeness, shown].append(grade)
        return list(groups.values())

    def _likeness(self, grade: Grade) -> Hashable:
        scored = grade.questions[self.index]
        if scored.auto_score is None and not self._has_answer(grade):
            return grade.student_id  # the answer could not be found, which is not the same as empty
        mark = scored.mark
        judgement = mark.override, mark.reason, mark.comment, frozenset(mark.rubric_items)
        waits_for = scored.review_reason if scored.mark_waits else ""
        return scored.answer_digest, scored.auto_score, scored.stale, waits_for, judgement

    def _has_answer(self, grade: Grade) -> bool:
        return any(q.answer_cells for q in grade.result.questions if q.name == self.question.name)


def digest_outputs(book: Gradebook, student_id: str, revision: int, question: str) -> str:
    """`revision` is there for a cache to tell a regraded submission apart."""
    result = book.result(student_id)
    numbers = {
        n for found in result.questions if found.name == question for n in found.answer_cells
    }
    shown = [cell.outputs for cell in result.cells if cell.number in numbers]
    return hashlib.sha256(json.encode(shown)).hexdigest()

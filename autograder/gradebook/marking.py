"""What a person changes in a gradebook: marks, rubrics and reusable comments."""

import math
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from msgspec import json
from msgspec.structs import replace

from autograder.errors import AutograderError
from autograder.gradebook.reading import Reading, UnknownRecord
from autograder.gradebook.scoring import Judged
from autograder.records.grades import Change, Grade, Mark, RubricEntry, SavedComment, format_points


class StaleVersion(AutograderError):
    """Someone else changed it first, or the answer was resubmitted. Nothing was saved."""


class Marking(Reading):
    def save_mark(self, student_id: str, question: str, mark: Mark) -> Grade:
        """Replace a mark, if `mark.version` is still the stored one. Returns the new grade."""
        with self.writing():
            asked = self._question(question)
            graded = self._graded(student_id)
            if graded is None:
                raise UnknownRecord(f"{student_id!r} has no graded submission in {self.folder}.")
            stored = self._judged(student_id, question).mark
            if stored.version != mark.version:
                raise StaleVersion("This answer or its mark changed after the page was loaded.")
            rubric = {entry.id: entry.text for entry in self.rubric(question)}
            if not rubric.keys() >= set(mark.rubric_items):
                raise StaleVersion("A chosen rubric item no longer exists.")
            if mark.override is not None and not 0 <= mark.override < math.inf:
                raise AutograderError("A score must be a number, 0 or more.")
            if mark.override is not None and not asked.written and not mark.reason.strip():
                raise AutograderError("Give a reason for overriding an autograded score.")
            self._put_mark(student_id, question, Judged(mark, graded.answer(question)))
            self._log(
                action="marked",
                student_id=student_id,
                question=question,
                before=_describe_mark(stored, rubric),
                after=_describe_mark(mark, rubric),
            )
            return self.grade(student_id)

    def add_rubric_entry(self, question: str, text: str, points: float) -> RubricEntry:
        with self.writing() as sql:
            self._question(question)
            sql.execute(
                "INSERT INTO rubric (question, text, points) VALUES (?, ?, ?)",
                _valid_rubric_values(question, text, points),
            )
            entry = self.rubric(question)[-1]
            self._log(action="rubric", question=question, after=_describe_entry(entry))
            return entry

    def save_rubric_entry(self, entry: RubricEntry) -> RubricEntry:
        """Change an entry's text or points, and so the score of everyone who has it."""
        with self.writing() as sql:
            before = self._unchanged_entry(entry)
            sql.execute(
                "UPDATE rubric SET question = ?, text = ?, points = ?, version = version + 1 "
                "WHERE id = ?",
                (*_valid_rubric_values(entry.question, entry.text, entry.points), entry.id),
            )
            self._log(
                action="rubric",
                question=entry.question,
                before=_describe_entry(before),
                after=_describe_entry(entry),
            )
            return replace(entry, text=entry.text.strip(), version=entry.version + 1)

    def delete_rubric_entry(self, entry: RubricEntry) -> None:
        """Answers that had only this entry await a person again."""
        with self.writing() as sql:
            before = self._unchanged_entry(entry)
            sql.execute("DELETE FROM rubric WHERE id = ?", (entry.id,))
            for student_id, judged in self._marks_with(entry):
                rest = tuple(id for id in judged.mark.rubric_items if id != entry.id)
                mark = replace(judged.mark, rubric_items=rest)
                self._put_mark(student_id, entry.question, replace(judged, mark=mark))
            self._log(action="rubric", question=entry.question, before=_describe_entry(before))

    def saved_comments(self, question: str) -> list[SavedComment]:
        rows = self._rows("SELECT id, text FROM comments WHERE question = ? ORDER BY id", question)
        return [SavedComment(id=id, question=question, text=text) for id, text in rows]

    def add_saved_comment(self, question: str, text: str) -> None:
        with self.writing() as sql:
            sql.execute(
                "INSERT OR IGNORE INTO comments (question, text) VALUES (?, ?)", (question, text)
            )

    def delete_saved_comment(self, comment_id: int) -> None:
        with self.writing() as sql:
            sql.execute("DELETE FROM comments WHERE id = ?", (comment_id,))

    def _put_mark(
        self, student_id: str, question: str, judged: Judged, *, bump: bool = True
    ) -> None:
        judged = replace(judged, mark=replace(judged.mark, version=judged.mark.version + bump))
        with self.writing() as sql:
            sql.execute(
                "REPLACE INTO marks VALUES (?, ?, ?)", (student_id, question, json.encode(judged))
            )

    def _marks_with(self, entry: RubricEntry) -> list[tuple[str, Judged]]:
        rows = self._rows("SELECT student_id, judged FROM marks WHERE question = ?", entry.question)
        marks = [(student_id, json.decode(judged, type=Judged)) for student_id, judged in rows]
        return [(id, judged) for id, judged in marks if entry.id in judged.mark.rubric_items]

    def _unchanged_entry(self, entry: RubricEntry) -> RubricEntry:
        for stored in self.rubric(entry.question):
            if (stored.id, stored.version) == (entry.id, entry.version):
                return stored
        raise StaleVersion("This rubric item changed after the page was loaded.")

    def _log(self, **fields: Any) -> None:
        change = Change(at=datetime.now(UTC), **fields)
        with self.writing() as sql:
            sql.execute(
                "INSERT INTO history (student_id, change) VALUES (?, ?)",
                (change.student_id, json.encode(change)),
            )


def _valid_rubric_values(question: str, text: str, points: float) -> tuple[str, str, float]:
    if not text.strip() or not math.isfinite(points):
        raise AutograderError("A rubric item needs a text and a number of points.")
    return question, text.strip(), points


def _describe_entry(entry: RubricEntry) -> str:
    return f"{entry.text} ({format_points(entry.points)})"


def _describe_mark(mark: Mark, rubric: Mapping[int, str]) -> str:
    parts = {
        "score": format_points(mark.override),
        "reason": mark.reason,
        "rubric": ", ".join(rubric[id] for id in mark.rubric_items),
        "comment": mark.comment,
    }
    return "; ".join(f"{label}: {text}" for label, text in parts.items() if text)

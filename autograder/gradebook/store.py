"""The gradebook of one output folder. Safe to share between threads and between processes."""

import math
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self, TypeVar

from msgspec import json, msgpack
from msgspec.structs import replace

from autograder.errors import AutograderError
from autograder.gradebook.database import Database
from autograder.gradebook.scoring import Graded, Inputs, Judged, Scheme, final_grade
from autograder.records.grades import (
    Change,
    Grade,
    Mark,
    RubricEntry,
    SavedComment,
    Student,
    format_points,
)
from autograder.records.late import LatePolicy
from autograder.records.outline import Outline, Question
from autograder.records.results import Cell, SubmissionResult

FILE_NAME = "gradebook.sqlite"
T = TypeVar("T")


class StaleVersion(AutograderError):
    """Someone else changed it first, or the answer was resubmitted. Nothing was saved."""


class UnknownRecord(AutograderError):
    """No such student or question."""


class Gradebook:
    def __init__(self, folder: Path, *, create: bool = False) -> None:
        self.folder = folder
        if not create and not (folder / FILE_NAME).is_file():
            raise self._empty()
        self._database = Database(folder / FILE_NAME)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._database.close()

    def reading(self) -> AbstractContextManager[sqlite3.Connection]:
        """Make several reads see the same moment."""
        return self._database.transaction()

    def writing(self) -> AbstractContextManager[sqlite3.Connection]:
        """Make several changes succeed or fail together, such as marking a group of answers."""
        return self._database.transaction(write=True)

    # Grades

    def outline(self) -> Outline:
        if outline := self.setting("outline", Outline):
            return outline
        raise self._empty()

    def grades(self) -> list[Grade]:
        """Everyone, in order of id. Loads no cells."""
        return self._grades("", ())

    def grade(self, student_id: str) -> Grade:
        for grade in self._grades("WHERE student_id = ?", (student_id,)):
            return grade
        raise UnknownRecord(f"There is no student {student_id!r} in {self.folder}.")

    def result(self, student_id: str) -> SubmissionResult:
        """The autograded result with its cells and their outputs."""
        with self.reading():
            result = self.grade(student_id).result
            rows = self._rows("SELECT cells FROM cells WHERE student_id = ?", student_id)
        cells = json.decode(rows[0][0], type=tuple[Cell, ...]) if rows else ()
        return replace(result, cells=cells)

    def history(self, student_id: str | None = None, limit: int = 200) -> list[Change]:
        """The latest changes, newest first."""
        where, values = ("", ()) if student_id is None else ("WHERE student_id = ?", (student_id,))
        query = f"SELECT change FROM history {where} ORDER BY id DESC LIMIT ?"
        return [json.decode(change, type=Change) for (change,) in self._rows(query, *values, limit)]

    # A person's work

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

    def rubric(self, question: str | None = None) -> list[RubricEntry]:
        rows = self._rows("SELECT id, question, text, points, version FROM rubric ORDER BY id")
        return [
            RubricEntry(id=id, question=name, text=text, points=points, version=version)
            for id, name, text, points, version in rows
            if question in (None, name)
        ]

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

    # A grading run

    def setting(self, name: str, kind: type[T]) -> T | None:
        rows = self._rows("SELECT value FROM settings WHERE name = ?", name)
        return json.decode(rows[0][0], type=kind) if rows else None

    def save_setting(self, name: str, value: object) -> None:
        """None removes it."""
        with self.writing() as sql:
            if value is None:
                sql.execute("DELETE FROM settings WHERE name = ?", (name,))
            else:
                sql.execute("REPLACE INTO settings VALUES (?, ?)", (name, json.encode(value)))

    def save_outline(self, outline: Outline, fingerprint: str = "") -> None:
        """Take a version of the assignment. Results of any other version are out of date."""
        with self.writing():
            earlier = self.setting("outline", Outline)
            known = {q.name: q for q in earlier.questions} if earlier else {}
            self.save_setting("outline", outline)
            self.save_setting("assignment", fingerprint)
            for question in outline.questions:
                self._follow_master_rubric(question, known.get(question.name))

    def enrol(self, students: Iterable[tuple[Student, str]]) -> None:
        """Record who handed in work, each with the fingerprint of that work."""
        rows = [(s.student_id, json.encode(s), submission) for s, submission in students]
        with self.writing() as sql:
            sql.executemany("REPLACE INTO students VALUES (?, ?, ?)", rows)

    def enrolled(self) -> list[tuple[Student, str]]:
        rows = self._rows("SELECT student, submission FROM students ORDER BY student_id")
        return [(json.decode(student, type=Student), submission) for student, submission in rows]

    def remove(self, student_ids: Iterable[str]) -> None:
        """Take students out of the class. Their results and marks return if they do."""
        with self.writing() as sql:
            for student_id in student_ids:
                sql.execute("DELETE FROM students WHERE student_id = ?", (student_id,))
                self._log(action="removed", student_id=student_id)

    def finished(self) -> dict[str, Inputs]:
        """What each result was made from, leaving out those that we failed to grade."""
        rows = self._rows("SELECT student_id, graded FROM results")
        decoded = ((id, msgpack.decode(graded, type=Graded)) for id, graded in rows)
        return {id: g.inputs for id, g in decoded if g.result.status != "grader_error"}

    def save_result(self, result: SubmissionResult, inputs: Inputs) -> None:
        student_id, graded = result.student_id, Graded.of(result, inputs)
        with self.writing() as sql:
            earlier = self._graded(student_id)
            sql.execute(
                "INSERT INTO results VALUES (?, 1, ?) ON CONFLICT (student_id) "
                "DO UPDATE SET revision = revision + 1, graded = excluded.graded",
                (student_id, msgpack.encode(graded)),
            )
            sql.execute("REPLACE INTO cells VALUES (?, ?)", (student_id, json.encode(result.cells)))
            if earlier:
                self._carry_marks_over(student_id, earlier, graded)
            self._log(
                action="graded",
                student_id=student_id,
                before=_describe_result(earlier.result) if earlier else "",
                after=_describe_result(result),
            )

    def output_stamps(self, name: str | None = None) -> dict[str, str]:
        """For each file written from this gradebook, or one, a digest of what it was made from."""
        if name is None:
            return dict(self._rows("SELECT name, stamp FROM outputs"))
        return dict(self._rows("SELECT name, stamp FROM outputs WHERE name = ?", name))

    def save_output_stamp(self, name: str, stamp: str) -> None:
        with self.writing() as sql:
            sql.execute("REPLACE INTO outputs VALUES (?, ?)", (name, stamp))

    def _empty(self) -> AutograderError:
        return AutograderError(
            f"{self.folder} holds no grades. Give the folder that `autograder grade --out` wrote."
        )

    def _rows(self, query: str, *values: object) -> list[Any]:
        with self.reading() as sql:
            return sql.execute(query, values).fetchall()

    def _grades(self, where: str, values: tuple[str, ...]) -> list[Grade]:
        rubrics: dict[str, list[RubricEntry]] = defaultdict(list)
        with self.reading():
            for entry in self.rubric():
                rubrics[entry.question].append(entry)
            late = self.setting("late", LatePolicy) or LatePolicy()
            scheme = Scheme(self.outline(), self.setting("assignment", str) or "", late, rubrics)
            marked = self._rows(f"SELECT student_id, question, judged FROM marks {where}", *values)
            students = self._rows(
                "SELECT student_id, student, submission, graded, revision FROM students "
                f"LEFT JOIN results USING (student_id) {where} ORDER BY student_id",
                *values,
            )
        marks: dict[str, dict[str, Judged]] = defaultdict(dict)
        for student_id, question, judged in marked:
            marks[student_id][question] = json.decode(judged, type=Judged)
        return [
            final_grade(
                scheme,
                json.decode(student, type=Student),
                submission,
                msgpack.decode(graded, type=Graded) if graded else None,
                marks[student_id],
                revision or 0,
            )
            for student_id, student, submission, graded, revision in students
        ]

    def _question(self, name: str) -> Question:
        for question in self.outline().questions:
            if question.name == name:
                return question
        raise UnknownRecord(f"The assignment has no question {name!r}.")

    def _graded(self, student_id: str) -> Graded | None:
        rows = self._rows("SELECT graded FROM results WHERE student_id = ?", student_id)
        return msgpack.decode(rows[0][0], type=Graded) if rows else None

    def _judged(self, student_id: str, question: str) -> Judged:
        query = "SELECT judged FROM marks WHERE student_id = ? AND question = ?"
        rows = self._rows(query, student_id, question)
        return json.decode(rows[0][0], type=Judged) if rows else Judged()

    def _put_mark(
        self, student_id: str, question: str, judged: Judged, *, bump: bool = True
    ) -> None:
        judged = replace(judged, mark=replace(judged.mark, version=judged.mark.version + bump))
        with self.writing() as sql:
            sql.execute(
                "REPLACE INTO marks VALUES (?, ?, ?)", (student_id, question, json.encode(judged))
            )

    def _carry_marks_over(self, student_id: str, earlier: Graded, graded: Graded) -> None:
        for name in earlier.digests | graded.digests:
            judged, answer = self._judged(student_id, name), graded.answer(name)
            if earlier.answer(name).differs_from(answer):
                # A page that still shows the old answer must not mark the new one.
                self._put_mark(student_id, name, judged)
            elif judged.mark.version and not judged.answer.differs_from(answer):
                self._put_mark(student_id, name, replace(judged, answer=answer), bump=False)

    def _marks_with(self, entry: RubricEntry) -> list[tuple[str, Judged]]:
        rows = self._rows("SELECT student_id, judged FROM marks WHERE question = ?", entry.question)
        marks = [(student_id, json.decode(judged, type=Judged)) for student_id, judged in rows]
        return [(id, judged) for id, judged in marks if entry.id in judged.mark.rubric_items]

    def _unchanged_entry(self, entry: RubricEntry) -> RubricEntry:
        for stored in self.rubric(entry.question):
            if (stored.id, stored.version) == (entry.id, entry.version):
                return stored
        raise StaleVersion("This rubric item changed after the page was loaded.")

    def _follow_master_rubric(self, question: Question, earlier: Question | None) -> None:
        """Carry over what changed in the master, and leave the rest as the markers made it."""
        before = {item.text: item.points for item in earlier.rubric} if earlier else {}
        after = {item.text: item.points for item in question.rubric}
        with self.writing() as sql:
            origins = dict(self._rows("SELECT id, text_in_master FROM rubric"))
            entries = {origins[entry.id]: entry for entry in self.rubric(question.name)}
            for text, points in after.items():
                if before.get(text) == points:
                    continue
                if text in entries:
                    self.save_rubric_entry(replace(entries[text], points=points))
                else:
                    sql.execute(
                        "INSERT INTO rubric (question, text, points, text_in_master) "
                        "VALUES (?, ?, ?, ?)",
                        (question.name, text, points, text),
                    )
            for text in (before.keys() - after.keys()) & entries.keys():
                if not self._marks_with(entries[text]):
                    self.delete_rubric_entry(entries[text])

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


def _describe_result(result: SubmissionResult) -> str:
    scores = (f"{q.name} {format_points(q.score)}" for q in result.questions if q.score is not None)
    return ", ".join(scores) or result.status

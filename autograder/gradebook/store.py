"""The gradebook of one output folder."""

import math
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self, TypeVar

from msgspec import convert, json, msgpack, to_builtins
from msgspec.structs import replace

from autograder.errors import AutograderError
from autograder.gradebook import edits, rubrics
from autograder.gradebook.database import Database
from autograder.gradebook.scoring import ClassFacts, StudentFacts, final_grade
from autograder.gradebook.stored import Attempts, Enrolled, Fingerprints, StoredMark, StoredResult
from autograder.records.grades import Change, Grade, Mark, RubricEntry, SavedComment, format_points
from autograder.records.late import LatePolicy
from autograder.records.outline import Outline, Question
from autograder.records.results import Cell, SubmissionResult

FILE_NAME = "gradebook.sqlite"
HISTORY_COLUMNS = ("at", "action", "student_id", "question", "before", "after", "marker")
T = TypeVar("T")


class UnknownRecord(AutograderError):
    """No such student or question."""


class StaleVersion(AutograderError):
    """Someone else changed it first, or the answer was resubmitted. Nothing was saved."""


class Gradebook:
    """Safe to share between threads and between processes."""

    def __init__(self, folder: Path, *, create: bool = False, dry_run: bool = False) -> None:
        """With `dry_run`, opening it to read leaves even a file in an earlier format as it is."""
        self.folder = folder
        if not create and not (folder / FILE_NAME).is_file():
            raise self._empty()
        self._database = Database(folder / FILE_NAME, dry_run=dry_run)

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

    # The assignment

    def setting(self, name: str, kind: type[T]) -> T | None:
        rows = self._rows("SELECT value FROM settings WHERE name = ?", name)
        return json.decode(rows[0][0], type=kind) if rows else None

    def save_setting(self, name: str, value: object) -> None:
        """None removes it."""
        if value is None:
            self._write("DELETE FROM settings WHERE name = ?", name)
        else:
            self._write("REPLACE INTO settings VALUES (?, ?)", name, json.encode(value))

    def outline(self) -> Outline:
        if outline := self.setting("outline", Outline):
            return outline
        raise self._empty()

    def question(self, name: str) -> Question:
        for question in self.outline().questions:
            if question.name == name:
                return question
        raise UnknownRecord(f"The assignment has no question {name!r}.")

    def save_outline(self, outline: Outline, fingerprint: str = "") -> list[str]:
        """Take a version of the assignment. Returns what became of questions that have marks."""
        with self.writing():
            earlier = self.setting("outline", Outline)
            self.save_setting("outline", outline)
            self.save_setting("assignment", fingerprint)
            return edits.follow(self, earlier.questions if earlier else (), outline.questions)

    # The class

    def enrol(self, students: Iterable[Enrolled]) -> None:
        rows = [(each.student.student_id, json.encode(each)) for each in students]
        with self.writing() as sql:
            sql.executemany("REPLACE INTO students VALUES (?, ?)", rows)

    def remove(self, student_ids: Iterable[str]) -> None:
        """Take students out of the class. Their attempts, results and marks return if they do."""
        with self.writing():
            for student_id in student_ids:
                self._write("DELETE FROM students WHERE student_id = ?", student_id)
                self.log(action="removed", student_id=student_id)

    def attempts(self) -> dict[str, Attempts]:
        rows = self._rows("SELECT student_id, attempts FROM attempts")
        return {student_id: json.decode(attempts, type=Attempts) for student_id, attempts in rows}

    def save_attempts(self, attempts: Mapping[str, Attempts]) -> None:
        rows = [(student_id, json.encode(each)) for student_id, each in attempts.items()]
        with self.writing() as sql:
            sql.executemany("REPLACE INTO attempts VALUES (?, ?)", rows)

    # Results and grades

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

    def stored_result(self, student_id: str) -> StoredResult | None:
        rows = self._rows("SELECT result FROM results WHERE student_id = ?", student_id)
        return msgpack.decode(rows[0][0], type=StoredResult) if rows else None

    def finished(self) -> dict[str, Fingerprints]:
        """What each result was made from, leaving out those that another try could mend."""
        finished = {}
        for student_id, packed in self._rows("SELECT student_id, result FROM results"):
            stored = msgpack.decode(packed, type=StoredResult)
            had_trouble = any(hold.kind == "machine" for hold in stored.result.holds)
            if stored.result.status != "grader_error" and not had_trouble:
                finished[student_id] = stored.inputs
        return finished

    def save_result(self, result: SubmissionResult, inputs: Fingerprints) -> None:
        student_id, stored = result.student_id, StoredResult.of(result, inputs)
        with self.writing():
            earlier = self.stored_result(student_id)
            self._write(
                "INSERT INTO results VALUES (?, 1, ?) ON CONFLICT (student_id) "
                "DO UPDATE SET revision = revision + 1, result = excluded.result",
                student_id,
                msgpack.encode(stored),
            )
            self._write("REPLACE INTO cells VALUES (?, ?)", student_id, json.encode(result.cells))
            if earlier:
                self._carry_marks_over(student_id, earlier, stored)
            self.log(
                action="graded",
                student_id=student_id,
                before=_describe_result(earlier.result) if earlier else "",
                after=_describe_result(result),
            )

    # Marks

    def save_mark(self, student_id: str, question: str, mark: Mark) -> Grade:
        """Replace a mark, if `mark.version` is still the stored one. Returns the new grade."""
        with self.writing():
            asked, rubric = self.question(question), self.rubric(question)
            result = self.stored_result(student_id)
            if result is None:
                raise UnknownRecord(f"{student_id!r} has no graded submission in {self.folder}.")
            earlier = self.stored_mark(student_id, question).mark
            if earlier.version != mark.version:
                raise StaleVersion("This answer or its mark changed after the page was loaded.")
            if not {entry.id for entry in rubric} >= set(mark.rubric_items):
                raise StaleVersion("A chosen rubric item no longer exists.")
            if mark.override is not None and not 0 <= mark.override <= asked.points:
                most = format_points(asked.points)
                raise AutograderError(f"A score must be a number from 0 to {most}.")
            if mark.override is not None and not asked.written and not mark.reason.strip():
                raise AutograderError("Give a reason for overriding an autograded score.")
            stored = StoredMark(
                mark=mark,
                answer=result.answer(question),
                out_of=asked.points,
                counts_down=rubrics.counts_down(rubric),
            )
            self.put_mark(student_id, question, stored)
            self.log(
                action="marked",
                student_id=student_id,
                question=question,
                before=rubrics.describe_mark(earlier, rubric),
                after=rubrics.describe_mark(mark, rubric),
                marker=mark.marker,
            )
            return self.grade(student_id)

    def stored_mark(self, student_id: str, question: str) -> StoredMark:
        query = "SELECT mark FROM marks WHERE student_id = ? AND question = ?"
        rows = self._rows(query, student_id, question)
        return json.decode(rows[0][0], type=StoredMark) if rows else StoredMark()

    def stored_marks(self, question: str) -> dict[str, StoredMark]:
        rows = self._rows("SELECT student_id, mark FROM marks WHERE question = ?", question)
        return {student_id: json.decode(mark, type=StoredMark) for student_id, mark in rows}

    def put_mark(
        self, student_id: str, question: str, stored: StoredMark, *, new_version: bool = True
    ) -> None:
        """Unchecked, and the caller logs it. A page that shows an older version cannot save."""
        if new_version:
            stored = replace(stored, mark=replace(stored.mark, version=stored.mark.version + 1))
        self._write(
            "REPLACE INTO marks VALUES (?, ?, ?)", student_id, question, json.encode(stored)
        )

    # Rubrics and saved comments

    def rubric(self, question: str | None = None) -> list[RubricEntry]:
        query = "SELECT id, question, text, points, version, text_in_master FROM rubric ORDER BY id"
        return [
            RubricEntry(
                id=id,
                question=name,
                text=text,
                points=points,
                version=version,
                text_in_master=text_in_master or "",
            )
            for id, name, text, points, version, text_in_master in self._rows(query)
            if question in (None, name)
        ]

    def add_rubric_entry(self, question: str, text: str, points: float) -> RubricEntry:
        _require_rubric_values(text, points)
        with self.writing():
            self.question(question)
            query = "INSERT INTO rubric (question, text, points) VALUES (?, ?, ?)"
            self._write(query, question, text.strip(), points)
            entry = self.rubric(question)[-1]
            self.log(action="rubric", question=question, after=rubrics.describe_entry(entry))
            return entry

    def save_rubric_entry(self, entry: RubricEntry) -> RubricEntry:
        """Change an entry's text or points, and so the score of everyone who has it."""
        _require_rubric_values(entry.text, entry.points)
        with self.writing():
            before = self._unchanged_entry(entry)
            saved = replace(entry, text=entry.text.strip(), version=entry.version + 1)
            self._write(
                "UPDATE rubric SET text = ?, points = ?, version = ?, text_in_master = ? "
                "WHERE id = ?",
                *(saved.text, saved.points, saved.version, saved.text_in_master, saved.id),
            )
            self.log(
                action="rubric",
                question=entry.question,
                before=rubrics.describe_entry(before),
                after=rubrics.describe_entry(saved),
            )
            return saved

    def delete_rubric_entry(self, entry: RubricEntry) -> None:
        """Answers that had only this entry await a person again."""
        with self.writing():
            before, rubric = self._unchanged_entry(entry), self.rubric(entry.question)
            self._write("DELETE FROM rubric WHERE id = ?", entry.id)
            for student_id, stored in self.stored_marks(entry.question).items():
                if entry.id not in stored.mark.rubric_items:
                    continue
                rest = tuple(id for id in stored.mark.rubric_items if id != entry.id)
                mark = replace(stored.mark, rubric_items=rest)
                self.put_mark(student_id, entry.question, replace(stored, mark=mark))
                self.log(
                    action="marked",
                    student_id=student_id,
                    question=entry.question,
                    before=rubrics.describe_mark(stored.mark, rubric),
                    after=rubrics.describe_mark(mark, rubric),
                )
            self.log(
                action="rubric", question=entry.question, before=rubrics.describe_entry(before)
            )

    def saved_comments(self, question: str) -> list[SavedComment]:
        rows = self._rows("SELECT id, text FROM comments WHERE question = ? ORDER BY id", question)
        return [SavedComment(id=id, question=question, text=text) for id, text in rows]

    def add_saved_comment(self, question: str, text: str) -> None:
        self._write("INSERT OR IGNORE INTO comments (question, text) VALUES (?, ?)", question, text)

    def delete_saved_comment(self, comment_id: int) -> None:
        self._write("DELETE FROM comments WHERE id = ?", comment_id)

    # History, and the files that are written from the gradebook

    def history(self, student_id: str | None = None, limit: int = 200) -> list[Change]:
        """The latest changes, newest first."""
        where, values = ("", ()) if student_id is None else ("WHERE student_id = ?", (student_id,))
        query = f"SELECT {', '.join(HISTORY_COLUMNS)} FROM history {where} ORDER BY id DESC LIMIT ?"
        rows = self._rows(query, *values, limit)
        return [convert(dict(zip(HISTORY_COLUMNS, row, strict=True)), Change) for row in rows]

    def log(self, **fields: Any) -> None:
        """Add a `Change` with these fields to the history."""
        change = to_builtins(Change(at=datetime.now(UTC), **fields))
        self._write(
            f"INSERT INTO history ({', '.join(HISTORY_COLUMNS)}) VALUES (?, ?, ?, ?, ?, ?, ?)",
            *(change[column] for column in HISTORY_COLUMNS),
        )

    def output_stamps(self, name: str | None = None) -> dict[str, str]:
        """For each file written from this gradebook, or one, a digest of what it was made from."""
        if name is None:
            return dict(self._rows("SELECT name, stamp FROM outputs"))
        return dict(self._rows("SELECT name, stamp FROM outputs WHERE name = ?", name))

    def save_output_stamp(self, name: str, stamp: str) -> None:
        self._write("REPLACE INTO outputs VALUES (?, ?)", name, stamp)

    def _empty(self) -> AutograderError:
        return AutograderError(
            f"{self.folder} holds no grades. Give the folder that `autograder grade --out` wrote."
        )

    def _rows(self, query: str, *values: object) -> list[Any]:
        with self.reading() as sql:
            return sql.execute(query, values).fetchall()

    def _write(self, statement: str, *values: object) -> None:
        with self.writing() as sql:
            sql.execute(statement, values)

    def _class_facts(self) -> ClassFacts:
        by_question: dict[str, list[RubricEntry]] = defaultdict(list)
        for entry in self.rubric():
            by_question[entry.question].append(entry)
        late = self.setting("late", LatePolicy) or LatePolicy()
        return ClassFacts(
            outline=self.outline(),
            assignment=self.setting("assignment", str) or "",
            late=late,
            has_due_dates=bool(late.due or self.setting("everyone_has_own_due", bool)),
            rubrics=by_question,
        )

    def _grades(self, where: str, values: tuple[str, ...]) -> list[Grade]:
        marks: dict[str, dict[str, StoredMark]] = defaultdict(dict)
        settlements: dict[str, dict[tuple[str, str, str], str]] = defaultdict(dict)
        with self.reading() as sql:
            shared = self._class_facts()
            query = f"SELECT student_id, question, mark FROM marks {where}"
            for student_id, question, mark in sql.execute(query, values):
                marks[student_id][question] = json.decode(mark, type=StoredMark)
            query = f"SELECT student_id, kind, question, facts, decision FROM settlements {where}"
            for student_id, kind, question, facts, decision in sql.execute(query, values):
                settlements[student_id][kind, question, facts] = decision
            query = (
                "SELECT student_id, enrolled, result, revision FROM students "
                f"LEFT JOIN results USING (student_id) {where} ORDER BY student_id"
            )
            grades = []
            for student_id, enrolled, result, revision in sql.execute(query, values):
                own = StudentFacts(
                    enrolled=json.decode(enrolled, type=Enrolled),
                    result=msgpack.decode(result, type=StoredResult) if result else None,
                    marks=marks[student_id],
                    settlements=settlements[student_id],
                    revision=revision or 0,
                )
                grades.append(final_grade(shared, own))
            return grades

    def _carry_marks_over(self, student_id: str, earlier: StoredResult, new: StoredResult) -> None:
        for question in self.outline().questions:
            stored, answer = self.stored_mark(student_id, question.name), new.answer(question.name)
            # A page that still shows the old answer must not mark the new one.
            replaced = earlier.answer(question.name).differs_from(answer)
            stands = stored.mark.version > 0 and not stored.answer.differs_from(answer)
            if stands and (answer.was_found or not stored.answer.was_found):
                stored = replace(stored, answer=answer)
            if replaced or stands:
                self.put_mark(student_id, question.name, stored, new_version=replaced)

    def _unchanged_entry(self, entry: RubricEntry) -> RubricEntry:
        for stored in self.rubric(entry.question):
            if (stored.id, stored.version) == (entry.id, entry.version):
                return stored
        raise StaleVersion("This rubric item changed after the page was loaded.")


def _require_rubric_values(text: str, points: float) -> None:
    if not text.strip() or not math.isfinite(points):
        raise AutograderError("A rubric item needs a text and a number of points.")


def _describe_result(result: SubmissionResult) -> str:
    scores = (f"{q.name} {format_points(q.score)}" for q in result.questions if q.score is not None)
    return ", ".join(scores) or result.status

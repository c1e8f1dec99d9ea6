"""Opening a gradebook, and reading grades from it."""

import sqlite3
from collections import defaultdict
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Self, TypeVar

from msgspec import json, msgpack
from msgspec.structs import replace

from autograder.errors import AutograderError
from autograder.gradebook.database import Database
from autograder.gradebook.scoring import Graded, Judged, Scheme, final_grade
from autograder.records.grades import Change, Grade, RubricEntry, Student
from autograder.records.late import LatePolicy
from autograder.records.outline import Outline, Question
from autograder.records.results import Cell, SubmissionResult

FILE_NAME = "gradebook.sqlite"
T = TypeVar("T")


class UnknownRecord(AutograderError):
    """No such student or question."""


class Reading:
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

    def setting(self, name: str, kind: type[T]) -> T | None:
        rows = self._rows("SELECT value FROM settings WHERE name = ?", name)
        return json.decode(rows[0][0], type=kind) if rows else None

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

    def rubric(self, question: str | None = None) -> list[RubricEntry]:
        rows = self._rows("SELECT id, question, text, points, version FROM rubric ORDER BY id")
        return [
            RubricEntry(id=id, question=name, text=text, points=points, version=version)
            for id, name, text, points, version in rows
            if question in (None, name)
        ]

    def _empty(self) -> AutograderError:
        return AutograderError(
            f"{self.folder} holds no grades. Give the folder that `autograder grade --out` wrote."
        )

    def _rows(self, query: str, *values: object) -> list[Any]:
        with self.reading() as sql:
            return sql.execute(query, values).fetchall()

    def _grades(self, where: str, values: tuple[str, ...]) -> list[Grade]:
        rubrics: dict[str, list[RubricEntry]] = defaultdict(list)
        marks: dict[str, dict[str, Judged]] = defaultdict(dict)
        with self.reading() as sql:
            for entry in self.rubric():
                rubrics[entry.question].append(entry)
            late = self.setting("late", LatePolicy) or LatePolicy()
            scheme = Scheme(self.outline(), self.setting("assignment", str) or "", late, rubrics)
            marked = sql.execute(f"SELECT student_id, question, judged FROM marks {where}", values)
            for student_id, question, judged in marked:
                marks[student_id][question] = json.decode(judged, type=Judged)
            students = sql.execute(
                "SELECT student_id, student, submission, graded, revision FROM students "
                f"LEFT JOIN results USING (student_id) {where} ORDER BY student_id",
                values,
            )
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

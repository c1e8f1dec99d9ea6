"""What the pages of one running app share: the gradebook, and the class as a marker sees it."""

import hashlib
from collections.abc import Mapping
from functools import cache, partial

from flask import current_app, render_template
from msgspec.structs import replace

from autograder.gradebook.live import LiveGrades
from autograder.gradebook.store import Gradebook, UnknownRecord
from autograder.records.grades import Grade, Student
from autograder.records.outline import Outline
from autograder.reports import similarity
from autograder.review.answers import digest_outputs
from autograder.review.publisher import Publisher


@cache
def _key(assignment: str, student_id: str) -> str:
    return hashlib.sha256(f"{assignment}\0{student_id}".encode()).hexdigest()[:16]


class Roster:
    """The class in an order and under labels that give nobody away."""

    def __init__(self, assignment: str, grades: Mapping[str, Grade], show_names: bool) -> None:
        self.show_names = show_names
        self.by_id = grades
        self._assignment = assignment
        self._by_key = {key: grades[id] for key, id in sorted((self.key(id), id) for id in grades)}
        self.grades = list(self._by_key.values())
        self._numbers = {grade.student_id: number for number, grade in enumerate(self.grades, 1)}

    def key(self, student_id: str) -> str:
        """What stands for a student in addresses and forms. It never changes."""
        return _key(self._assignment, student_id)

    def find(self, key: str) -> Grade:
        if key not in self._by_key:
            raise UnknownRecord("That student is not in this gradebook.")
        return self._by_key[key]

    def label(self, student_id: str) -> str:
        if student_id not in self.by_id:
            return student_id if self.show_names else "A former student"
        if not self.show_names:
            return f"Student {self._numbers[student_id]}"
        name = self.by_id[student_id].student.name
        return f"{name} ({student_id})" if name else student_id

    def shown(self, grade: Grade) -> Grade:
        """For the pages that print whatever identity a grade holds."""
        if self.show_names:
            return grade
        return replace(grade, student=Student(student_id=self.label(grade.student_id)))


class AppState:
    def __init__(self, book: Gradebook, publisher: Publisher) -> None:
        self.book = book
        self.publisher = publisher
        self.show_names = False
        self.shown_outputs = cache(partial(digest_outputs, book))
        self._grades = LiveGrades(book)
        self._pairs: tuple[object, list[similarity.Pair]] = (None, [])

    def read(self) -> tuple[Outline, Roster]:
        """The class as it stands."""
        with self.book.reading():
            outline = self.book.outline()
            return outline, Roster(outline.name, self._grades.current(), self.show_names)

    def similar_pairs(self, outline: Outline, roster: Roster) -> list[similarity.Pair]:
        version = outline, [(grade.student_id, grade.revision) for grade in roster.grades]
        if self._pairs[0] != version:
            self._pairs = version, similarity.class_pairs(outline, roster.grades, self.book.result)
        return self._pairs[1]


def app_state() -> AppState:
    found: AppState = current_app.extensions["app_state"]
    return found


def page(template: str, outline: Outline, roster: Roster, **context: object) -> str:
    return render_template(
        template,
        outline=outline,
        roster=roster,
        unpublished=app_state().publisher.problem,
        **context,
    )

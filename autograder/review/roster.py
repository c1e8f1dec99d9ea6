"""The class as a marker sees it: in an order and under labels that give nobody away."""

import hashlib
from collections.abc import Mapping
from functools import cache

from msgspec.structs import replace

from autograder.gradebook.store import UnknownRecord
from autograder.records.grades import Grade, Student


@cache
def _key(assignment: str, student_id: str) -> str:
    return hashlib.sha256(f"{assignment}\0{student_id}".encode()).hexdigest()[:16]


class Roster:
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

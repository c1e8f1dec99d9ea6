"""Everyone's grades in memory, kept up to date for a reader that asks again and again."""

from autograder.gradebook.store import Gradebook
from autograder.records.grades import Grade


class LiveGrades:
    """Reads again only the students whom the history names, whichever process changed them."""

    def __init__(self, book: Gradebook) -> None:
        self._book = book
        self._grades: dict[str, Grade] = {}
        self._last_change = 0
        self._unlogged: list[object] | None = None

    def all(self) -> list[Grade]:
        """As `Gradebook.grades` gives them."""
        return list(self.current().values())

    def current(self) -> dict[str, Grade]:
        """By student id. An answer that was handed out is never changed afterwards."""
        with self._book.reading() as sql:
            # The outline, the late policy and enrolment change without a line in the history.
            unlogged = [
                *sql.execute("SELECT * FROM settings"),
                *sql.execute("SELECT * FROM students"),
            ]
            query = "SELECT id, student_id FROM history WHERE id > ? ORDER BY id"
            changes = sql.execute(query, (self._last_change,)).fetchall()
            changed = {student_id for _, student_id in changes}
            # A rubric's change names no student, and so reads everyone.
            if unlogged != self._unlogged or not changed <= self._grades.keys():
                self._grades, self._unlogged = {}, None  # two copies of a large class are too many
                self._grades = {grade.student_id: grade for grade in self._book.grades()}
            elif changed:
                self._grades = self._grades | {id: self._book.grade(id) for id in changed}
            self._unlogged = unlogged
            if changes:
                self._last_change = changes[-1][0]
            return self._grades

"""What the pages of one running app share."""

from functools import cache, partial

from flask import current_app, render_template

from autograder.gradebook.live import LiveGrades
from autograder.gradebook.store import Gradebook
from autograder.records.outline import Outline
from autograder.reports import similarity
from autograder.review.answers import digest_outputs
from autograder.review.publisher import Publisher
from autograder.review.roster import Roster


class Desk:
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


def desk() -> Desk:
    found: Desk = current_app.extensions["desk"]
    return found


def page(template: str, outline: Outline, roster: Roster, **context: object) -> str:
    return render_template(
        template, outline=outline, roster=roster, unpublished=desk().publisher.problem, **context
    )

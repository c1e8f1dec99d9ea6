"""The pages that only read: the queue, the students, similar code, the report and feedback."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import timedelta

from flask import Blueprint, request, url_for
from msgspec import structs

from autograder.gradebook.settling import group_holds
from autograder.gradebook.store import UnknownRecord
from autograder.records.grades import Change
from autograder.reports import class_report, feedback
from autograder.review import attention
from autograder.review.answers import Answers
from autograder.review.state import app_state, page

routes = Blueprint("browse", __name__)
RECENT_CHANGES = 8
BY_STAFF = ("marked", "rubric", "question", "settled")
SITTING = timedelta(minutes=1)


@routes.get("/")
def overview() -> str:
    outline, roster = app_state().read()
    changes = [change for change in app_state().book.history() if change.action in BY_STAFF]
    return page(
        "overview.html",
        outline,
        roster,
        questions=[Answers(outline, q.name, roster.grades) for q in outline.questions],
        queue=attention.queue(outline, roster.grades),
        waiting=group_holds(roster.grades),
        changes=_by_sitting(changes)[:RECENT_CHANGES],
    )


@routes.get("/students")
def students() -> str:
    return page("students.html", *app_state().read())


@routes.get("/students/<key>")
def student(key: str) -> str:
    outline, roster = app_state().read()
    grade = roster.find(key)
    changes = _by_sitting(app_state().book.history(grade.student_id))
    return page(
        "student.html", outline, roster, grade=grade, changes=changes, waiting=group_holds([grade])
    )


@routes.get("/students/<key>/feedback")
def feedback_page(key: str) -> str:
    outline, roster = app_state().read()
    grade = roster.find(key)
    return feedback.render(
        outline, roster.shown(grade), app_state().book.result(grade.student_id).cells
    )


@routes.get("/similar")
def similar() -> str:
    outline, roster = app_state().read()
    return page("similar.html", outline, roster, pairs=app_state().similar_pairs(outline, roster))


@routes.get("/similar/<key_a>/<key_b>")
def pair(key_a: str, key_b: str) -> str:
    outline, roster = app_state().read()
    wanted = roster.find(key_a).student_id, roster.find(key_b).student_id
    for found in app_state().similar_pairs(outline, roster):
        if found.row[:2] == wanted:
            return page("pair.html", outline, roster, pair=found)
    raise UnknownRecord("These two submissions are not among the similar pairs.")


@routes.get("/report")
def report() -> str:
    outline, roster = app_state().read()
    shown = {grade.student_id: roster.shown(grade) for grade in roster.grades}
    pairs = [
        replace(
            pair,
            a=pair.a._replace(student_id=shown[pair.a.student_id].student_id),
            b=pair.b._replace(student_id=shown[pair.b.student_id].student_id),
        )
        for pair in app_state().similar_pairs(outline, roster)
    ]
    links = {
        grade.student_id: url_for(".student", key=roster.key(id)) for id, grade in shown.items()
    }
    return class_report.render(outline, list(shown.values()), pairs, links.__getitem__)


@routes.post("/names")
def names() -> str:
    app_state().show_names = request.form["show"] == "yes"
    return ""


def _by_sitting(newest_first: Iterable[Change]) -> list[Change]:
    """Every key press is saved, but the presses that make up one mark read best as one change."""
    merged: list[Change] = []
    for change in newest_first:
        later = merged[-1] if merged else change
        if (
            later is not change
            and later.action == change.action == "marked"
            and (later.student_id, later.question) == (change.student_id, change.question)
            and later.at - change.at < SITTING
        ):
            merged[-1] = structs.replace(later, before=change.before)
        else:
            merged.append(change)
    return merged

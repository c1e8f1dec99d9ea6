"""Marking one question across the class, editing its rubric and comments, and settling holds."""

import math
from collections.abc import Sequence

from flask import Blueprint, render_template, request, url_for
from msgspec.structs import replace

from autograder.errors import AutograderError
from autograder.gradebook.settling import settle_holds
from autograder.gradebook.store import StaleVersion
from autograder.records.grades import Grade, Mark, format_points
from autograder.records.outline import Question
from autograder.reports.feedback import sections
from autograder.review.answers import Answers
from autograder.review.state import Roster, app_state, page

routes = Blueprint("mark", __name__)
MAX_TEXT_CHARACTERS = 20_000


@routes.get("/mark")
def answer() -> str:
    """`student`'s answer, or else the first that waits. `alone` takes it out of its group."""
    outline, roster = app_state().read()
    answers = Answers(outline, request.args["question"], roster.grades)
    name, groups = answers.question.name, answers.groups(app_state().shown_outputs)
    leaders = [group[0] for group in groups]
    if key := request.args.get("student"):
        grade = roster.find(key)
    elif leaders:
        grade = next(filter(answers.waits, leaders), leaders[0])
    else:
        raise AutograderError("No submission has an answer to this question.")
    at = next((i for i, group in enumerate(groups) if any(g is grade for g in group)), None)
    group = [grade] if at is None or "alone" in request.args else groups[at]
    before, after = ([], leaders) if at is None else (leaders[:at], leaders[at + 1 :])

    def address(candidates: Sequence[Grade]) -> str:
        student = roster.key(candidates[0].student_id) if candidates else None
        return url_for(".answer", question=name, student=student) if student else ""

    rubric = app_state().book.rubric(name)
    chosen = [entry.id for g in roster.grades for entry in g.questions[answers.index].rubric]
    cells = app_state().book.result(grade.student_id).cells
    return page(
        "mark.html",
        outline,
        roster,
        grade=grade,
        section=sections(outline, grade, cells)[answers.index],
        group=group,
        members=_members(roster, answers, group),
        position=None if at is None else (at + 1, len(groups)),
        progress=answers.progress,
        previous=address(before[-1:]),
        following=address(after),
        next_waiting=address([other for other in after + before if answers.waits(other)]),
        rubric=rubric,
        uses={entry.id: chosen.count(entry.id) for entry in rubric},
        comments=app_state().book.saved_comments(name),
    )


@routes.post("/mark")
def save() -> dict[str, str]:
    """Give one mark to every member, unless any of their marks changed since the page was made."""
    book, name = app_state().book, request.form["question"]
    outline, roster = app_state().read()
    mark = _submitted_mark(Answers(outline, name, ()).question)
    members = [member.partition(":")[::2] for member in request.form["members"].split(" ")]
    with book.writing():
        saved = [
            book.save_mark(
                roster.find(key).student_id, name, replace(mark, version=_whole(version))
            )
            for key, version in members
        ]
    app_state().publisher.publish()
    outline, roster = app_state().read()
    answers = Answers(outline, name, roster.grades)
    scored = saved[0].questions[answers.index]
    return {
        "members": _members(roster, answers, saved),
        "html": render_template(
            "saved.html", question=answers.question, scored=scored, progress=answers.progress
        ),
    }


@routes.post("/rubric")
def save_rubric() -> str:
    """Every row of the editor at once. Scores follow, since they are worked out from the rubric."""
    book, form = app_state().book, request.form
    name = form["question"]
    with book.writing():
        stored = {f"{entry.id}:{entry.version}": entry for entry in book.rubric(name)}
        for row in form.getlist("entry"):
            if row not in stored:
                raise StaleVersion("The rubric changed after the page was loaded.")
            if row in form.getlist("remove"):
                book.delete_rubric_entry(stored[row])
                continue
            edited = replace(
                stored[row], text=_text(f"text-{row}"), points=_number(f"points-{row}")
            )
            if edited != stored[row]:
                book.save_rubric_entry(edited)
        if _text("text-new") or _text("points-new"):
            book.add_rubric_entry(name, _text("text-new"), _number("points-new"))
    app_state().publisher.publish()
    return ""


@routes.post("/comments")
def keep_comment() -> str:
    if not _text("comment"):
        raise AutograderError("Write a comment first.")
    app_state().book.add_saved_comment(request.form["question"], _text("comment"))
    return ""


@routes.post("/comments/<int:comment_id>/forget")
def forget_comment(comment_id: int) -> str:
    app_state().book.delete_saved_comment(comment_id)
    return ""


@routes.post("/settle")
def settle() -> str:
    """Decide about the holds that the page showed, for the class or for one student."""
    _, roster = app_state().read()
    form = request.form
    student_id = roster.find(form["student"]).student_id if form.get("student") else None
    settle_holds(
        app_state().book,
        form["reason"],
        form["decision"],
        student_id=student_id,
        shown=form["shown"],
    )
    app_state().publisher.publish()
    return ""


def _members(roster: Roster, answers: Answers, group: Sequence[Grade]) -> str:
    """Who a page marks, each with the version of the mark that it shows."""
    versions = ((g.student_id, g.questions[answers.index].mark.version) for g in group)
    return " ".join(f"{roster.key(id)}:{version}" for id, version in versions)


def _submitted_mark(question: Question) -> Mark:
    if _text("out_of") not in ("", format_points(question.points)):
        raise StaleVersion("The question's points changed after the page was loaded.")
    score = _number("score") if _text("score") else None
    if score is not None and not 0 <= score <= question.points:
        raise AutograderError(f"Give a score from 0 to {format_points(question.points)}.")
    return Mark(
        override=score,
        reason=_text("reason") if score is not None else "",
        comment=_text("comment"),
        rubric_items=tuple(sorted(map(_whole, request.form.getlist("item")))),
    )


def _text(field: str) -> str:
    text = request.form.get(field, "").replace("\r\n", "\n").strip()
    if len(text) > MAX_TEXT_CHARACTERS:
        raise AutograderError(f"Shorten the text to {MAX_TEXT_CHARACTERS:,} characters.")
    return text


def _number(field: str) -> float:
    try:
        number = float(_text(field).replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise AutograderError("Give the points as a number, such as 2 or 1.5.")
    return number


def _whole(text: str) -> int:
    try:
        return int(text)
    except ValueError:
        raise AutograderError("The form is damaged. Load the page again.") from None

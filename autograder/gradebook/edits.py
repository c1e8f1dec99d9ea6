"""Carrying marks, rubrics and comments through an edit of the assignment.

What is plain follows the edit. Where it is not, the mark notes what changed, and so waits.
"""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from msgspec import msgpack
from msgspec.structs import replace

from autograder.gradebook import likeness, rubrics
from autograder.gradebook.stored import StoredResult
from autograder.records.grades import RubricEntry, format_points
from autograder.records.outline import Question

if TYPE_CHECKING:
    from autograder.gradebook.store import Gradebook

TABLES_BY_QUESTION = ("marks", "rubric", "comments", "settlements", "history")


def follow(book: "Gradebook", earlier: Sequence[Question], later: Sequence[Question]) -> list[str]:
    """Returns a notice for each question with marks that was renamed or removed."""
    if earlier == later:
        return []
    removed = book.setting("removed_questions", dict[str, Question]) or {}
    known = {question.name: question for question in earlier} | removed
    pairs = likeness.pair_questions(earlier, removed, later)
    new_names = {counterpart.key: name for name, counterpart in pairs.items()}
    for question in earlier:
        if question.name not in new_names:
            new_names[question.name] = _unused_key(question.name, known)
            removed[new_names[question.name]] = question
    book.save_setting(
        "removed_questions", {key: q for key, q in removed.items() if key not in new_names}
    )
    renames = {old: new for old, new in new_names.items() if old != new}
    _rename(book, renames)

    for question in later:
        counterpart = pairs.get(question.name)
        before = known[counterpart.key] if counterpart else None
        rubric_before = book.rubric(question.name)
        _follow_rubric(book, question, before)
        if before and before.points != question.points:
            _follow_points(book, question, before.points, rubric_before)
        if before and counterpart and not counterpart.certain:
            _doubt_marks(book, question, before)

    notices = []
    for old, new in renames.items():
        book.log(action="question", question=new, before=old, after=new)
        if not any(s.gives_score or s.mark.comment for s in book.stored_marks(new).values()):
            continue
        if new in removed:
            notices.append(f"Question {old} left the assignment. Its marks return if it does.")
        else:
            notices.append(f"The marks of question {old} went to {new}.")
    return notices


def _unused_key(name: str, taken: Mapping[str, Question]) -> str:
    """What a removed question's records are filed under, so that its name is free."""
    key = f"{name} (removed)"
    while key in taken:
        key += "+"
    return key


def _rename(book: "Gradebook", renames: Mapping[str, str]) -> None:
    if not renames:
        return
    # In two steps, since questions can swap names.
    steps = [(f"\n{new}", old) for old, new in renames.items()]
    steps += [(new, f"\n{new}") for new in renames.values()]
    with book.writing() as sql:
        for table in TABLES_BY_QUESTION:
            sql.executemany(f"UPDATE {table} SET question = ? WHERE question = ?", steps)
        for student_id, packed in sql.execute("SELECT student_id, result FROM results").fetchall():
            stored = _renamed_result(msgpack.decode(packed, type=StoredResult), renames)
            query = "UPDATE results SET result = ? WHERE student_id = ?"
            sql.execute(query, (msgpack.encode(stored), student_id))


def _renamed_result(stored: StoredResult, renames: Mapping[str, str]) -> StoredResult:
    def renamed(name: str) -> str:
        return renames.get(name, name)

    result = replace(
        stored.result,
        questions=tuple(replace(q, name=renamed(q.name)) for q in stored.result.questions),
        holds=tuple(replace(h, question=renamed(h.question)) for h in stored.result.holds),
    )
    digests = {renamed(name): digest for name, digest in stored.digests.items()}
    return StoredResult(result, stored.inputs, digests)


def _follow_rubric(book: "Gradebook", question: Question, before: Question | None) -> None:
    """Carry over what changed in the master, and leave the rest as the markers made it."""
    old_items = before.rubric if before else ()
    old_points = {item.text: item.points for item in old_items}
    pairs = likeness.pair_items(old_items, question.rubric)
    entries = {entry.text_in_master: entry for entry in book.rubric(question.name)}
    gone = set(old_points)
    for item in question.rubric:
        old_text, certain = pairs.get(item.text, (item.text, True))
        if item.text in entries:  # it may have left the master and come back
            old_text, certain = item.text, True
        gone.discard(old_text)
        if (old_text, old_points.get(old_text)) == (item.text, item.points):
            continue
        entry = entries.get(old_text)
        if entry is None:
            with book.writing() as sql:
                sql.execute(
                    "INSERT INTO rubric (question, text, points, text_in_master) "
                    "VALUES (?, ?, ?, ?)",
                    (question.name, item.text, item.points, item.text),
                )
            continue
        if not certain:
            _doubt_item(book, entry)
        if old_text != item.text:
            entry = replace(entry, text=item.text, text_in_master=item.text)
        if old_points.get(old_text) != item.points:
            entry = replace(entry, points=item.points)
        book.save_rubric_entry(entry)
    for text in sorted(gone & entries.keys()):
        if not _doubt_item(book, entries[text]):
            book.delete_rubric_entry(entries[text])


def _doubt_item(book: "Gradebook", entry: RubricEntry) -> bool:
    """Returns whether any mark has this item."""
    is_used = False
    for student_id, stored in book.stored_marks(entry.question).items():
        if entry.id in stored.mark.rubric_items:
            is_used = True
            changed = {entry.id: entry.text_in_master} | stored.changed_items
            book.put_mark(student_id, entry.question, replace(stored, changed_items=changed))
    return is_used


def _follow_points(
    book: "Gradebook", question: Question, old_points: float, old_rubric: Sequence[RubricEntry]
) -> None:
    """Marks by the rubric follow where its items changed in step with the points."""
    old_ids = {entry.id for entry in old_rubric}
    old_total = sum(abs(entry.points) for entry in old_rubric)
    new_total = sum(abs(e.points) for e in book.rubric(question.name) if e.id in old_ids)
    in_step = new_total > 0 and math.isclose(old_total * question.points, new_total * old_points)
    for student_id, stored in book.stored_marks(question.name).items():
        if stored.out_of != old_points or not stored.gives_score:
            continue
        if in_step and stored.mark.override is None:
            stored = replace(stored, out_of=question.points)
        else:
            earned = rubrics.score_of_mark(stored.mark, old_rubric, old_points)
            stored = replace(stored, earned=earned)
        book.put_mark(student_id, question.name, stored)
    book.log(
        action="question",
        question=question.name,
        before=f"points: {format_points(old_points)}",
        after=f"points: {format_points(question.points)}",
    )


def _doubt_marks(book: "Gradebook", question: Question, before: Question) -> None:
    made_for = f'{before.name} ("{before.title}")'
    for student_id, stored in book.stored_marks(question.name).items():
        if stored.gives_score and not stored.made_for:
            book.put_mark(student_id, question.name, replace(stored, made_for=made_for))

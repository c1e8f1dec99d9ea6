import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from datetime import datetime

import pytest
from msgspec.structs import replace

from autograder.errors import AutograderError
from autograder.gradebook.store import FILE_NAME, Gradebook, StaleVersion
from autograder.gradebook.stored import Enrolled
from autograder.records.grades import Mark, Student
from autograder.records.late import LatePolicy
from autograder.records.outline import RubricItem
from autograder.records.results import SubmissionResult
from tests.gradebook.records import OUTLINE, RUBRIC, hand_in, new_gradebook, result


@pytest.fixture
def book(tmp_path):
    with new_gradebook(tmp_path) as book:
        yield book


def with_rubric(*items):
    fit, why, bonus = OUTLINE.questions
    return replace(OUTLINE, questions=(fit, replace(why, rubric=items), bonus))


def test_a_written_answer_awaits_a_person_and_extra_credit_adds_to_no_maximum(book):
    grade = hand_in(book, result("ana", fit=7, bonus=2))
    assert (grade.status, grade.score, grade.max_score) == ("needs_review", 9, 10)
    grade = book.save_mark("ana", "why", Mark(rubric_items=(1, 2)))
    assert (grade.status, grade.score, grade.auto_score, grade.auto_max) == ("graded", 12, 9, 7)


@pytest.mark.parametrize("status", ["unreadable", "grader_error"])
def test_a_failed_submission_has_no_score_until_a_person_scores_all_of_it(book, status):
    hand_in(book, SubmissionResult(student_id="ana", status=status, problem="Broken"))
    scores = [
        book.save_mark("ana", question.name, Mark(override=1, reason="Read the PDF")).score
        for question in OUTLINE.questions
    ]
    assert scores == [None, None, 3]


def test_a_student_who_is_not_graded_yet_has_no_score(book):
    book.enrol([Enrolled(student=Student(student_id="ana"), submission="first")])
    assert (book.grade("ana").status, book.grade("ana").score) == ("grader_error", None)


def test_a_result_of_an_earlier_version_is_not_final(book):
    assert hand_in(book, result("ana", why=0)).status == "graded"
    book.save_outline(OUTLINE, "v2")
    assert book.grade("ana").status == "needs_review"


def test_editing_or_deleting_a_rubric_entry_rescores_everyone(book):
    for id in ("ana", "bo"):
        hand_in(book, result(id))
        book.save_mark(id, "why", Mark(rubric_items=(1,)))
    entry = book.rubric("why")[0]
    edited = book.save_rubric_entry(replace(entry, points=2.5))
    assert [grade.score for grade in book.grades()] == [9.5, 9.5]
    with pytest.raises(StaleVersion):
        book.save_rubric_entry(entry)
    book.delete_rubric_entry(edited)
    assert [grade.status for grade in book.grades()] == ["needs_review"] * 2


def test_a_rubric_of_deductions_counts_down(tmp_path):
    with new_gradebook(tmp_path, with_rubric(RubricItem("Right", 0), RubricItem("Vague", -1))) as b:
        hand_in(b, result("ana", fit=0))
        assert b.save_mark("ana", "why", Mark(rubric_items=(1,))).score == 3
        assert b.save_mark("ana", "why", Mark(rubric_items=(2,), version=1)).score == 2


def test_the_masters_rubric_changes_arrive_and_the_markers_stay(book):
    book.save_rubric_entry(replace(book.rubric()[0], text="Names it", points=1.5))
    book.save_outline(with_rubric(RubricItem("New", 1), RUBRIC[0]), "v2")
    assert [(e.text, e.points) for e in book.rubric()] == [("Names it", 1.5), ("New", 1)]


def test_an_override_needs_a_reason_and_is_in_the_history(book):
    hand_in(book, result("ana"))
    with pytest.raises(AutograderError, match="reason"):
        book.save_mark("ana", "fit", Mark(override=3))
    with pytest.raises(AutograderError, match="number"):
        book.save_mark("ana", "fit", Mark(override=float("nan"), reason="x"))
    book.save_mark("ana", "fit", Mark(override=3, reason="Leaks the label"))
    assert book.history("ana")[0].after == "score: 3; reason: Leaks the label"


def test_marks_outlive_new_checks_and_changes_elsewhere_in_the_notebook(book):
    hand_in(book, result("ana", fit=1))
    book.save_mark("ana", "fit", Mark(override=5, reason="Fair"))
    book.save_mark("ana", "why", Mark(rubric_items=(1,)))
    book.save_outline(OUTLINE, "v2")
    assert hand_in(book, result("ana", fit=2), assignment="v2").score == 7
    grade = hand_in(book, result("ana", fit=2, bonus=1), "second", "v2")
    assert (grade.status, grade.score) == ("graded", 8)


def test_a_changed_answer_keeps_its_mark_but_awaits_a_person(book):
    hand_in(book, result("ana"))
    seen = book.save_mark("ana", "why", Mark(rubric_items=(1,), comment="Good")).questions[1].mark
    why = hand_in(book, result("ana", answer="It underfits."), "second").questions[1]
    assert (why.score, why.stale, why.mark.comment) == (None, True, "Good")
    with pytest.raises(StaleVersion):
        book.save_mark("ana", "why", seen)
    assert book.save_mark("ana", "why", why.mark).score == 9


def test_a_page_that_shows_the_old_answer_cannot_mark_the_new_one(book):
    hand_in(book, result("ana"))
    hand_in(book, result("ana", answer="It underfits."), "second")
    with pytest.raises(StaleVersion):
        book.save_mark("ana", "why", Mark(override=0))


def test_no_save_is_lost_between_threads_and_connections(book, tmp_path):
    hand_in(book, result("ana"))

    def add_one(target):
        while True:
            mark = target.grade("ana").questions[1].mark
            with suppress(StaleVersion):
                return target.save_mark("ana", "why", replace(mark, comment=mark.comment + "x"))

    with Gradebook(tmp_path) as other, ThreadPoolExecutor(6) as pool:
        list(pool.map(add_one, [book, other] * 20))
    assert book.grade("ana").questions[1].mark.comment == "x" * 40


def test_cells_are_loaded_only_on_request(book):
    assert hand_in(book, result("ana")).result.cells == ()
    assert book.result("ana") == result("ana")


def test_the_late_penalty_leaves_auto_score_alone(book):
    book.save_setting(
        "late", LatePolicy(due=datetime(2026, 3, 4), timezone="UTC", percent_per_day=10)
    )
    grade = hand_in(book, result("ana", why=3), submitted_at=datetime(2026, 3, 5, 1))
    assert (grade.score, grade.auto_score, grade.days_late) == (8, 7, 2)
    assert hand_in(book, result("bo", why=3), marked_late=True).status == "needs_review"


def test_a_later_format_and_a_foreign_file_are_refused(tmp_path):
    with closing(sqlite3.connect(tmp_path / FILE_NAME)) as connection:
        connection.execute("PRAGMA user_version = 1000")
    with pytest.raises(AutograderError, match="later release"):
        Gradebook(tmp_path)
    (tmp_path / FILE_NAME).write_text("not a database" * 100)
    with pytest.raises(AutograderError, match="damaged"):
        Gradebook(tmp_path)

"""Settling holds in Chromium, against the real command."""

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from autograder.records.grades import Mark
from tests.reports.generated_class import OUTLINE, save, submissions
from tests.review.running import eventually, read_csv, review

SCALE = "Give the same share of the new points"


def make_worth(book, points):
    *others, written = OUTLINE.questions
    questions = (*others, replace(written, points=points))
    book.save_outline(replace(OUTLINE, questions=questions), "assignment")


def written_scores(book):
    return [grade.questions[2].score for grade in book.grades()]


@pytest.fixture
def book(tmp_path, page):
    """Three answers have 2 of 4 points, and then the question is worth 10."""
    with save(tmp_path, submissions(3)) as book:
        for grade in book.grades():
            book.save_mark(grade.student_id, "fairness", Mark(override=2))
        make_worth(book, 10)
        with review(tmp_path) as (address, _):
            page.goto(address)
            yield book


def test_one_button_settles_a_reason_for_the_class(book, page):
    card = page.locator("#points_changed")
    expect(card).to_contain_text("It was marked out of 4, and is now worth 10.")
    expect(card).not_to_contain_text("s0000")
    card.get_by_role("button", name=SCALE).click()
    expect(page.locator("h1")).to_have_text("Every grade is final")
    expect(page.locator("main")).to_contain_text("Settled")
    assert written_scores(book) == [5, 5, 5]
    table = book.folder / "grades.csv"
    eventually(lambda: table.exists() and read_csv(table, "student_id")["s0000"]["fairness"] == "5")


def test_a_students_page_settles_only_theirs(book, page):
    page.get_by_role("link", name="Student 1").first.click()
    expect(page.locator("h1")).to_have_text("Student 1")
    page.get_by_role("button", name=SCALE).click()
    expect(page.locator("#points_changed")).to_have_count(0)
    assert sorted(written_scores(book), key=bool) == [None, None, 5]


def test_nothing_is_settled_on_facts_that_the_page_did_not_show(book, page):
    make_worth(book, 20)
    page.get_by_role("button", name=SCALE).click()
    expect(page.locator("#points_changed .problem")).to_contain_text("list changed")
    assert written_scores(book) == [None, None, None]


def test_an_answer_says_why_its_mark_waits_and_refuses_a_mark_under_old_points(book, page):
    page.get_by_role("link", name="Open").first.click()
    expect(page.locator("#answer")).to_contain_text("It was marked out of 4")
    page.keyboard.press("m")
    expect(page.locator("#total")).to_have_text("2 / 10")
    make_worth(book, 20)
    page.keyboard.press("f")
    expect(page.locator("#mark .problem")).to_contain_text("points changed after the page")

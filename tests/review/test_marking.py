"""Marking in Chromium, against the real command."""

import re
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from tests.reports.generated_class import save, submission, submissions
from tests.review.running import eventually, read_csv, review

pytestmark = pytest.mark.browser
KEYS_AND_POINTS = [("1", 2), ("12", 3), ("123", 4), ("3", 1), ("0", 0), ("f", 4)]


@pytest.fixture
def marking(tmp_path, page):
    """Three answers, with the first open."""
    with save(tmp_path, submissions(3)) as book, review(tmp_path) as (address, _):
        page.goto(f"{address}mark?question=fairness")
        yield book


def written_scores(book):
    return sorted(g.questions[2].score for g in book.grades() if g.questions[2].score is not None)


def test_marks_a_rubric_change_and_an_override_survive_a_restart_and_reach_the_export(
    tmp_path, page
):
    folder, ids = tmp_path / "out", [str(1000 + number) for number in range(30)]
    with save(folder, (submission(id, answer=f"Answer of {id}.") for id in ids)) as book:
        totals = {grade.student_id: grade.auto_score for grade in book.grades()}
        automatic = {grade.student_id: grade.questions[1].score for grade in book.grades()}

    with review(folder) as (address, process):
        page.goto(address)
        page.keyboard.press("Enter")
        for number in range(30):
            expect(page.locator("#position")).to_have_text(f"{number + 1} of 30")
            id = re.search(r"\d+", page.inner_text(".essay"))[0]
            keys, points = KEYS_AND_POINTS[number % 6]
            totals[id] += points - (0.5 if "1" in keys else 0)
            page.keyboard.type(keys)
            if number == 29:
                page.keyboard.type("cSee **bias** in $x^2$.")
                page.keyboard.press("Escape")
                page.keyboard.press("e")
                page.get_by_label("Points of item 1").fill("1,5")
                page.keyboard.press("Enter")
                expect(page.locator(".item").first).to_contain_text("+1.5")
            page.keyboard.press("Enter")
        expect(page.locator("h1")).to_have_text("Every grade is final")

        page.get_by_role("button", name="Show names").click()
        expect(page.get_by_role("button", name="Hide names")).to_be_visible()
        page.get_by_role("link", name="Students").click()
        page.get_by_role("link", name="Generated 1007").click()
        page.get_by_role("link", name="Override Train a model").click()
        expect(page.locator("#reason")).to_be_visible()
        page.keyboard.type("s0.25\nTrained on the test rows\n")
        expect(page.locator("#total")).to_have_text("0.25 / 5")
        totals["1007"] += 0.25 - automatic["1007"]
        process.kill()

    with review(folder) as (address, _):
        page.goto(address)
        expect(page.locator("h1")).to_have_text("Every grade is final")
        expect(page.locator("main")).to_contain_text("Trained on the test rows")

    roster, upload = tmp_path / "roster.csv", tmp_path / "upload.csv"
    roster.write_text(
        "Student,ID,SIS User ID,SIS Login ID,Section,Predicting house values (77)\n"
        "    Points Possible,,,,,12\n" + "".join(f"Generated {id},{id},,,A,\n" for id in ids)
    )
    export = ["export", folder, "--to", "canvas", "--roster", roster, "--out", upload]
    subprocess.run([sys.executable, "-m", "autograder", *export], check=True)
    exported, table = read_csv(upload, "ID"), read_csv(folder / "grades.csv", "student_id")
    column = "Predicting house values (77)"
    assert {id: float(exported[id][column]) for id in ids} == pytest.approx(totals)
    assert {id: float(table[id]["score"]) for id in ids} == pytest.approx(totals)
    assert "See <strong>bias</strong> in <span" in (folder / "feedback" / f"{id}.html").read_text()
    overridden = (folder / "feedback" / "1007.html").read_text()
    assert "to 0.25" in overridden
    assert "test rows" not in overridden


def test_a_change_reaches_the_files_while_the_app_runs(marking, page):
    page.keyboard.type("1")
    table = marking.folder / "grades.csv"
    eventually(lambda: table.exists() and table.read_text().count(",graded,") == 1)
    pages = marking.folder / "feedback"
    eventually(lambda: any("Names a group" in p.read_text() for p in pages.glob("s*.html")))
    eventually((marking.folder / "report.html").exists)


def test_keys_typed_faster_than_pages_arrive_mark_the_right_answers(marking, page):
    page.keyboard.type("1n23cwhy not 1?")
    page.keyboard.press("Control+Enter")
    page.keyboard.type("fn")
    expect(page.locator("h1")).to_have_text("Every grade is final")
    marks = {(g.questions[2].score, g.questions[2].mark.comment) for g in marking.grades()}
    assert marks == {(2, ""), (2, "why not 1?"), (4, "")}


def test_a_second_tab_cannot_overwrite_the_first(marking, page):
    second = page.context.new_page()
    second.goto(page.url)
    page.keyboard.type("1")
    expect(page.locator("#status")).to_have_text("Saved")

    second.keyboard.type("3n")
    expect(second.locator("#mark .problem")).to_contain_text("changed after the page was loaded")
    expect(second.locator("#position")).to_have_text("1 of 3")
    assert written_scores(marking) == [2]

    second.get_by_role("button", name="Discard my change").click()
    expect(second.locator("#total")).to_have_text("2 / 4")
    second.keyboard.type("3")
    expect(second.locator("#total")).to_have_text("3 / 4")


def test_a_kept_comment_is_reused_with_one_key(marking, page):
    page.keyboard.type("cName a group.")
    page.keyboard.press("Escape")
    page.keyboard.type("rj")
    expect(page.locator("#position")).to_have_text("2 of 3")
    page.keyboard.press("Shift+Digit1")
    expect(page.locator("#status")).to_have_text("Saved")
    assert [g.questions[2].mark.comment for g in marking.grades()].count("Name a group.") == 2


def test_going_back_shows_the_answer_that_was_just_marked(marking, page):
    page.keyboard.type("1n")
    expect(page.locator("#position")).to_have_text("2 of 3")
    page.go_back()
    expect(page.locator("#total")).to_have_text("2 / 4")


def test_a_mark_that_cannot_be_saved_says_so_and_stays_on_screen(tmp_path, page):
    save(tmp_path, submissions(2)).close()
    with review(tmp_path) as (address, _):
        page.goto(f"{address}mark?question=fairness")
    page.keyboard.type("cA long thought")
    page.keyboard.press("Control+Enter")
    expect(page.locator("#mark .problem")).to_contain_text("does not answer")
    expect(page.locator("#comment")).to_have_value("A long thought")

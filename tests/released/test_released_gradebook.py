"""The gradebook that version 0.2.0 wrote. gradebook/write.py shows what is in it."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import autograder
from autograder.gradebook import migrations
from autograder.gradebook.store import FILE_NAME, Gradebook
from tests.classroom.tables import read_grades, read_rows

RELEASED = Path(__file__).with_name("gradebook")
LATE = """
[late]
due = 2026-03-04T23:59:00
timezone = "America/New_York"
percent_per_day = 10
extensions = "extensions.csv"
"""
TIMES = "student_id,days,submitted\n12,,2026-03-06 08:00\n13,{days},2026-03-06 08:00\n"


@pytest.fixture
def out(tmp_path):
    (tmp_path / "out").mkdir()
    change(tmp_path / "out", (RELEASED / "gradebook.sql").read_text())
    return tmp_path / "out"


@pytest.fixture
def trips(tmp_path):
    folder = shutil.copytree(RELEASED.parent / "trips/assignment", tmp_path / "trips")
    with (folder / "assignment.toml").open("a") as settings:
        settings.write(LATE)
    (folder / "extensions.csv").write_text(TIMES.format(days=2))
    return folder


def change(out, script):
    with closing(sqlite3.connect(out / FILE_NAME)) as sql:
        sql.executescript(script)


def query(out, text):
    with closing(sqlite3.connect(out / FILE_NAME)) as sql:
        return sql.execute(text).fetchall()


def exported(out):
    title = "How long will the delivery take?"
    return read_rows(autograder.export(out, "canvas", out.parent / "export.csv", column=title).file)


def peoples_work(out):
    with Gradebook(out) as book:
        marks = {g.student_id: [q.mark for q in g.questions] for g in book.grades()}
        changes = [change for change in book.history() if change.action != "graded"]
        return marks, book.rubric(), book.saved_comments("reflect"), changes


def test_it_opens_whole_and_exports_the_same_grades(out):
    rows = query(out, "SELECT change FROM history ORDER BY id DESC")
    history = [(each["action"], each["after"]) for each in (json.loads(row) for (row,) in rows)]
    assert exported(out) == read_rows(RELEASED / "export.csv")
    assert query(out, "PRAGMA user_version") == [(migrations.FORMAT_VERSION,)]
    marks, rubric, comments, _ = peoples_work(out)
    assert (marks["11"][2].comment, marks["12"][1].reason) == ("Well put", "Nearly there")
    assert (rubric[2].text, comments[0].text) == ("Gives an example", "Say why.")
    with Gradebook(out) as book:
        assert [(change.action, change.after) for change in book.history()] == history
        assert any("Ridge" in cell.source for cell in book.result("11").cells)
        assert [hold.kind for hold in book.grade("14").open_holds] == ["unknown_time"]


def test_grading_into_it_loses_nothing_and_reads_the_extensions_afresh(out, trips):
    before = peoples_work(out)
    autograder.grade(trips, RELEASED / "class.zip", out)
    assert read_grades(out) == read_grades(RELEASED)
    assert peoples_work(out) == before

    (trips / "extensions.csv").write_text(TIMES.format(days=0))
    autograder.grade(trips, RELEASED / "class.zip", out)
    assert read_grades(out)["13"]["score"] == "7.2"


def test_a_refused_run_leaves_it_in_its_format(out, trips):
    before = (out / FILE_NAME).read_bytes()
    with pytest.raises(autograder.AutograderError, match="none can be chosen"):
        autograder.grade(trips, RELEASED / "class.zip", out, choose={"zed": "a.ipynb"})
    assert (out / FILE_NAME).read_bytes() == before


def test_a_migration_that_fails_leaves_it_as_it_was(out, monkeypatch):
    def fail(sql):
        raise sqlite3.OperationalError("database or disk is full")

    before = (out / FILE_NAME).read_bytes()
    monkeypatch.setattr(migrations, "STEPS", (*migrations.STEPS, fail))
    with pytest.raises(autograder.AutograderError, match="disk has room"):
        Gradebook(out)
    assert (out / FILE_NAME).read_bytes() == before


def test_an_override_above_its_lowered_points_waits(out):
    lowered = "replace(CAST(value AS TEXT), '\"points\":6.0', '\"points\":2.0')"
    change(out, f"UPDATE settings SET value = {lowered} WHERE name = 'outline'")
    waiting = {group.reason: group.student_ids for group in autograder.settle(out).waiting}
    assert waiting["points_changed"] == ["12"]


def test_the_marks_of_a_question_that_had_left_are_kept(out):
    renamed = 'replace(CAST(value AS TEXT), \'"name":"reflect"\', \'"name":"think"\')'
    change(out, f"UPDATE settings SET value = {renamed} WHERE name = 'outline'")
    with Gradebook(out) as book:
        assert book.stored_mark("11", "reflect (removed)").mark.comment == "Well put"

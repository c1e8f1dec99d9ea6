"""Each format of the gradebook, as the step that leads to it from the one before.

A new gradebook takes every step too. A step works on plain JSON and never on our record classes,
which change, and it is never edited once it has been released.
"""

import json
import sqlite3
from collections import defaultdict
from typing import Any

from msgspec import msgpack


def migrate(sql: sqlite3.Connection, version: int) -> None:
    """Runs within the caller's transaction, so a file is in the old format or the new."""
    for number, step in enumerate(STEPS[version:], version + 1):
        step(sql)
        sql.execute(f"PRAGMA user_version = {number}")


def _run(sql: sqlite3.Connection, script: str) -> None:
    for statement in script.split(";"):  # `executescript` would end the transaction
        sql.execute(statement)


def _to_format_1(sql: sqlite3.Connection) -> None:
    _run(
        sql,
        """
        CREATE TABLE settings (name TEXT PRIMARY KEY, value BLOB NOT NULL);
        CREATE TABLE students (
            student_id TEXT PRIMARY KEY, student BLOB NOT NULL, submission TEXT NOT NULL);
        CREATE TABLE results (
            student_id TEXT PRIMARY KEY, revision INTEGER NOT NULL, graded BLOB NOT NULL);
        CREATE TABLE cells (student_id TEXT PRIMARY KEY, cells BLOB NOT NULL);
        CREATE TABLE marks (
            student_id TEXT, question TEXT, judged BLOB NOT NULL,
            PRIMARY KEY (student_id, question));
        CREATE TABLE rubric (
            id INTEGER PRIMARY KEY AUTOINCREMENT, question TEXT NOT NULL, text TEXT NOT NULL,
            points REAL NOT NULL, version INTEGER NOT NULL DEFAULT 1, text_in_master TEXT);
        CREATE TABLE comments (
            id INTEGER PRIMARY KEY AUTOINCREMENT, question TEXT NOT NULL, text TEXT NOT NULL,
            UNIQUE (question, text));
        CREATE TABLE history (
            id INTEGER PRIMARY KEY, student_id TEXT NOT NULL, change BLOB NOT NULL);
        CREATE INDEX history_by_student ON history (student_id);
        CREATE TABLE outputs (name TEXT PRIMARY KEY, stamp TEXT NOT NULL)
        """,
    )


def _to_format_2(sql: sqlite3.Connection) -> None:
    """Adds attempts, settlements, who made each change, and what each mark was made under."""
    students = sql.execute("SELECT student_id, student, submission FROM students").fetchall()
    history = sql.execute("SELECT id, change FROM history").fetchall()
    _run(
        sql,
        """
        DROP TABLE students;
        DROP TABLE history;
        ALTER TABLE results RENAME COLUMN graded TO result;
        ALTER TABLE marks RENAME COLUMN judged TO mark;
        CREATE TABLE students (student_id TEXT PRIMARY KEY, enrolled BLOB NOT NULL);
        CREATE TABLE attempts (student_id TEXT PRIMARY KEY, attempts BLOB NOT NULL);
        CREATE TABLE settlements (
            student_id TEXT, kind TEXT, question TEXT, facts TEXT, decision TEXT NOT NULL,
            PRIMARY KEY (student_id, kind, question, facts));
        CREATE TABLE history (
            id INTEGER PRIMARY KEY, at TEXT NOT NULL, action TEXT NOT NULL,
            student_id TEXT NOT NULL, question TEXT NOT NULL, before TEXT NOT NULL,
            after TEXT NOT NULL, marker TEXT NOT NULL);
        CREATE INDEX history_by_student ON history (student_id)
        """,
    )
    sql.executemany(
        "INSERT INTO history VALUES "
        "(:id, :at, :action, :student_id, :question, :before, :after, '')",
        [json.loads(change) | {"id": id} for id, change in history],
    )
    for student_id, student, submission in students:
        _add_first_attempt(sql, student_id, json.loads(student), submission)
    for (outline,) in sql.execute("SELECT value FROM settings WHERE name = 'outline'").fetchall():
        points = {q["name"]: q["points"] for q in json.loads(outline)["questions"]}
        _note_what_marks_were_made_under(sql, points)
        _set_aside_removed_questions(sql, points)


def _add_first_attempt(
    sql: sqlite3.Connection, student_id: str, student: dict[str, Any], submission: str
) -> None:
    enrolled = {"student": student, "submission": submission, "attempt_id": submission}
    # Format 1 mixed the extensions file into a student's dates. Only a pull gives a due date,
    # and a folder or a Moodle zip gives no time.
    from_zip = student["platform"] == "moodle" and not student["attempt"]
    as_downloaded = dict(student)
    if from_zip or student["platform"] not in ("canvas", "moodle"):
        as_downloaded["due"] = None
    if from_zip or student["platform"] == "folder":
        as_downloaded["submitted_at"] = None
    attempt = {
        "id": submission,
        "student": as_downloaded,
        "fingerprint": submission,
        "given_times": [student["submitted_at"]] if student["submitted_at"] else [],
    }
    sql.execute("INSERT INTO students VALUES (?, ?)", (student_id, json.dumps(enrolled)))
    sql.execute(
        "INSERT INTO attempts VALUES (?, ?)", (student_id, json.dumps({"current": attempt}))
    )


def _note_what_marks_were_made_under(sql: sqlite3.Connection, points: dict[str, float]) -> None:
    items = defaultdict(list)
    for question, worth in sql.execute("SELECT question, points FROM rubric"):
        items[question].append(worth)
    unreadable = {
        student_id
        for student_id, result in sql.execute("SELECT student_id, result FROM results")
        if msgpack.decode(result)["result"]["status"] == "unreadable"
    }
    rows = sql.execute("SELECT rowid, student_id, question, mark FROM marks").fetchall()
    for row, student_id, question, text in rows:
        stored = json.loads(text)
        # A score above the points shows that they were lowered, but not from what.
        fits = question in points and (stored["mark"]["override"] or 0) <= points[question]
        stored["out_of"] = points[question] if fits else None
        worths = items[question] or [0]
        stored["counts_down"] = min(worths) < 0 and max(worths) <= 0
        if student_id in unreadable:
            stored["answer"]["submission"] = ""  # it was a digest of the message, not the files
        sql.execute("UPDATE marks SET mark = ? WHERE rowid = ?", (json.dumps(stored), row))


def _set_aside_removed_questions(sql: sqlite3.Connection, points: dict[str, float]) -> None:
    tables = ("marks", "rubric", "comments")
    names = {name for table in tables for (name,) in sql.execute(f"SELECT question FROM {table}")}
    removed = {}
    for name in sorted(names - points.keys()):
        key = f"{name} (removed)"
        removed[key] = {"name": name, "number": 0, "title": ""}
        for table in (*tables, "history"):
            sql.execute(f"UPDATE {table} SET question = ? WHERE question = ?", (key, name))
    sql.execute("INSERT INTO settings VALUES ('removed_questions', ?)", (json.dumps(removed),))


STEPS = (_to_format_1, _to_format_2)
FORMAT_VERSION = len(STEPS)

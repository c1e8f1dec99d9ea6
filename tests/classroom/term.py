"""Steps of a term on the stand-in grader, for the tests of holds, attempts and edits."""

import os
import zipfile
from datetime import datetime, timedelta
from pathlib import Path

import autograder
from autograder.gradebook.store import Gradebook
from autograder.records.grades import Mark
from autograder.records.late import LatePolicy
from tests.classroom.tables import read_rows
from tests.platforms.downloads import write_folder

DUE = datetime(2026, 3, 4, 23, 59)
LATE = LatePolicy(due=DUE, timezone="UTC", percent_per_day=10, extensions="extensions.csv")


def download(files, name="class.zip", saved=DUE):
    """A zip whose files have the date `saved`, or each its own from that dict."""
    with zipfile.ZipFile(name, "w") as archive:
        for path, content in files.items():
            date = saved[path] if isinstance(saved, dict) else saved
            archive.writestr(zipfile.ZipInfo(path, date.timetuple()[:6]), content)
    return Path(name)


def lone_file(name, content, saved=DUE + timedelta(days=1)):
    path = write_folder(Path("by-hand"), {name: content}) / name
    os.utime(path, (saved.timestamp(), saved.timestamp()))
    return path


def blackboard(student, day, name="lab.ipynb"):
    return f"Lab_{student}_attempt_2026-03-{day:02}-12-00-00_{name}"


def grade(submissions, **options):
    """`submissions` is a path, or the files of a download."""
    source = download(submissions) if isinstance(submissions, dict) else submissions
    return autograder.grade("lab", source, "out", **options)


def extend(*rows):
    Path("lab/extensions.csv").write_text("\n".join(["student_id,days,submitted", *rows]) + "\n")


def mark(student_id, question, folder="out", **fields):
    with Gradebook(Path(folder)) as book:
        version = book.stored_mark(student_id, question).mark.version
        return book.save_mark(student_id, question, Mark(version=version, **fields))


def grade_of(student_id):
    with Gradebook(Path("out")) as book:
        return book.grade(student_id)


def history(student_id=None):
    with Gradebook(Path("out")) as book:
        return book.history(student_id)


def exported(folder="out"):
    """The final grades, as an LMS would receive them."""
    with Gradebook(Path(folder)) as book:
        is_canvas = any(each.student.platform == "canvas" for each in book.grades())
    to, id_column = ("canvas", "ID") if is_canvas else ("blackboard", "Username")
    file = autograder.export(folder, to, f"{folder}/upload.csv", column="score").file
    return {row[id_column]: float(row["score"]) for row in read_rows(file)}


def waiting():
    return {group.reason: group.student_ids for group in autograder.settle("out").waiting}

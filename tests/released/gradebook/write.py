"""Writes the files beside it from a generated class. Run it with the Python of release 0.2.0."""

import json
import shutil
import sqlite3
import tempfile
import zipfile
from contextlib import closing
from pathlib import Path

import autograder
from autograder.assignment.load import load_assignment
from autograder.assignment.notebooks import solution_draft, to_notebook
from autograder.gradebook.store import Gradebook
from autograder.records.grades import Mark

HERE = Path(__file__).parent
LATE = """
[late]
due = 2026-03-04T23:59:00
timezone = "America/New_York"
percent_per_day = 10
extensions = "extensions.csv"
"""
EXTENSIONS = "student_id,days,submitted\n12,,2026-03-06 08:00\n13,2,2026-03-06 08:00\n"


def answer(lab, left_blank=()):
    notebook = json.loads(to_notebook(solution_draft(load_assignment(lab), left_blank)))
    # Without the plot, which would be most of the gradebook.
    notebook["cells"] = [c for c in notebook["cells"] if "plt.show" not in "".join(c["source"])]
    return json.dumps(notebook)


def write(work):
    lab, out = autograder.new(work / "trips"), work / "out"
    with (lab / "assignment.toml").open("a") as settings:
        settings.write(LATE)
    (lab / "extensions.csv").write_text(EXTENSIONS)
    with zipfile.ZipFile(HERE / "class.zip", "w", zipfile.ZIP_DEFLATED) as download:
        download.writestr("ana_11_901_trips.ipynb", answer(lab))
        download.writestr("bo_LATE_12_902_trips.ipynb", answer(lab, ["model"]))
        download.writestr("cy_LATE_13_903_trips.ipynb", answer(lab))
        download.writestr("dee_LATE_14_904_trips.ipynb", answer(lab))
        download.writestr("eli_15_905_trips.ipynb", "{")
    autograder.grade(lab, HERE / "class.zip", out)
    with Gradebook(out) as book:
        added = book.add_rubric_entry("reflect", "Gives an example", 0.5)
        book.add_saved_comment("reflect", "Say why.")
        book.save_mark("11", "reflect", Mark(rubric_items=(1, added.id), comment="Well put"))
        book.save_mark("12", "reflect", Mark(rubric_items=(1, 2)))
        book.save_mark("12", "model", Mark(override=3, reason="Nearly there"))
        book.save_mark("13", "reflect", Mark(override=1))
        book.save_mark("14", "reflect", Mark(rubric_items=(2,)))
        for question in ("clean", "model", "reflect"):
            book.save_mark("15", question, Mark(override=1, reason="Read the PDF"))
    autograder.grade(lab, HERE / "class.zip", out)
    autograder.export(out, "canvas", HERE / "export.csv")
    shutil.copy(out / "grades.csv", HERE)
    with closing(sqlite3.connect(out / "gradebook.sqlite")) as sql:
        lines = [*sql.iterdump(), "PRAGMA user_version = 1;", "PRAGMA journal_mode = WAL;"]
    (HERE / "gradebook.sql").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        write(Path(folder))

"""The installed Otter and nbgrader, driven as an instructor drives them."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

_SCORES = """
select submitted_assignment.student_id, base_cell.name, grade.auto_score from grade
join base_cell on base_cell.id = grade.cell_id
join submitted_notebook on submitted_notebook.id = grade.notebook_id
join submitted_assignment on submitted_assignment.id = submitted_notebook.assignment_id
"""


_GRADE_WITH_OTTER = """
import json, sys
from otter.api import grade_submission
results = [grade_submission(path, sys.argv[1], quiet=True).results for path in sys.argv[2:]]
print(json.dumps([{name: round(test.score, 5) for name, test in r.items()} for r in results]))
"""


def run(tool, *arguments, cwd):
    return _python("-m", tool, *arguments, cwd=cwd)


def _python(*arguments, cwd):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        [sys.executable, *map(str, arguments)],
        cwd=cwd,
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


def otter_assign(master, out):
    """Returns the students' notebook, the solved one and the autograder's zip."""
    run("otter", "assign", master, out, "--no-run-tests", "--no-pdfs", cwd=master.parent)
    (archive,) = (out / "autograder").glob("*.zip")
    return out / "student" / master.name, out / "autograder" / master.name, archive


def otter_run(archive, notebook, scratch):
    run("otter", "run", notebook, "-a", archive, "-o", scratch, "--no-logo", cwd=scratch)
    tests = json.loads((scratch / "results.json").read_text())["tests"]
    return {test["name"]: test["score"] for test in tests if "score" in test}


def otter_grade(archive, notebooks, scratch):
    """As `otter run` on each, with one import of Otter."""
    printed = _python("-c", _GRADE_WITH_OTTER, archive, *notebooks, cwd=scratch)
    return json.loads(printed.splitlines()[-1])


def nbgrader_release(source):
    """`source` is <course>/source/<assignment>/<notebook>."""
    course, assignment = source.parents[2], source.parent.name
    run("nbgrader", "generate_assignment", assignment, "--force", cwd=course)
    return course / "release" / assignment / source.name


def nbgrader_autograde(source, notebooks):
    """Scores by student and cell. None awaits a person."""
    course, assignment = source.parents[2], source.parent.name
    for notebook in notebooks:
        folder = course / "submitted" / notebook.stem / assignment
        folder.mkdir(parents=True)
        shutil.copy(notebook, folder / source.name)
    run("nbgrader", "autograde", assignment, cwd=course)
    scores = {notebook.stem: {} for notebook in notebooks}
    with closing(sqlite3.connect(course / "gradebook.db")) as book:
        for student, cell, score in book.execute(_SCORES):
            scores[student][cell] = score
    return scores

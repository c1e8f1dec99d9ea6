"""Each tool's course for a workload, and the commands with which it grades a class on two cores.

A tool's `prepare` is not timed. Its `grade` returns each student's score.
"""

import base64
import csv
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_raw_cell
from workloads import DATA

BIN = Path(sys.executable).parent
PROCESSES = 2
# One thread each is also the peers' fastest way to share two cores between two processes.
ENVIRONMENT = os.environ | {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}",
}
KERNEL = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
OTTER_BATCH = """
import json, sys
from otter.api import grade_submission
scores = {path: grade_submission(path, sys.argv[2], quiet=True).total for path in sys.argv[3:]}
open(sys.argv[1], "w").write(json.dumps(scores))
"""


def start(*command, cwd):
    with (cwd / "log.txt").open("a") as log:
        return subprocess.Popen(command, cwd=cwd, env=ENVIRONMENT, stdout=log, stderr=log)


def finish(*processes):
    for process in processes:
        if process.wait():
            raise RuntimeError(f"{process.args[:3]} failed: see log.txt in its folder")


def write(cells, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    nbformat.write(new_notebook(cells=cells, metadata=KERNEL), path)


def save_figures(path, megabytes):
    """Add outputs to a notebook, as a student's own run leaves them."""
    notebook = nbformat.read(path, 4)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    for cell in cells:
        image = base64.b64encode(os.urandom(megabytes * 750_000 // len(cells))).decode()
        cell.outputs = [nbformat.v4.new_output("display_data", {"image/png": image})]
    nbformat.write(notebook, path)


def copy_data(folder):
    (folder / "data").mkdir(parents=True)
    shutil.copy(DATA, folder / "data")


def read_scores(path):
    with path.open(encoding="utf-8-sig") as file:
        return {row["student_id"]: float(row["score"]) for row in csv.DictReader(file)}


class Tool:
    def __init__(self, workload, folder):
        self.workload, self.folder = workload, folder / self.name
        self.folder.mkdir(parents=True)

    def hand_in(self, template, student, path):
        """Fill in the tool's own template, as a student would."""
        notebook = nbformat.read(template, 4)
        blanks = [c for c in notebook.cells if c.cell_type == "code" and self.blank in c.source]
        for cell, answer in zip(blanks, self.workload.answers(student), strict=True):
            cell.source = answer
        path.parent.mkdir(parents=True, exist_ok=True)
        nbformat.write(notebook, path)

    def master(self, tests=lambda task: []):
        cells = [new_code_cell(self.workload.setup)]
        for task in self.workload.tasks:
            cells += [
                new_raw_cell(f"# BEGIN QUESTION\nname: {task.name}\npoints: 1"),
                new_markdown_cell(f"Set `{task.name}`."),
                new_raw_cell("# BEGIN SOLUTION"),
                new_code_cell(f"{task.name} = {task.answer}  # SOLUTION"),
                new_raw_cell("# END SOLUTION"),
                new_code_cell(task.provided),
                *tests(task),
                new_raw_cell("# END QUESTION"),
            ]
        return cells


class Ours(Tool):
    name, blank = "autograder", "= ?"

    def author(self):
        course = self.folder / "work"
        write(self.master(), course / "master.ipynb")
        copy_data(course)
        (course / "assignment.toml").write_text('title = "Benchmark"\n')
        checks = [
            f'@pytest.mark.question("{task.name}")\ndef test_{task.name}(student):\n'
            f'    {task.subject} = student["{task.subject}"]\n    assert {task.test}\n'
            for task in self.workload.tasks
        ]
        (course / "checks").mkdir()
        (course / "checks/public.py").write_text("\n".join(["import pytest", *checks[:-1]]))
        (course / "checks/hidden.py").write_text("\n".join(["import pytest", checks[-1]]))

    def build(self):
        finish(start("autograder", "build", "work", cwd=self.folder))

    def prepare(self, students):
        self.author()
        self.build()
        for student in range(students):
            path = self.folder / f"class/s{student}.ipynb"
            self.hand_in(self.folder / "dist/work/work.ipynb", student, path)

    def start_grading(self, submissions="class"):
        shutil.rmtree(self.folder / "out", ignore_errors=True)
        options = ["--out", "out", "--jobs", str(PROCESSES)]
        return start("autograder", "grade", "work", submissions, *options, cwd=self.folder)

    def grade(self):
        finish(self.start_grading())
        return read_scores(self.folder / "out/grades.csv")

    def grade_one(self):
        finish(self.start_grading("class/s0.ipynb"))
        return read_scores(self.folder / "out/grades.csv")["s0"]


class Otter(Tool):
    name, blank = "otter", "= ..."

    def author(self):
        def tests(task):
            hidden = "# HIDDEN\n" * (task is self.workload.tasks[-1])
            test = new_code_cell(f"{hidden}assert {task.test}")
            return [new_raw_cell("# BEGIN TESTS"), test, new_raw_cell("# END TESTS")]

        config = "# ASSIGNMENT CONFIG\ngenerate: true\nexport_cell: false\nfiles: [data/blocks.csv]"
        write([new_raw_cell(config), *self.master(tests)], self.folder / "work.ipynb")
        copy_data(self.folder)

    def build(self):
        finish(start("otter", "assign", "work.ipynb", "dist", cwd=self.folder))
        (self.bundle,) = (self.folder / "dist/autograder").glob("*.zip")

    def prepare(self, students):
        self.author()
        self.build()
        self.paths = [self.folder / f"class/s{student}.ipynb" for student in range(students)]
        for student, path in enumerate(self.paths):
            self.hand_in(self.folder / "dist/student/work.ipynb", student, path)

    def grade(self):
        """Through Otter's API, which is faster than starting `otter run` for each student."""
        outputs = [self.folder / f"scores-{n}.json" for n in range(PROCESSES)]
        shares = [[out, self.bundle, *self.paths[n::PROCESSES]] for n, out in enumerate(outputs)]
        finish(*[start("python", "-c", OTTER_BATCH, *share, cwd=self.folder) for share in shares])
        scores = [json.loads(output.read_text()) for output in outputs]
        return {Path(path).stem: score for share in scores for path, score in share.items()}

    def grade_one(self):
        finish(start("otter", "run", "-a", self.bundle, self.paths[0], cwd=self.folder))
        tests = json.loads((self.folder / "results.json").read_text())["tests"]
        return sum(test.get("score", 0) for test in tests)


class Nbgrader(Tool):
    name, blank = "nbgrader", "YOUR CODE HERE"

    def prepare(self, students):
        def marked(source, grade_id, **flags):
            usual = {"grade": False, "solution": False, "locked": False, "schema_version": 3}
            return new_code_cell(
                source, metadata={"nbgrader": usual | flags | {"grade_id": grade_id}}
            )

        cells = [new_code_cell(self.workload.setup)]
        for task in self.workload.tasks:
            solution = f"### BEGIN SOLUTION\n{task.name} = {task.answer}\n### END SOLUTION"
            cells += [
                new_markdown_cell(f"Set `{task.name}`."),
                marked(solution, task.name, solution=True),
                new_code_cell(task.provided),
                marked(
                    f"assert {task.test}", f"test_{task.name}", grade=True, locked=True, points=1
                ),
            ]
        # A course folder for each process, so that they do not wait for one database.
        self.courses = [self.folder / f"course-{n}" for n in range(PROCESSES)]
        for n, course in enumerate(self.courses):
            write(cells, course / "source/work/work.ipynb")
            copy_data(course / "source/work")
            finish(start("nbgrader", "generate_assignment", "work", cwd=course))
            for student in range(n, students, PROCESSES):
                path = course / f"submitted/s{student}/work/work.ipynb"
                self.hand_in(course / "release/work/work.ipynb", student, path)

    def grade(self):
        finish(*[start("nbgrader", "autograde", "work", cwd=course) for course in self.courses])
        finish(*[start("nbgrader", "export", cwd=course) for course in self.courses])
        shares = [read_scores(course / "grades.csv") for course in self.courses]
        return {student: score for share in shares for student, score in share.items()}

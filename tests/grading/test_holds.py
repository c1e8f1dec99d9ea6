"""Where grading cannot tell what a student earned, it records why the grade must wait."""

import contextlib
import csv
import shutil
import subprocess
import sys
import threading
import zipfile
from pathlib import Path

import psutil
import pytest

import autograder
from autograder.grading.grader import Grader
from tests.grading.course import blank, solved, write_assignment
from tests.grading.fairness.grading import open_folder
from tests.grading.other_tools import courses
from tests.grading.other_tools.courses import answer, graded_test, grader_for, region
from tests.notebooks import code, edit, grade_cells, markdown, save, scores, solution_cells

MOUNTING = ["unshare", "--user", "--map-root-user", "--mount"]


def kinds(result):
    assert not result.holds or result.status == "needs_review"
    return [hold.kind for hold in result.holds]


def test_another_assignments_notebook_waits(rows_grader, scaffold_grader, tmp_path):
    trips = solution_cells(scaffold_grader.assignment)
    assert kinds(grade_cells(rows_grader, trips, tmp_path)) == ["other_assignment"]


def test_a_notebook_with_the_same_question_names_and_other_content_waits(scaffold_grader, tmp_path):
    cells = [
        markdown("### Question 1: Tidy the cars\n<!-- question: clean -->"),
        code("import pandas as pd\nclean_cars = pd.DataFrame()"),
        code('check("clean")'),
    ]
    assert kinds(grade_cells(scaffold_grader, cells, tmp_path)) == ["other_assignment"]


def test_a_blank_template_is_a_final_zero(rows_grader, tmp_path):
    result = grade_cells(rows_grader, blank(rows_grader.assignment), tmp_path)
    assert (result.status, set(scores(result).values())) == ("graded", {0})


def test_wrong_answers_in_a_notebook_without_its_text_are_final(scaffold_grader, tmp_path):
    cells = solution_cells(scaffold_grader.assignment, left_blank=["model"])
    edit(cells, 'trips.dropna(subset=["minutes"])', "trips")
    code_only = [cell for cell in cells if cell["cell_type"] == "code"]
    assert kinds(grade_cells(scaffold_grader, code_only, tmp_path)) == []


def test_a_test_that_the_solution_fails_holds_those_who_tried_and_failed_it(tmp_path):
    master = courses.write(
        tmp_path / "source/ps1/hw.ipynb",
        [
            answer("a", region("SOLUTION", "first = 1")),
            graded_test("sound", 1, "assert first == 1"),
            answer("b", region("SOLUTION", "second = 2")),
            graded_test("broken", 3, "assert second == 22"),
        ],
    )
    with grader_for(master) as grader:
        cells = solution_cells(grader.assignment)
        (hold,) = grade_cells(grader, cells, tmp_path).holds
        assert (hold.kind, hold.question, hold.points) == ("solution_fails", "broken", 3)
        assert kinds(grade_cells(grader, edit(cells, "second = 2", "second = 22"), tmp_path)) == []
        left_blank = cells[:2] + blank(grader.assignment)[2:]
        result = grade_cells(grader, left_blank, tmp_path)
    assert (result.status, scores(result)) == ("graded", {"sound": 1, "broken": 0})


def test_nobody_is_graded_on_the_instructors_solved_file(tmp_path):
    test = graded_test("line", 1, "import model\nassert model.line(2) == 7")
    master = courses.write(tmp_path / "source/ps1/hw.ipynb", [test])
    (master.parent / "model.py").write_text("def line(x):\n    return 3 * x + 1\n")
    (tmp_path / "nbgrader_config.py").write_text(
        'c.Autograde.exclude_overwriting = {"ps1": ["model.py"]}'
    )
    (tmp_path / "wrong.py").write_text("def line(x):\n    return 0\n")
    with grader_for(master) as grader:
        cells = solution_cells(grader.assignment)
        without = grade_cells(grader, cells, tmp_path)
        wrong = grade_cells(grader, cells, tmp_path, {"model.py": str(tmp_path / "wrong.py")})
        right = grade_cells(grader, cells, tmp_path, {"model.py": str(master.parent / "model.py")})
    assert (scores(without), kinds(without)) == ({"line": 0}, ["missing_file"])
    assert (scores(wrong), wrong.status) == ({"line": 0}, "graded")
    assert (scores(right), right.status) == ({"line": 1}, "graded")


@pytest.mark.sandbox
def test_otters_student_files_reach_the_proof_in_the_gradescope_image(tmp_path):
    uses = courses.code("import model\nvalue = model.VALUE  # SOLUTION")
    settings = courses.raw("# ASSIGNMENT CONFIG\nstudent_files: [model.py]")
    cells = [settings, *courses.question("name: q", uses, courses.code("value", "7"))]
    master = courses.write(tmp_path / "course/hw.ipynb", cells)
    (master.parent / "model.py").write_text("VALUE = 7\n")
    with zipfile.ZipFile(autograder.build(master, tmp_path / "dist").gradescope_zip) as bundle:
        bundle.extractall(tmp_path / "image/source")
    command = [sys.executable, "-m", "autograder.gradescope", tmp_path / "image", "--prove"]
    assert "earns its points" in subprocess.run(command, capture_output=True, text=True).stdout


def test_a_write_that_finds_no_room_is_our_trouble(rows_grader, tmp_path):
    saves = "with open('/dev/full', 'w') as file: file.write('weights')\nsize = 3"
    cells = edit(solved(rows_grader.assignment), "size = len(rows)", saves)
    assert kinds(grade_cells(rows_grader, cells, tmp_path)) == ["machine"]


def test_a_full_disk_holds_a_right_answer_until_there_is_room(tmp_path):
    if not shutil.which("unshare") or subprocess.run([*MOUNTING, "true"]).returncode:
        pytest.skip("a small disk needs user namespaces")
    with Grader(write_assignment(tmp_path / "rows")) as grader:
        saves = "import numpy\nnumpy.save('weights', numpy.ones(1 << 17))\nsize = 3"
        save(edit(solved(grader.assignment), "size = len(rows)", saves), tmp_path / "a.ipynb")
    disk = open_folder()  # its path must be short enough for a socket

    def row_with(room):
        mount = f'mount -t tmpfs -o size={room} none {disk} && TMPDIR={disk} exec "$@"'
        grade = [sys.executable, "-m", "autograder", "grade", "rows", "a.ipynb", "--out", "out"]
        subprocess.run([*MOUNTING, "sh", "-c", mount, "sh", *grade], cwd=tmp_path)
        (row,) = csv.DictReader((tmp_path / "out/grades.csv").read_text().splitlines())
        return row["status"], row["score"]

    assert row_with("600k")[0] == "needs_review"
    assert row_with("20m") == ("graded", "2")


@pytest.mark.parametrize(("kills", "held"), [(2, []), (4, ["machine"])])
def test_a_kernel_that_the_machine_kills_is_tried_again_and_then_held(tmp_path, kills, held):
    waits = "open('waiting', 'w').close()\nimport time\ntime.sleep(1)\nsize = 3"
    killed, done = set(), threading.Event()

    def kill_waiting_kernels():
        while len(killed) < kills and not done.wait(0.02):
            for process in psutil.Process().children(recursive=True):
                with contextlib.suppress(psutil.NoSuchProcess, OSError):
                    if Path(f"/proc/{process.pid}/cwd/waiting").exists() and process not in killed:
                        process.kill()
                        killed.add(process)

    with Grader(write_assignment(tmp_path / "rows")) as grader:
        cells = edit(solved(grader.assignment), "size = len(rows)", waits)
        threading.Thread(target=kill_waiting_kernels).start()
        result = grade_cells(grader, cells, tmp_path)
        done.set()
    assert (len(killed), kinds(result)) == (kills, held)
    assert scores(result)["size"] == (0 if held else 1)

import os
import re
import subprocess
import sys
import zipfile

import pytest
from click.testing import CliRunner

from autograder.assignment.load import load_assignment
from autograder.cli import main
from autograder.grading.grader import Grader
from tests.local.small_course import built, sample_cells
from tests.notebooks import edit, grade_cells, save


def run(folder, *command, **variables):
    return subprocess.run(
        [sys.executable, "-m", *command],
        cwd=folder,
        env=os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"} | variables,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )


@pytest.mark.parametrize(
    "answer",
    [
        "int(input())",
        pytest.param(
            "__import__('urllib.request').request.urlopen('URL') and 42", marks=pytest.mark.slow
        ),
        pytest.param("sum(iter(int, 1))", marks=pytest.mark.slow),
        pytest.param("500", marks=pytest.mark.slow),
    ],
)
def test_pytest_and_check_agree_with_the_grader(folder, url, answer):
    cells = edit(sample_cells(), "double(25) - 8", answer.replace("URL", url))
    save(cells, folder / "small.ipynb")
    with Grader(load_assignment(built().folder.parents[1] / "small")) as grader:
        result = grade_cells(grader, cells, folder.parent)
    public = [check for found in result.questions for check in found.checks if not check.hidden]
    assert public[0].status == "passed"
    assert public[-1].status != "passed"

    tested = run(folder, "pytest", "-v")
    verdicts = re.findall(r"^checks/public.py::\w+ (\w+)", tested.stdout, re.MULTILINE)
    assert [verdict.lower() for verdict in verdicts] == [check.status for check in public]
    checked = run(folder, "autograder", "check", "small.ipynb", PYTHONIOENCODING="cp1252")
    assert (tested.returncode, checked.returncode) == (1, 1)
    for printed in (tested.stdout, checked.stdout):
        assert f"Public checks: {sum(check.score for check in public):g} of 3 points" in printed
        assert all(
            check.feedback.summary in printed for check in public if check.status == "failed"
        )


def test_pytest_runs_one_check_of_a_renamed_notebook_with_a_helper(folder):
    (folder / "small.ipynb").unlink()
    (folder / "mine.py").write_text("ANSWER = 42")
    save(
        edit(sample_cells(), "double(25) - 8", "__import__('mine').ANSWER"), folder / "a (1).ipynb"
    )
    (folder / "data/given.csv").write_text("x\n2\n")
    tested = run(folder, "pytest", "checks/public.py::test_range")
    assert "data/given.csv is not as it was handed out" in tested.stdout
    assert tested.returncode == 0
    assert " 1 passed" in tested.stdout


def submit(folder):
    return CliRunner().invoke(main, ["submit", str(folder / "small.ipynb")])


def test_submit_lists_what_is_open_and_packs_only_the_students_files(folder):
    for name in ("mine.py", "data/more.csv", ".env", "env/pyvenv.cfg", "Untitled.ipynb"):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text("")
    submit(folder)
    told = submit(folder)
    assert told.exit_code == 0
    assert "Question 2, Guess: guess is still ?" in told.output
    assert "Question 3, Why: no answer is written." in told.output
    with zipfile.ZipFile(folder / "small-submission.zip") as archive:
        assert archive.namelist() == ["small.ipynb", "data/more.csv", "mine.py"]


def test_submit_finds_nothing_open_in_finished_work(folder):
    cells = sample_cells()
    save(
        [*cells, {"cell_type": "markdown", "source": "Because '?' is text."}],
        folder / "small.ipynb",
    )
    assert "Every blank is filled" in submit(folder).output


@pytest.mark.parametrize(
    ("name", "size", "message"),
    [
        ("small.ipynb", 500, "ends too early"),
        ("assignment.json", 500, "Take it from student.zip"),
        ("weights.pt", 101 << 20, "the largest is weights.pt"),
    ],
)
def test_submit_refuses_with_the_cause(folder, name, size, message):
    with (folder / name).open("ab") as file:
        file.truncate(size)
    told = submit(folder)
    assert told.exit_code == 2
    assert message in told.output
    assert not (folder / "small-submission.zip").exists()


@pytest.mark.slow
def test_check_works_as_on_macos_and_windows(folder, tmp_path):
    """Those systems start every process cold, and reach kernels over TCP."""
    (tmp_path / "sitecustomize.py").write_text(
        "from autograder.runtime import spawning\nspawning.CAN_FORK = False"
    )
    save(sample_cells(), folder / "small.ipynb")
    for command in (["pytest"], ["autograder", "check", "small.ipynb"]):
        done = run(folder, *command, PYTHONPATH=str(tmp_path))
        assert "Public checks: 3 of 3 points" in done.stdout
        assert done.returncode == 0

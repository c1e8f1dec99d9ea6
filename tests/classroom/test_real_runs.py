"""The real command, on real kernels, through kills, a full disk and a second run beside it."""

import json
import os
import random
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest

import autograder
from autograder.assignment.load import load_assignment
from autograder.assignment.notebooks import solution_draft, to_notebook
from autograder.gradebook.store import FILE_NAME, Gradebook
from autograder.records.grades import Mark
from tests.classroom.tables import read_grades, read_rows
from tests.platforms.downloads import write_zip, zipped

AUTOGRADER = [sys.executable, "-m", "autograder"]
CLASS_SIZE = 60


def run(*arguments, **options):
    done = subprocess.run([*AUTOGRADER, *arguments], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    folder = tmp_path_factory.mktemp("course") / "lab"
    run("new", folder)
    return folder


def answer(lab, left_blank=(), first_cell="pass"):
    notebook = json.loads(to_notebook(solution_draft(load_assignment(lab), left_blank)))
    extra = {"cell_type": "code", "id": "own", "metadata": {}, "outputs": [], "source": first_cell}
    notebook["cells"].insert(0, extra | {"execution_count": None})
    return json.dumps(notebook)


@pytest.fixture(scope="module")
def download(lab):
    kinds = [answer(lab), answer(lab, ["model"]), answer(lab, ["clean", "model"]), "{"]
    files = {
        f"s_{100 + n}_{900 + n}_a.zip": zipped({"a.ipynb": kinds[n % 4]}) for n in range(CLASS_SIZE)
    }
    return write_zip(lab.parent / "class.zip", files)


@pytest.fixture(scope="module")
def undisturbed(lab, download):
    run("grade", lab, download, "--out", lab.parent / "undisturbed")
    grades = read_grades(lab.parent / "undisturbed")
    assert len({row["score"] for row in grades.values()}) == 4
    return grades


def revisions(out):
    """How often each student was graded, read from a gradebook that must be sound."""
    if not (out / FILE_NAME).exists():
        return {}
    with closing(sqlite3.connect(out / FILE_NAME)) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        if not connection.execute("PRAGMA user_version").fetchone()[0]:
            return {}
        return dict(connection.execute("SELECT student_id, revision FROM results"))


def assert_whole(out, undisturbed):
    assert read_grades(out) == undisturbed
    assert revisions(out) == dict.fromkeys(undisturbed, 1)
    pages = [*(out / "feedback").iterdir(), out / "report.html"]
    assert len(pages) == CLASS_SIZE + 1
    assert all(page.read_text().rstrip().endswith("</html>") for page in pages)
    assert not [*out.rglob(".partial*"), *out.rglob("unpacked")]


@pytest.mark.sandbox
def test_a_canvas_zip_goes_to_an_upload_file_and_no_kernel_sees_a_token(lab, tmp_path):
    prints = "import helper, os\nprint('seen', helper.WORD, os.environ.get('CANVAS_TOKEN'))"
    work = zipped(
        {"lab/a.ipynb": answer(lab, first_cell=prints), "lab/helper.py": "WORD = 'hello'"}
    )
    files = {"ana_11_901_work.zip": work, "bo_12_902_b.ipynb": "{"}
    out, upload = tmp_path / "out", tmp_path / "upload.csv"
    arguments = ["grade", lab, write_zip(tmp_path / "class.zip", files), "--out", out]
    run(*arguments, env=os.environ | {"CANVAS_TOKEN": "s3cr3t"})
    assert "seen hello None" in (out / "feedback/11.html").read_text()
    with Gradebook(out) as book:
        book.save_mark("11", "reflect", Mark(rubric_items=(1,)))
    run("export", out, "--to", "canvas", "--out", upload)
    assert [list(row.values())[1::3] for row in read_rows(upload)] == [["11", "9"]]


def test_a_blank_template_is_a_final_zero_and_a_broken_solution_changes_nothing(lab, tmp_path):
    lab, out = shutil.copytree(lab, tmp_path / "lab"), tmp_path / "out"
    blank = tmp_path / "ana.ipynb"
    blank.write_text(answer(lab, ["clean", "model", "reflect"]))
    (row,) = autograder.grade(lab, blank, out).rows
    assert (row.status, row.score) == ("graded", 0)

    master = lab / "master.py"
    master.write_text(master.read_text().replace("alpha = 1.0", "alpha = 1e9"))
    before = (out / FILE_NAME).read_bytes()
    with pytest.raises(autograder.AutograderError, match="solution"):
        autograder.grade(lab, blank, out)
    assert (out / FILE_NAME).read_bytes() == before


@pytest.mark.slow
def test_twenty_kills_lose_nothing(lab, download, undisturbed, tmp_path):
    chance, out, kills, saved = random.Random(0), tmp_path / "out", 0, {}
    command = [*AUTOGRADER, "grade", lab, download, "--out", out]
    while kills < 20:
        with subprocess.Popen(command, stderr=subprocess.PIPE, start_new_session=True) as process:
            # A quarter of the kills come while it starts, and the others while it saves and writes.
            if chance.random() < 0.25:
                time.sleep(chance.uniform(0, 2))
            else:
                next((line for line in process.stderr if line.startswith((b"Grad", b"Writ"))), None)
                time.sleep(chance.uniform(0, 0.5))
            if process.poll() is None:
                (os.killpg if kills % 2 else os.kill)(process.pid, signal.SIGKILL)
        kills += process.returncode == -signal.SIGKILL
        earlier, saved = saved, revisions(out)
        assert earlier.items() <= saved.items()
        if process.returncode == 0:
            assert_whole(out, undisturbed)
            shutil.rmtree(out)
            saved = {}
    run("grade", lab, download, "--out", out)
    assert_whole(out, undisturbed)


@pytest.mark.slow
def test_two_runs_on_one_folder_grade_everyone_once(lab, download, undisturbed, tmp_path):
    command = [*AUTOGRADER, "grade", lab, download, "--out", tmp_path / "out"]
    with subprocess.Popen(command) as first, subprocess.Popen(command) as second:
        assert (first.wait(), second.wait()) == (0, 0)
    assert_whole(tmp_path / "out", undisturbed)


@pytest.mark.slow
def test_a_full_disk_loses_nothing(lab, download, undisturbed, tmp_path):
    def on_a_disk_of(kilobytes):
        """Runs with a copy of `out` on a small disk that only this process sees."""
        script = (
            f'mount -t tmpfs -o size={kilobytes}k disk disk && cp -a out disk/ || exit 99; "$@"; '
            "status=$?; rm -r out; cp -a disk/out .; exit $status"
        )
        command = [*AUTOGRADER, "grade", lab, download, "--out", "disk/out"]
        wrapped = ["unshare", "-rm", "sh", "-c", script, "sh", *command]
        return subprocess.run(wrapped, cwd=tmp_path, capture_output=True, text=True)

    if not shutil.which("unshare") or subprocess.run(["unshare", "-rm", "true"]).returncode:
        pytest.skip("needs user namespaces, to make a small disk")
    out, saved = tmp_path / "out", {}
    out.mkdir()
    (tmp_path / "disk").mkdir()
    for room in (4, 40, 150, 400, 700, 1100):
        used = sum(Path(path).stat().st_blocks for path in out.rglob("*")) // 2
        done = on_a_disk_of(used + room)
        assert done.returncode == 1, done.stderr
        assert "disk has room" in done.stderr
        assert "Traceback" not in done.stderr
        earlier, saved = saved, revisions(out)
        assert earlier.items() <= saved.items()
    assert 0 < len(saved) < CLASS_SIZE
    run("grade", lab, download, "--out", out)
    assert_whole(out, undisturbed)

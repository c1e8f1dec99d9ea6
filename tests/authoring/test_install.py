"""The package as users get it, in an environment that cannot see the checkout."""

import subprocess
import sys
import venv
import zipfile
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[2]
pytestmark = pytest.mark.slow


def run(*command, cwd):
    return subprocess.run(command, cwd=cwd, check=True, text=True, stdout=subprocess.PIPE).stdout


def wheel(folder):
    run(sys.executable, "-m", "build", "--wheel", "--outdir", folder, cwd=CHECKOUT)
    (built,) = folder.glob("*.whl")
    return built


def test_the_wheel_holds_no_course(tmp_path):
    names = zipfile.ZipFile(wheel(tmp_path)).namelist()
    assert all(name.startswith(("autograder/", "ml_autograder-")) for name in names)
    course_like = [name for name in names if name.endswith(("hidden.py", ".ipynb", ".csv", ".gz"))]
    assert course_like == ["autograder/authoring/scaffold/checks/hidden.py"]


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_new_build_and_grade_work_when_installed(tmp_path, source):
    venv.create(tmp_path / "env", with_pip=True)
    python, command = tmp_path / "env/bin/python", tmp_path / "env/bin/autograder"
    origin = wheel(tmp_path).as_uri() if source == "wheel" else f"git+file://localhost{CHECKOUT}"
    run(python, "-m", "pip", "install", f"ml-autograder[instructor] @ {origin}", cwd=tmp_path)
    home = run(python, "-c", "import autograder; print(autograder.__file__)", cwd=tmp_path)
    assert not Path(home).is_relative_to(CHECKOUT)
    run(command, "new", "trips", cwd=tmp_path)
    run(command, "build", "trips", cwd=tmp_path)
    run(command, "grade", "trips", "dist/trips/samples", "--out", "out", cwd=tmp_path)
    grades = (tmp_path / "out/grades.csv").read_text()
    assert "solution,needs_review,8,10,8,8" in grades
    assert "template,graded,0,10,0,8" in grades

"""The whole suite again, as other users and on machines that offer less."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.grading.fairness.grading import open_folder
from tests.grading.fairness.suite import make_course
from tests.notebooks import save
from tests.runtime.sandbox.machines import command, python_for_all

pytestmark = [
    pytest.mark.slow,
    pytest.mark.machines,
    pytest.mark.skipif(sys.platform != "linux", reason="only Linux has a sandbox"),
]
SUITE = ["tests/grading/fairness/test_submissions.py", "tests/runtime/sandbox"]
# What the machine lacks, the isolation that it must get, and how its kernels start.
MACHINES = {
    "ordinary-user-cold": (["root"], "namespaces", "cold"),
    "ubuntu-24.04": (["root", "namespaces"], "landlock", "warm"),
    "docker": (["namespaces"], "landlock", "warm"),
    "gradescope": (["namespaces", "landlock"], "user", "warm"),
}


def run_on(lacks, *arguments, old_landlock=False, python=None, **variables):
    if "root" not in lacks and "landlock" in lacks and os.geteuid() != 0:
        pytest.skip("needs root")
    python = python or python_for_all(open_folder(), old_landlock)
    if python is None:
        pytest.skip("needs the system's Python, in the version of this one")
    environment = os.environ | {"HOME": str(open_folder())} | variables
    return subprocess.run(
        command(python, lacks, *arguments),
        cwd=Path(__file__).parents[3],
        env=environment,
        capture_output=True,
        text=True,
    )


@pytest.mark.parametrize("machine", MACHINES)
def test_the_suite_passes(machine):
    lacks, isolation, kernels = MACHINES[machine]
    done = run_on(
        lacks,
        *("-m", "pytest", "-qx", "--tb=short", "-pno:cacheprovider", "--disable-plugin-autoload"),
        *(SUITE[1:] if machine == "docker" else SUITE),  # Landlock is tested in full above
        old_landlock=machine == "ubuntu-24.04",
        SUITE_ISOLATION=isolation,
        SUITE_KERNELS=kernels,
        FAIL_ON_SKIP="1",
    )
    assert done.returncode == 0, done.stdout[-6000:] + done.stderr[-2000:]


def test_without_any_sandbox_grade_refuses_and_doctor_says_why():
    lacks, course = ["root", "namespaces", "landlock"], open_folder()
    course.chmod(0o777)
    arguments = [make_course(course), save([], course / "a.ipynb"), "--out", course / "out"]
    graded = run_on(lacks, "-m", "autograder", "grade", *arguments)
    assert (graded.returncode, "--no-sandbox" in graded.stderr) == (2, True), graded.stderr
    doctor = run_on(lacks, "-m", "autograder", "doctor")
    assert doctor.returncode == 1
    assert "Isolation: none" in doctor.stdout
    assert "user: only root can" in doctor.stdout


def test_a_python_that_other_users_cannot_reach_is_refused(tmp_path):
    python = python_for_all(tmp_path / "python")
    doctor = run_on(["namespaces", "landlock"], "-m", "autograder", "doctor", python=python)
    assert "Install Python in a folder that they can enter" in doctor.stdout

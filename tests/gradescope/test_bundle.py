import json
import re
import subprocess
import zipfile
from importlib.metadata import requires, version

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from autograder.assignment.expected import read_expected
from autograder.assignment.load import load_assignment
from autograder.authoring import gradescope_bundle, libraries
from autograder.errors import AssignmentError
from autograder.records.results import SubmissionResult
from autograder.runtime.host.usage import Footprint
from tests.local import small_course


def test_the_scripts_are_at_the_top_and_every_version_is_pinned(container):
    with zipfile.ZipFile(small_course.built().folder / "gradescope.zip") as archive:
        for script in ("setup.sh", "run_autograder"):
            assert archive.getinfo(script).external_attr >> 16 & 0o111
            subprocess.run(["bash", "-n"], input=archive.read(script), check=True)
        assert "not your fault" in json.loads(archive.read("unfinished.json"))["output"]
        pins = dict(line.split("==") for line in archive.read("requirements.txt").decode().split())
    assert {"pytest", "pyseccomp", "scikit-learn"} <= pins.keys()
    assert not any("autograder" in name for name in pins)
    for name, pinned in pins.items():
        assert version(name) == pinned
        for needed in map(Requirement, requires(name) or ()):
            assert needed.marker or canonicalize_name(needed.name) in pins


def test_an_instructor_without_linuxs_libraries_still_pins_them(monkeypatch):
    absent = ("py-landlock", "pyseccomp", "pexpect", "ptyprocess")
    installed = {n: found for n, found in libraries._installed().items() if n not in absent}
    monkeypatch.setattr(libraries, "_installed", lambda: installed)
    assert set(absent) <= libraries.pinned_for_linux([]).keys()


def bundle_with(folder, settings, target):
    toml = folder / "assignment.toml"
    toml.write_text(f"{settings}\n{toml.read_text()}")
    assignment = load_assignment(folder)
    solved = SubmissionResult(student_id="solution", status="graded")
    target.write_bytes(
        gradescope_bundle.gradescope_zip(assignment, read_expected(assignment), solved, 20)
    )
    return zipfile.ZipFile(target)


def test_torch_comes_from_pytorchs_cpu_index(scaffold_copy, tmp_path):
    with bundle_with(scaffold_copy, 'packages = ["torch"]', tmp_path / "bundle.zip") as archive:
        setup, pins = archive.read("setup.sh").decode(), archive.read("requirements.txt").decode()
        assert "timeout --kill-after=5 1104 " in archive.read("run_autograder").decode()
    assert re.search(r'download.pytorch.org/whl/cpu}" torch==[\d.]+\+cpu\n', setup)
    assert "sympy==" in pins
    assert not re.search("torch|nvidia|triton", pins)


def test_a_leaderboard_needs_a_metric(scaffold_copy, tmp_path):
    with pytest.raises(AssignmentError, match="leaderboard lists clean"):
        bundle_with(scaffold_copy, 'gradescope.leaderboard = ["clean"]', tmp_path / "bundle.zip")


@pytest.mark.parametrize(
    ("memory", "seconds", "needed"),
    [(500, 20, (768, 10)), (500, 100, (768, 20)), (740, 100, (1536, 10)), (9000, 900, (6144, 40))],
)
def test_advice_leaves_room_for_students(built_scaffold, memory, seconds, needed):
    assignment = load_assignment(built_scaffold[0])
    assert gradescope_bundle.needs(assignment, Footprint(memory, seconds)) == needed

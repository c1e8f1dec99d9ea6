"""Bundles, cuts and expected values that version 0.2.0 wrote still open whole."""

import json
import shutil
from pathlib import Path

import pytest

import autograder
from autograder.assignment.expected import read_expected
from autograder.assignment.load import load_assignment
from tests.gradescope.container import Container

HERE = Path(__file__).parent
CUT = ["data/trips.csv", "holdout/trips.csv"]


def student_folder(course, folder):
    """As student.zip unpacked, with the solution in place of the template."""
    manifest = json.loads((HERE / course / "assignment.json").read_bytes())
    shutil.copy(HERE / course / "assignment.json", folder)
    for name in manifest["files"]:
        (folder / name).parent.mkdir(exist_ok=True)
        shutil.copy(HERE / course / "assignment" / name, folder / name)
    notebook = folder / f"{manifest['assignment']['name']}.ipynb"
    return shutil.copy(HERE / course / "solution.ipynb", notebook)


def gradescope_container(course, folder):
    shutil.copytree(HERE / course / "assignment", folder / "bundle/assignment")
    shutil.copy(HERE / course / "source.json", folder / "bundle")
    bundle = shutil.make_archive(folder / "gradescope", "zip", folder / "bundle")
    return Container(folder / "autograder", bundle)


def total(results):
    return sum(test.get("score", 0) for test in results["tests"])


@pytest.mark.parametrize(("course", "public_checks"), [("trips", 3), ("otter", 4), ("nbgrader", 3)])
def test_a_students_folder_is_checked(course, public_checks, tmp_path):
    checked = autograder.check_notebook(student_folder(course, tmp_path))
    statuses = [check.status for question in checked.questions for check in question.checks]
    assert statuses == ["passed"] * public_checks


@pytest.mark.parametrize(("course", "points"), [("trips", 8), ("otter", 10), ("nbgrader", 8)])
@pytest.mark.sandbox
def test_a_gradescope_bundle_gives_the_solution_its_points(course, points, tmp_path):
    container = gradescope_container(course, tmp_path)
    shutil.copy(HERE / course / "solution.ipynb", container.submission)
    assert total(container.run()) == points


@pytest.mark.sandbox
def test_a_gradescope_bundle_gives_the_template_nothing(tmp_path):
    container = gradescope_container("trips", tmp_path)
    shutil.copy(HERE / "trips/template.ipynb", container.submission)
    results = container.run()
    assert total(results) == 0
    assert any("is still ?" in test.get("output", "") for test in results["tests"])


def test_expected_values_are_used_without_running_the_solution(tmp_path):
    folder = shutil.copytree(HERE / "trips/assignment", tmp_path / "trips")
    stored = json.loads((folder / "expected.json").read_bytes())
    assert read_expected(load_assignment(folder)).public == stored["public"]


def test_grading_leaves_a_cut_as_it_is(tmp_path):
    folder = shutil.copytree(HERE / "trips/assignment", tmp_path / "trips")
    summary = autograder.grade(folder, HERE / "trips/solution.ipynb", tmp_path / "out")
    assert summary.rows[0].questions["clean"] == 2
    assert summary.rows[0].questions["model"] == 6
    for name in CUT:
        assert (folder / name).read_bytes() == (HERE / "trips/assignment" / name).read_bytes()

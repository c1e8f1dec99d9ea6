"""Both bundles of a course that was written for Otter or nbgrader."""

import shutil

import pytest

import autograder
from autograder.local.submit import submit
from tests.gradescope.container import Container
from tests.grading.other_tools import courses


@pytest.mark.slow
@pytest.mark.parametrize(
    ("make", "points"), [(courses.otter_course, 10), (courses.nbgrader_course, 8)]
)
def test_from_the_students_folder_to_gradescope(tmp_path, make, points):
    built = autograder.build(make(tmp_path / "course"), tmp_path / "dist")
    shutil.unpack_archive(built.student_zip, tmp_path / "student")
    (notebook,) = tmp_path.glob("student/*/*.ipynb")
    assert "an answer cell is unchanged" in submit(notebook).still_open[0]

    shutil.copy(built.samples / "solution.ipynb", notebook)
    checked = autograder.check_notebook(notebook)
    assert {check.status for found in checked.questions for check in found.checks} == {"passed"}
    packed = submit(notebook)
    assert packed.files == [notebook.name]

    container = Container(tmp_path / "autograder", built.gradescope_zip)
    with container.start("--prove") as proof:
        assert "earns its points" in proof.stdout.read()
    shutil.copy(packed.archive, container.submission)
    results = container.run()
    assert sum(test.get("score", 0) for test in results["tests"]) == points
    assert "NOT" not in results["output"]
    assert "after_published" in {test["visibility"] for test in results["tests"]}

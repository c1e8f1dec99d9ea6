import shutil

import pytest

import autograder
from autograder.assignment.load import load_assignment
from autograder.grading.grader import Grader


@pytest.fixture(scope="session")
def built_scaffold(tmp_path_factory):
    """The assignment that `new` makes, and its build. Shared, so never changed."""
    course = tmp_path_factory.mktemp("course")
    folder = autograder.new(course / "trips")
    return folder, autograder.build(folder, course / "dist")


@pytest.fixture
def scaffold_copy(built_scaffold, tmp_path):
    return shutil.copytree(built_scaffold[0], tmp_path / "trips")


@pytest.fixture(scope="session")
def scaffold_grader(built_scaffold):
    with Grader(load_assignment(built_scaffold[0])) as grader:
        yield grader

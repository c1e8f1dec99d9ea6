import pytest

from autograder.grading.grader import Grader
from tests.grading.course import write_assignment


@pytest.fixture(scope="package")
def rows_grader(tmp_path_factory):
    with Grader(write_assignment(tmp_path_factory.mktemp("course") / "rows")) as grader:
        yield grader


@pytest.fixture
def assignment(rows_grader):
    return rows_grader.assignment

import pytest

from tests.gradescope.container import Container
from tests.local import small_course


@pytest.fixture
def container(tmp_path):
    return Container(tmp_path / "autograder", small_course.built().gradescope_zip)

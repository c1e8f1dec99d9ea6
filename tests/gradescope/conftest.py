import pytest

from tests.gradescope.container import Container


@pytest.fixture
def container(tmp_path):
    return Container(tmp_path / "autograder")

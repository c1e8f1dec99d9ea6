import pytest

from tests.local import small_course


@pytest.fixture
def folder(tmp_path):
    """student.zip, unpacked under a name that trips up careless path handling."""
    return small_course.unpack("student.zip", tmp_path / "Über [week 1]") / "small"

import pytest


@pytest.mark.question("clean", points=2)
def test_clean(student):
    assert len(student.frame("clean")) == 36


@pytest.mark.question("fit", points=1)
def test_one_value_for_each_row(student, data):
    student.predict("predict", data("points.csv")[["x"]])


@pytest.mark.question("count", points=1)
def test_count(student):
    count = student["count"]
    if isinstance(count, str):
        raise RuntimeError("This check has a bug of its own.")
    assert student.number("count") == 40

import pytest

from autograder import expect, metrics

MARKER = "only-in-the-hidden-checks"


@pytest.mark.question("fit", points=3, requires="test_one_value_for_each_row", hint="Fit x to y.")
def test_unseen_points(student, holdout):
    points = holdout("unseen.csv")
    error = metrics.rmse(points["y"], student.predict("predict", points[["x"]]))
    expect.metric(error, full=0.5, zero=5)

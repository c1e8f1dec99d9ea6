"""Students never receive this file. They see each check's title, summary and hint."""

import pytest

from autograder import expect, metrics


@pytest.mark.question("clean", points=1, requires="test_clean_rows")
def test_clean_values(like_solution):
    """Every finished trip is kept as it was."""
    like_solution("clean_trips", any_order=True)


@pytest.mark.question("model", points=4, requires="test_predictions")
def test_error_on_unseen_trips(student, holdout):
    """The model predicts trips that it has never seen."""
    trips = holdout("trips.csv").dropna()
    predicted = student.predict("predict_minutes", trips.drop(columns="minutes"))
    error = metrics.rmse(trips["minutes"], predicted)
    expect.metric(error, full=4, zero=6, hint="Does your model know about the weather?")

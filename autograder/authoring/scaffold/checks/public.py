"""Students receive this file, so it holds counts and shapes, never the solution."""

import pytest

from autograder import expect


@pytest.mark.question("clean", points=1)
def test_clean_rows(student, expected):
    """The table has one row for each finished trip."""
    table = student.frame("clean_trips")
    expect.columns(table, ["distance_km", "stops", "weather", "minutes"], "clean_trips")
    expect.no_missing(table, "clean_trips", hint="Drop the rows that have no minutes.")
    expect.rows(table, expected("clean_rows", len(table)), "clean_trips")


@pytest.mark.question("model", points=1)
def test_alpha(student):
    """The penalty is in range."""
    expect.between(student["alpha"], 0, 100, "alpha")


@pytest.mark.question("model", points=1)
def test_predictions(student, data):
    """Each trip gets one prediction, whatever other trips come with it."""
    expect.row_by_row(student, "predict_minutes", data("trips.csv").drop(columns="minutes")[:30])

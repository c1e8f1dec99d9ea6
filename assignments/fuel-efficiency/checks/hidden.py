import numpy as np
import pytest

from autograder import diagnose, expect, metrics

LABEL = "MPG"


@pytest.fixture
def unseen(holdout):
    return holdout("cars.csv").dropna()


def error(student, name, cars):
    return metrics.mae(cars[LABEL], student.predict(name, cars.drop(columns=LABEL)))


@pytest.mark.question("train_linear", points=2, requires="test_predict_linear")
def test_line_on_unseen_cars(student, unseen):
    """The linear model predicts cars that it has never seen."""
    expect.metric(error(student, "predict_linear", unseen), full=3.1, zero=4)


@pytest.mark.question("train_dnn", points=4, requires="test_predict_mpg")
def test_network_on_unseen_cars(student, unseen):
    """The network predicts cars that it has never seen."""
    expect.metric(error(student, "predict_mpg", unseen), full=2.25, zero=2.7)


@pytest.mark.question("activation", points=2, requires="test_another_activation")
def test_variant_on_unseen_cars(student, unseen):
    """The other network predicts cars that it has never seen."""
    features = student.call("encode", unseen.drop(columns=LABEL))
    predicted = student.predict("variant_model", np.asarray(features, dtype="float32"))
    expect.metric(metrics.mae(unseen[LABEL], predicted), full=2.3, zero=2.8)


@pytest.mark.question("automl", points=3, requires="test_predict_found")
def test_pipeline_on_unseen_cars(student, unseen):
    """The pipeline predicts cars that it has never seen."""
    steps = diagnose.describe(student.handle("found_pipeline")).kinds
    is_bare = steps in (["SVR"], ["KNeighborsRegressor"])
    hint = (
        "It measures distances between raw features. Paste it with its scaler." if is_bare else ""
    )
    expect.metric(error(student, "predict_found", unseen), full=2.3, zero=3, hint=hint)

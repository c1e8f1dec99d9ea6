import pytest

from autograder import expect, metrics

LABEL, HOURS = "income", "hours.per.week"


@pytest.fixture
def unseen(holdout):
    people = holdout("adult.csv")
    return people[people.ne("?").all(axis=1)]


def unseen_accuracy(student, name, unseen):
    predicted = student.predict(name, unseen.drop(columns=LABEL), numeric=False)
    return metrics.accuracy(unseen[LABEL], predicted)


@pytest.mark.question("predict", points=5, requires="test_predict_income")
def test_accuracy_on_unseen_people(student, unseen):
    """The network is accurate for people whom it has never seen."""
    expect.metric(
        unseen_accuracy(student, "predict_income", unseen),
        full=0.828,
        zero=0.80,
        hint="If your test accuracy was higher, new rows are not prepared as the training rows "
        "were. If it was not, the network is undertrained.",
    )


@pytest.mark.question("classical", points=2, requires="test_predict_income_classical")
def test_classical_accuracy(student, unseen):
    """The classical model is accurate for people whom it has never seen."""
    expect.metric(
        unseen_accuracy(student, "predict_income_classical", unseen),
        full=0.84,
        zero=0.825,
        hint="A linear model is too simple here, and a single deep tree overfits. Try many trees.",
    )


@pytest.mark.question("regression", points=2, requires="test_predict_hours")
def test_hours_error(student, unseen):
    """The network predicts the hours of people whom it has never seen."""
    predicted = student.predict("predict_hours", unseen.drop(columns=[LABEL, HOURS]))
    hint = "Train for longer, and check that the hours were not among the inputs in training."
    if predicted.std() < 0.1 * unseen[HOURS].std():
        hint = (
            "Everybody gets nearly the same prediction. The usual cause is broadcasting: outputs "
            "of shape (n, 1) against targets of shape (n,) teach a network only the mean."
        )
    expect.metric(metrics.rmse(unseen[HOURS], predicted), full=11.6, zero=12, hint=hint)

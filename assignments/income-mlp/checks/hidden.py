import pytest

from autograder import expect, metrics

LABEL, HOURS = "income", "hours.per.week"


@pytest.fixture
def unseen(student, holdout):
    """With the columns in the order of the student's features."""
    people = holdout("adult.csv")
    order = dict.fromkeys([*student.frame("features"), *people])
    return people[people.ne("?").all(axis=1)].filter(order)


@pytest.mark.question("inspect", points=1)
def test_duplicate_count(student, data, like_solution):
    """The duplicates are counted."""
    count, copies = student.number("duplicate_count"), data("adult.csv").duplicated(keep=False)
    expect.that(count != copies.sum(), "duplicate_count also counts the first copy of each row.")
    like_solution("duplicate_count", value=count)


@pytest.mark.question("inspect", points=1)
def test_unknown_counts(student, like_solution):
    """The unknown answers are counted in each column."""
    expect.series(student["unknown_counts"], what="unknown_counts")
    counts = zip(student["unknown_counts"].index, student.array("unknown_counts"), strict=True)
    like_solution("unknown_counts", value={str(name): float(n) for name, n in counts if n})


def unseen_accuracy(student, name, unseen):
    predicted = student.predict(name, unseen.drop(columns=LABEL), numeric=False)
    return metrics.accuracy(unseen[LABEL], predicted)


@pytest.mark.question("predict", points=5, requires="test_predict_income")
def test_accuracy_on_unseen_people(student, unseen):
    """The network is accurate for people whom it has never seen."""
    expect.metric(unseen_accuracy(student, "predict_income", unseen), full=0.828, zero=0.80)


@pytest.mark.question("classical", points=2, requires="test_predict_income_classical")
def test_classical_accuracy(student, unseen):
    """The classical model is accurate for people whom it has never seen."""
    accuracy = unseen_accuracy(student, "predict_income_classical", unseen)
    expect.metric(accuracy, full=0.84, zero=0.825)


@pytest.mark.question("regression", points=2, requires="test_predict_hours")
def test_hours_error(student, unseen):
    """The network predicts the hours of people whom it has never seen."""
    predicted = student.predict("predict_hours", unseen.drop(columns=[LABEL, HOURS]))
    is_flat = predicted.std() < 0.1 * unseen[HOURS].std()
    hint = "Everybody gets nearly the same prediction." if is_flat else ""
    expect.metric(metrics.rmse(unseen[HOURS], predicted), full=11.6, zero=12, hint=hint)

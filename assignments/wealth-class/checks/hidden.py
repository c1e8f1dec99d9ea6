import numpy as np
import pytest

from autograder import diagnose, expect, metrics

LABEL = "wealthC"
CLASSES = [2, 3, 4, 5]


@pytest.fixture
def people(holdout):
    return holdout("people.csv").dropna()


@pytest.mark.question("clean", points=1.5, requires="test_clean")
def test_every_person(student, people, like_solution):
    """Exactly the complete rows remain, as they were."""
    like_solution("people", value=student.frame("people")[people.columns], any_order=True)


@pytest.mark.question("targets", points=1.5, requires="test_targets")
def test_targets_of_other_people(student, people, like_solution):
    """The targets are right for people whom you have not seen."""
    for wealth in CLASSES:
        like_solution("The target", value=student.predict("make_target", people, wealth))


@pytest.mark.question("buckets", points=2, requires="test_buckets")
def test_every_age(people, rng, like_solution):
    """Every age is in the right bucket."""
    like_solution("age_buckets", people[:100].assign(age=rng.permutation(100).astype(float)))


def accuracies_on(student, rows):
    """From the student's own networks, since the split and the training are theirs."""
    table, models = np.empty((len(CLASSES), 3)), student["models"]
    for row, column in np.ndindex(table.shape):
        wealth, name = CLASSES[row], "ABC"[column]
        features = student.call(f"features_{name.lower()}", rows)
        says_yes = student.call("probabilities", models[wealth, name], features) > 0.5
        expect.rows(says_yes, len(rows), "The network's output")
        table[row, column] = np.mean(says_yes == student.predict("make_target", rows, wealth))
    return table


def baseline_on(student, rows, answers=None):
    def shares(rows):
        return np.array([student.predict("make_target", rows, each).mean() for each in CLASSES])

    answers = shares(student.frame("train_rows")) > 0.5 if answers is None else answers
    return np.where(answers, shares(rows), 1 - shares(rows))


def measured_on_test_rows(student, name, reported, measure):
    def matches(rows_name):
        wanted = measure(student, student.frame(rows_name))
        return np.allclose(reported.astype(float), wanted, atol=0.006)

    if not matches("test_rows"):
        for other in ("train_rows", "validation_rows"):
            expect.that(not matches(other), f"{name} is measured on {other}, not on the test rows.")
        expect.fail(f"{name} has wrong values.")


@pytest.mark.question("accuracy_table", points=2.5, requires="test_accuracy_table")
def test_every_accuracy(student):
    """Each entry is that network's accuracy on the test rows."""
    reported = student.frame("accuracies").loc[CLASSES, list("ABC")]
    measured_on_test_rows(student, "accuracies", reported, accuracies_on)


@pytest.mark.question("baseline", points=2, requires="test_baseline")
def test_every_baseline(student):
    """Each entry is the test accuracy of always giving the training rows' usual answer."""
    reported, rows = student["baseline"].loc[CLASSES].astype(float), student.frame("test_rows")
    if not np.allclose(reported, baseline_on(student, rows), atol=0.006):
        for answer, word in [(False, "no"), (True, "yes")]:
            is_fixed = np.allclose(reported, baseline_on(student, rows, answer), atol=0.006)
            expect.that(not is_fixed, f"baseline answers {word} for every class.")
        measured_on_test_rows(student, "baseline", reported, baseline_on)


@pytest.mark.question("auc", points=1.5, requires="test_auc")
def test_auc_of_other_scores(like_solution, rng):
    """auc is right on other scores, some of them tied."""
    targets = rng.integers(2, size=80)
    like_solution("auc", targets, (0.7 * rng.random(80) + 0.2 * targets).round(1))


@pytest.mark.question("unseen", points=3, requires="test_probabilities")
def test_pooled_auc(student, people):
    """The probabilities rank people from unseen households."""
    rows, pooled = people.drop(columns=LABEL), 0
    for wealth, share in people[LABEL].value_counts(normalize=True).items():
        scores = student.predict("predict_probability", rows, int(wealth))
        if share > 0.4:  # a smaller class has too few households to tell this from chance
            diagnose.reversed_labels(people[LABEL] == wealth, scores, "predict_probability")
        pooled += share * metrics.auc(people[LABEL] == wealth, scores)
    hint = "For comparison, a ranking by chance scores 0.5."
    expect.metric(pooled, full=0.58, zero=0.52, name="pooled AUC", constant=0.5, hint=hint)

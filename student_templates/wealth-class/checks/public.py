"""The checks that `check("question")` runs. They describe a right answer without giving it."""

import numpy as np
import pandas as pd
import pytest

from autograder import diagnose, expect

LABEL = "wealthC"
CLASSES = [2, 3, 4, 5]
SHARES = {"train_rows": 0.6, "validation_rows": 0.2, "test_rows": 0.2}


@pytest.fixture
def some_people(data):
    survey = data("people.csv")
    return survey[survey.notna().all(axis=1)][::9]


@pytest.mark.question("clean", points=0.5)
def test_clean(student, data, expected):
    """No value is missing, and the right number of rows remains."""
    people = student.frame("people")
    expect.columns(people, data("people.csv").columns, "people")
    expect.no_missing(people, "people")
    hint = "" if people[["age", "edu"]].eq(0).any().all() else "In age and edu, 0 is a real value."
    expect.rows(people, expected("complete_rows", len(people)), "people", hint=hint)


@pytest.mark.question("targets", points=0.5)
def test_targets(student, some_people):
    """The target is 1 for the chosen class, and 0 for each of the others."""
    rows = some_people[:4].assign(**{LABEL: CLASSES}).reset_index(drop=True)
    for wealth, wanted in zip(CLASSES, np.identity(4), strict=True):
        target = student.predict("make_target", rows, wealth)
        diagnose.reversed_labels(wanted, target, "The target")
        expect.equal(target, wanted, f"The target for class {wealth}, of people in {CLASSES},")


@pytest.mark.question("split", points=1)
def test_split_sizes(student):
    """The parts have the right sizes."""
    people = student.frame("people")
    for name, share in SHARES.items():
        expect.columns(student.frame(name), ["household", *people.columns], name)
        found = len(student.frame(name)) / max(len(people), 1)
        expect.between(found, share - 0.07, share + 0.07, f"The share of people in {name}")


@pytest.mark.question("split", points=2, requires="test_split_sizes")
def test_households_stay_together(student):
    """Each household is whole, in one part that was drawn at random."""
    parts = student.apply(lambda names: [list(notebook[n].household) for n in names], [*SHARES])  # noqa: F821
    everybody, distinct = np.concatenate(parts), sum(len(set(part)) for part in parts)
    expect.that(distinct == len(set(everybody)), "Some households are in more than one part.")
    is_whole = sorted(everybody) == sorted(student.frame("people")["household"])
    expect.that(is_whole, "The parts do not hold each person exactly once.")
    in_order = pd.Series(sorted(everybody)).isin(parts[0])
    expect.that(in_order.diff().sum() > 10, "The households were cut in order, not at random.")


@pytest.mark.question("buckets", points=1)
def test_buckets(student, some_people):
    """Some ages each have a single 1, in the right one of nine columns."""
    for cases, hint in [
        ({2: 0, 7: 1, 12: 2, 17: 3, 25: 4, 35: 5, 45: 6, 55: 7, 70: 8}, ""),
        ({33: 5}, "Keep all nine columns, also those of buckets that these rows do not fill."),
        ({5: 1, 20: 4, 60: 8}, "An age on a boundary belongs to the bucket above it."),
        ({0: 0, 97: 8}, "The first bucket includes 0, and the last has no upper end."),
    ]:
        rows = some_people[: len(cases)].assign(age=np.array(list(cases), dtype=float))
        wanted, what = np.identity(9)[list(cases.values())], f"age_buckets for ages {list(cases)}"
        expect.close(student.call("age_buckets", rows), wanted, what, hint=hint)


def ingredients(numeric, age_buckets, rows, names):
    parts = {f"{name} as a numeric column": numeric(rows, [name]) for name in names}
    return parts | {"the age buckets": age_buckets(rows)}


def feature_set(student, name, rows, numeric, indicator=None):
    """Finds each part of the set among the columns, wherever it stands."""
    what, result = f"The result of {name}", student.call(name, rows)
    parts = student.apply(ingredients, student["numeric"], student["age_buckets"], rows, numeric)
    if indicator:
        parts[f"an indicator for each {indicator}"] = pd.crosstab(rows.index, rows[indicator])
    for part, values in [(what, result), *parts.items()]:
        expect.shape(values, (len(rows), None), part)
        expect.dtype(pd.DataFrame(values).infer_objects(), "number", part)
    features = np.asarray(result, dtype=float)
    diagnose.label_among_features(features, rows[LABEL], what)
    for part, values in parts.items():
        for column in np.asarray(values, dtype=float).T:
            is_there = np.isclose(features.T, column, atol=0.01, equal_nan=True).all(axis=1).any()
            expect.that(is_there, f"{what} lacks {part}.")
    expect.shape(features, (len(rows), sum(np.shape(part)[1] for part in parts.values())), what)
    alone = student.call(name, rows.drop(columns=LABEL)[:1])
    hint = "A person's columns must not depend on who else is in the rows."
    expect.close(alone, features[:1], f"{what} for a single person", hint=hint)


@pytest.mark.question("feature_sets", points=1)
def test_set_b(student, some_people):
    """Set B has the columns that the table lists."""
    feature_set(student, "features_b", some_people, ("edu", "gender", "size"))


@pytest.mark.question("feature_sets", points=2)
def test_set_c(student, some_people):
    """Set C has the columns that the table lists."""
    feature_set(student, "features_c", some_people, ("edu", "size"), indicator="gender")


@pytest.mark.question("network", points=3)
def test_network(student, rng):
    """The network has two hidden layers of 128 units, dropout of 0.1 and one logit."""
    for width in (12, 13):
        model, rows = student.call("build_network", width), rng.normal(size=(8, width))
        expect.that(callable(model), "build_network does not return a model.", actual=repr(model))
        expect.shape(model(rows), (8, 1), "The network's output")
    diagnose.wrong_architecture(
        model, rows, widths=[128, 128, 1], activation="ReLU", dropouts=[0.1]
    )
    order = [kind for kind in diagnose.describe(model, rows).kinds if kind in ("Linear", "Dropout")]
    expect.equal(order, ["Linear", "Linear", "Dropout", "Linear"], "The order of the layers")
    diagnose.shared_weights(model, student.call("build_network", width), "The network")


@pytest.mark.question("loss", points=2)
def test_loss(student):
    """The loss is the cross-entropy of one logit."""
    diagnose.wrong_loss(student, "loss_function", "binary", logits=True)
    value = diagnose.loss_value(student.handle("loss_function"), [[2.0], [-1.0]], [[0.0], [1.0]])
    expect.that(abs(value - 0.8976) > 0.001, "loss_function applies the sigmoid twice.")
    expect.close(value, 1.7201, "The loss of logits 2 and -1 with targets 0 and 1", atol=0.001)


@pytest.mark.question("tune", points=1)
def test_budget(student):
    """Training is within the budget."""
    expect.training_budget(student, epochs=10, smallest_batch=32)


@pytest.mark.question("tune", points=2)
def test_converged(student):
    """The network has at least learnt how rare the class is."""

    def has_gradients(model):
        return hasattr(model, "parameters") and any(w.grad is not None for w in model.parameters())

    model, rows = student.handle("first_model"), student.frame("train_rows")
    expect.that(student.apply(has_gradients, model), "first_model has not been trained.")
    diagnose.diverged_weights(model)
    features = np.asarray(student.call("features_a", rows), dtype="float32")
    logits = student.predict("first_model", features)
    target = student.predict("make_target", rows, 2)
    loss = np.logaddexp(0, np.where(target, -logits, logits)).mean()
    share = np.clip(target.mean(), 1e-3, 1 - 1e-3)
    allowed = 0.04 - share * np.log(share) - (1 - share) * np.log(1 - share)
    hint = "Look at the curve. If it is still falling, raise the learning rate or use smaller "
    hint += "batches. If it jumps about, lower the learning rate."
    expect.between(loss, 0, round(allowed, 3), "The training loss", hint=hint)


def fractions(student, name):
    values = student.array(name)
    hint = "An accuracy is a fraction: 50% is 0.5."
    expect.that(((values >= 0) & (values <= 1)).all(), f"{name} goes beyond 0 to 1.", hint=hint)


@pytest.mark.question("accuracy_table", points=1.5)
def test_accuracy_table(student):
    """The table has a fraction for each class and feature set."""
    table, hint = student.frame("accuracies"), "Classes go down the side, and sets across the top."
    expect.columns(table, "ABC", "accuracies", only=True, hint=hint)
    expect.series(table["A"], CLASSES, "accuracies")
    fractions(student, "accuracies")


@pytest.mark.question("baseline", points=1)
def test_baseline(student):
    """The baseline has a fraction for each class."""
    expect.series(student["baseline"], CLASSES, "baseline")
    fractions(student, "baseline")


@pytest.mark.question("auc", points=0.5)
def test_auc(student):
    """auc is right on small examples."""
    for targets, scores, wanted, hint in [
        ([0, 0, 1], [0.1, 0.2, 0.3], 1, ""),
        ([1, 0, 1, 0, 0], [0.9, 0.6, 0.4, 0.3, 0.1], 5 / 6, ""),
        ([1, 0, 0, 0], [0.2, 0.2, 0.2, 0.2], 0.5, "A tie counts as half."),
    ]:
        value = student.call("auc", np.array(targets), np.array(scores))
        expect.close(value, wanted, f"auc({targets}, {scores})", hint=hint)


@pytest.mark.question("unseen", points=1)
def test_probabilities(student, some_people):
    """Each person gets a probability for each class, whoever else is in the rows."""
    rows, name = some_people.drop(columns=LABEL), "predict_probability"
    chances = np.array([student.predict(name, rows, wealth) for wealth in CLASSES], dtype=float)
    expect.probabilities(chances, name)
    diagnose.random_predictions(student[name], rows, 5, what=name)
    diagnose.constant_prediction(chances[-1], name)
    expect.that(np.ptp(chances, axis=0).max() > 1e-6, f"{name} ignores wealth_class.")
    apart, hint = student.predict(name, rows[::-7], 5), "It must not depend on the other rows."
    expect.close(apart, chances[-1, ::-7], "The result for fewer people", atol=1e-4, hint=hint)

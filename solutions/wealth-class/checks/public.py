"""The checks that `check("question")` runs. They describe a right answer without giving it."""

import itertools

import numpy as np
import pandas as pd
import pytest

from autograder import diagnose, expect

LABEL = "wealthC"
CLASSES = [2, 3, 4, 5]
SHARES = {"train_rows": 0.6, "validation_rows": 0.2, "test_rows": 0.2}
MOST_EPOCHS, SMALLEST_BATCH = 10, 32


@pytest.fixture
def some_people(data):
    survey = data("people.csv")
    return survey[survey.notna().all(axis=1)][::9]


def their_target(student, rows, wealth):
    return np.ravel(student.call("make_target", rows, wealth)).astype(float)


@pytest.mark.question("clean", points=2)
def test_clean(student, data, expected):
    """Exactly the incomplete rows are gone."""
    people = student.frame("people")
    hint = "Drop the rows that have a missing value, not the columns."
    expect.columns(people, data("people.csv").columns, "people", hint=hint)
    expect.no_missing(people, "people", hint="More than one column has a gap.")
    hint = "Drop the incomplete rows, and only those. An age or an education of 0 is a real value."
    expect.rows(people, expected("complete_rows", len(people)), "people", hint=hint)


@pytest.mark.question("targets", points=2)
def test_targets(student):
    """The target is 1 for the chosen class, and 0 for each of the others."""
    rows = pd.DataFrame({"household": [1, 2, 3, 4], LABEL: CLASSES}).assign(
        size=1, gender=1, age=30.0, edu=2.0
    )
    for wealth, wanted in zip(CLASSES, np.identity(4), strict=True):
        target = student.call("make_target", rows, wealth)
        what = f"The target for class {wealth}, given one person of each class,"
        expect.rows(target, 4, what)
        diagnose.reversed_labels(wanted, target, "The target")
        hint = "Only this very class is 1: poorer and wealthier people are both 0."
        expect.equal(np.ravel(target), wanted, what, hint=hint)


@pytest.mark.question("split", points=1)
def test_split_sizes(student):
    """Everybody is in one part, and the parts have the right sizes."""
    people = student.frame("people")
    parts = {name: student.frame(name) for name in SHARES}
    for name, part in parts.items():
        expect.columns(part, people.columns, name)
        low, high = SHARES[name] - 0.07, SHARES[name] + 0.07
        expect.between(len(part) / len(people), low, high, f"The share of people in {name}")
    hint = "Each person belongs in exactly one part."
    expect.equal(sum(map(len, parts.values())), len(people), "The total of the parts", hint=hint)


@pytest.mark.question("split", points=2, requires="test_split_sizes")
def test_households_stay_together(student):
    """No household is in two parts."""
    for one, other in itertools.combinations(SHARES, 2):
        shared = set(student.frame(one)["household"]) & set(student.frame(other)["household"])
        expect.that(
            not shared,
            f"Households are split between {one} and {other}.",
            actual=f"{len(shared)} households",
            hint="Shuffle and cut the household numbers, then look up the people in each part.",
        )


@pytest.mark.question("buckets", points=3)
def test_buckets(student, some_people):
    """Each age has a single 1, in the right one of nine columns."""
    what = "The result of age_buckets"
    ages = {2: 0, 7: 1, 12: 2, 17: 3, 25: 4, 35: 5, 45: 6, 55: 7, 70: 8}
    edges = {0: 0, 4: 0, 5: 1, 19: 3, 20: 4, 59: 7, 60: 8, 97: 8}
    for cases, hint in [
        (ages, "There is one column for each bucket, youngest first."),
        (edges, "An age on a boundary belongs to the bucket above it: 5 goes with 5 to 9."),
        ({33: 5}, "Keep all nine columns, also those of buckets that these rows do not fill."),
    ]:
        rows = some_people[: len(cases)].assign(age=np.array(list(cases), dtype=float))
        buckets = student.call("age_buckets", rows)
        expect.shape(buckets, (len(cases), 9), what, hint=hint)
        expect.close(buckets, np.identity(9)[list(cases.values())], what, hint=hint)


def feature_set(student, name, rows, numeric, indicator=None):
    """Finds each part of the set among the columns, wherever it stands."""
    what = f"The result of {name}"
    result = student.call(name, rows)
    expect.shape(result, (len(rows), None), what)
    features = np.asarray(result, dtype=float)
    diagnose.label_among_features(features, rows[LABEL], what)
    parts = {
        f"{column} as a numeric column": student.call("numeric", rows, [column])
        for column in numeric
    }
    parts["the age buckets"] = student.call("age_buckets", rows)
    if indicator:
        parts[f"an indicator for each {indicator}"] = pd.crosstab(rows.index, rows[indicator])
    parts = {part: np.asarray(values, dtype=float).T for part, values in parts.items()}
    for part, columns in parts.items():
        for column in columns:
            is_there = np.isclose(features.T, column, atol=0.01).all(axis=1).any()
            expect.that(
                is_there, f"{what} lacks {part}.", hint="Follow this set's row of the table."
            )
    width = sum(map(len, parts.values()))
    expect.shape(features, (len(rows), width), what, hint="It has a column that is not in its set.")
    hint = "Name the categories yourself, instead of using those that happen to be in the rows."
    alone = student.call(name, rows.drop(columns=LABEL)[:1])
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
def test_network(student):
    """The network has two hidden layers of 128 units, dropout of 0.1 and one logit."""
    rows = np.random.RandomState(0).normal(size=(8, 13))
    for width in (12, 13):
        model = student.call("build_network", width)
        expect.shape(model(rows[:, :width]), (8, 1), "The network's output")
    layers = diagnose.describe(model)
    expect.equal(layers.widths, [128, 128, 1], "The list of layer widths")
    hint = "Use one nn.Dropout layer. Its argument is the share to drop, not the share to keep."
    expect.equal(layers.dropouts, [0.1], "The list of dropout rates", hint=hint)
    diagnose.missing_activation(model, rows, "The network")
    diagnose.activation_on_logits(model, rows, "The network")


@pytest.mark.question("loss", points=2)
def test_loss(student):
    """The loss is the cross-entropy of one logit."""

    def cost(loss):
        import torch

        try:
            return float(loss(torch.tensor([[2.0], [-1.0]]), torch.tensor([[0.0], [1.0]])))
        except RuntimeError:
            return None

    loss = student.handle("loss_function")
    diagnose.unfit_loss(loss, "binary", "loss_function")
    value = student.apply(cost, loss)
    hint = "The network gives logits, which can be any number."
    expect.that(value is not None, "This loss expects probabilities.", hint=hint)
    hint = "Average over the batch, and give both answers the same weight."
    expect.close(value, 1.7201, "The loss of a sample batch", atol=0.001, hint=hint)


@pytest.mark.question("tune", points=1)
def test_budget(student):
    """Training is within the budget."""
    expect.between(student["learning_rate"], 1e-7, 100, "learning_rate")
    expect.between(student["epochs"], 1, MOST_EPOCHS, "epochs", whole=True)
    expect.between(student["batch_size"], SMALLEST_BATCH, 100_000, "batch_size", whole=True)


@pytest.mark.question("tune", points=2)
def test_converged(student):
    """The network has at least learnt how rare the class is."""
    model, rows = student.handle("first_model"), student.frame("train_rows")
    diagnose.diverged_weights(model)
    logits = np.ravel(model(np.asarray(student.call("features_a", rows), dtype="float32")))
    target = their_target(student, rows, 2)
    loss = np.logaddexp(0, np.where(target, -logits, logits)).mean()
    share = np.clip(target.mean(), 1e-3, 1 - 1e-3)
    allowed = 0.04 - share * np.log(share) - (1 - share) * np.log(1 - share)
    if not loss <= allowed:
        expect.fail(
            "Training has not converged.",
            expected=f"a training loss of {allowed:.3f} or less",
            actual=f"{loss:.3f}",
            hint="Mend the network and the loss first, if their checks fail. If the curve is still "
            "falling, raise the learning rate or use smaller batches. If it jumps about, lower it.",
        )


def correct_share(student, rows_name):
    rows = student.frame(rows_name)
    table = pd.DataFrame(index=CLASSES, columns=list("ABC"), dtype=float)
    targets = {wealth: their_target(student, rows, wealth) for wealth in CLASSES}
    models = student["models"]
    for name in table.columns:
        features = student.call(f"features_{name.lower()}", rows)
        for wealth, target in targets.items():
            chances = student.call("probabilities", models[wealth, name], features)
            table.loc[wealth, name] = 1 - np.abs(np.round(chances) - target).mean()
    return table


@pytest.mark.question("accuracy_table", points=4)
def test_accuracies(student):
    """Each entry is that network's accuracy on the test rows."""
    table = student.frame("accuracies")
    hint = "Classes go down the side, and feature sets across the top."
    expect.columns(table, "ABC", "accuracies", only=True, hint=hint)
    expect.equal(sorted(table.index, key=str), CLASSES, "The index of accuracies", hint=hint)
    reported, wanted = table.loc[CLASSES, list("ABC")], correct_share(student, "test_rows")

    def matches(other):
        return np.allclose(reported.apply(pd.to_numeric, errors="coerce"), other, atol=0.006)

    if not matches(wanted):
        expect.that(not matches(100 * wanted), "accuracies holds percentages, not fractions.")
        for name in ("train_rows", "validation_rows"):
            summary = f"These are the accuracies on {name}, not on the test rows."
            expect.that(not matches(correct_share(student, name)), summary)
        hint = "Compare each person's yes or no with their own target. Mind the shapes: a column "
        hint += "and a flat array broadcast to a square."
        expect.close(reported, wanted, "accuracies", atol=0.006, hint=hint)


@pytest.mark.question("baseline", points=3)
def test_baseline(student):
    """Each entry is the test accuracy of always giving the training rows' usual answer."""
    baseline = student["baseline"]
    expect.that(isinstance(baseline, pd.Series), "baseline should be a pandas Series.")
    expect.equal(sorted(baseline.index, key=str), CLASSES, "The index of baseline")
    train, test = student.frame("train_rows"), student.frame("test_rows")
    for wealth in CLASSES:
        seen, unseen = (their_target(student, rows, wealth).mean() for rows in (train, test))
        expect.close(
            baseline[wealth],
            abs(1 - round(seen) - unseen),
            f"The baseline for class {wealth}",
            atol=0.006,
            hint="Find the more common answer in the training rows, which is not always no. Then "
            "count how often it is right in the test rows.",
        )


@pytest.mark.question("auc", points=2)
def test_auc(student):
    """auc is right on small examples."""
    for targets, scores, wanted, hint in [
        ([0, 0, 1], [0.1, 0.2, 0.3], 1, "A member should outrank the others. Use the raw scores."),
        ([1, 0, 1, 0, 0], [0.9, 0.6, 0.4, 0.3, 0.1], 5 / 6, "Count the pairs in the right order."),
        ([1, 0, 0, 0], [0.2, 0.2, 0.2, 0.2], 0.5, "A tie counts as half."),
    ]:
        value = student.call("auc", np.array(targets), np.array(scores))
        expect.close(value, wanted, f"auc({targets}, {scores})", hint=hint)


@pytest.mark.question("unseen", points=1)
def test_probabilities(student, some_people):
    """Each person gets a probability for each class, whoever else is in the rows."""
    rows, typical = some_people.drop(columns=LABEL), {}
    for wealth in CLASSES:
        result, what = student.call("predict_probability", rows, wealth), "predict_probability"
        expect.rows(result, len(rows), f"The result of {what}")
        chances = np.squeeze(np.asarray(result, dtype=float))
        expect.shape(chances, [len(rows)], f"The result of {what}")
        hint = "Logits become probabilities through the sigmoid."
        expect.that(
            ((chances >= 0) & (chances <= 1)).all(), "These are not probabilities.", hint=hint
        )
        typical[wealth] = chances.mean()
    expect.that(
        not np.isin(chances, (0, 1)).all(),
        "These are yes-or-no answers, not probabilities.",
        hint="The AUC needs to know who is more likely than whom, so do not round.",
    )
    diagnose.constant_prediction(chances, what)
    expect.that(
        max(typical.values()) - min(typical.values()) > 1e-6,
        f"{what} ignores wealth_class.",
        hint="Each class has a network of its own.",
    )
    expect.close(
        np.ravel(student.call(what, rows[::-7], CLASSES[-1])),
        chances[::-7],
        "The result for some of the same people",
        atol=1e-4,
        hint="A person's probability must not depend on the other rows. Is dropout switched off?",
    )

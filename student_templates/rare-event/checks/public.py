"""The checks that `check("question")` runs. They describe a right answer without giving it."""

import io
import itertools

import numpy as np
import pandas as pd
import pytest

from autograder import diagnose, expect, metrics

LABEL = "flag"
NUMERIC = ["HLCNOTMO", "IRWELMOS"]
AUDITED = ["COUTYP2", "IRFAMIN3", "IRHHSIZ2", "IRMEDICR", "IRPINC3", "PRVHLTIN"]
MOST_EPOCHS, SMALLEST_BATCH = 40, 128


@pytest.fixture
def survey(data):
    table = data("survey.csv")
    return table.rename(columns={table.columns[-1]: LABEL})


@pytest.fixture
def some_people(survey):
    """Forty flagged people and eighty others."""
    return pd.concat(
        [survey[survey[LABEL] == 1][:40], survey[survey[LABEL] == 0][:80]]
    ).sort_index()


def sensible_scores(student, name, people):
    rows = people.drop(columns=LABEL)
    scores = student.predict(name, rows)
    hint = "Logits become scores through the sigmoid."
    expect.that(0 <= scores.min() <= scores.max() <= 1, f"{name} leaves 0 to 1.", hint=hint)
    diagnose.constant_prediction(scores, name)
    expect.that(
        not np.isin(scores, (0, 1)).all(),
        f"{name} returns decisions, not scores.",
        hint="The AUC needs to know who is more likely than whom. A classifier's predict rounds, "
        "and its predict_proba does not.",
    )
    diagnose.reversed_labels(people[LABEL], scores, name)
    return scores


def ranks_validation_rows(student, name, hint):
    rows = student.frame("validation_rows")
    scores = student.predict(name, rows.drop(columns=LABEL))
    expect.metric(metrics.auc(rows[LABEL], scores), full=0.93, zero=0.8, hint=hint)


@pytest.mark.question("select", points=2)
def test_select_fields(student, some_people, expected):
    """The answers remain, for rows with and without the label."""
    what = "The result of select_fields"
    fields = student.call("select_fields", some_people)
    expect.shape(fields, (len(some_people), None), what, hint="Drop columns, and keep every row.")
    diagnose.label_among_features(fields, some_people[LABEL], what)
    hint = "It is an arbitrary number, from which a model could only memorize people."
    expect.that("PERID" not in fields, "The identifier is among the fields.", hint=hint)
    width = expected("fields", fields.shape[1])
    expect.shape(
        fields, (len(some_people), width), what, hint="Drop all of METADATA, and no answer."
    )
    without_label = student.call("select_fields", some_people.drop(columns=LABEL))
    expect.columns(without_label, fields.columns, f"{what} for unlabelled rows", only=True)


@pytest.mark.question("recode", points=3)
def test_recode(student, some_people):
    """Non-answers become 0 everywhere, and 2 becomes 0 only where it means no."""
    codes = [1, 2, 3, -1, 85, 94, 97, 98, 99]
    names = student.call("select_fields", some_people).columns.drop(LABEL, errors="ignore")
    recoded = student.call("recode", pd.DataFrame(dict.fromkeys(names, codes)))
    expect.columns(recoded, names, "The result of recode")
    expect.rows(
        recoded, len(codes), "The result of recode", hint="Change values, and keep the rows."
    )
    yes_no = list(student["YES_NO"])
    for name in names:
        values, what = recoded[name].to_numpy(), f"The recoding of {codes} in {name}"
        expect.that(
            not values[3:].any(), f"A no-answer code is left in {name}.", actual=str(values)
        )
        if name in yes_no:
            expect.equal(values[:2], [1, 0], what, hint="In this field, 2 means no.")
        else:
            expect.equal(values[:3], codes[:3], what, hint="In this field, 2 is a real answer.")


@pytest.mark.question("standardize", points=2)
def test_standardize(student):
    """The training rows get mean 0 and standard deviation 1, and other rows the same treatment."""

    def standardized(name):
        space = notebook  # noqa: F821
        return space["standardize"](space["recode"](space["select_fields"](space[name])))

    student.handle("standardize")
    train, validation = (student.apply(standardized, n) for n in ("train_rows", "validation_rows"))
    expect.shape(train, (None, 2), "The result of standardize", hint="Return the NUMERIC columns.")
    diagnose.scaler_fitted_on_test(train, validation)
    train, hint = np.asarray(train, dtype=float), "Take both from the recoded training rows."
    expect.close(train.mean(axis=0), [0, 0], "The pair of means", atol=0.002, hint=hint)
    expect.close(train.std(axis=0), [1, 1], "The pair of spreads", atol=0.002, hint=hint)


@pytest.mark.question("one_hot", points=2)
def test_one_hot(student):
    """Each value of each category has a column."""
    fields = student.frame("train_fields")
    categories = fields.drop(columns=NUMERIC)
    shown = sorted({row for name in categories for row in categories[name].drop_duplicates().index})
    rows, categories = fields.loc[shown], categories.loc[shown]
    encoded, what = student.call("one_hot", rows), "The result of one_hot"
    hint = (
        "Return a dense array or a DataFrame with a column for every value, also the first, and "
        "none for the numeric fields. get_dummies skips columns of numbers unless you name them."
    )
    expect.shape(encoded, (len(rows), int(categories.nunique().sum())), what, hint=hint)
    encoded, codes = np.asarray(encoded, dtype=float), categories.to_numpy()
    expect.that(np.isin(encoded, (0, 1)).all(), f"{what} should hold only zeros and ones.")
    # Whatever the order of the columns, two people share a 1 for each answer that they share.
    expect.that(
        (encoded @ encoded.T == (codes[:, None] == codes).sum(axis=2)).all(),
        f"{what} does not give each value of each field a column of its own.",
    )


@pytest.mark.question("one_hot", points=2, requires="test_one_hot")
def test_same_columns(student):
    """A few rows get the same columns, even with a value that is new."""
    rows = student.frame("train_fields")[:3]
    hint = "Learn the values once, from train_fields, instead of from the rows that you are given."
    width = int(student.frame("train_fields").drop(columns=NUMERIC).nunique().sum())
    usual = student.call("one_hot", rows)
    expect.shape(usual, (3, width), "The encoding of three people", hint=hint)
    strange = student.call("one_hot", rows.assign(COUTYP2=7))
    expect.shape(strange, (3, width), "The encoding of a new value", hint=hint)
    lost = np.asarray(usual, dtype=float) - np.asarray(strange, dtype=float)
    expect.that(
        (lost >= 0).all() and (lost.sum(axis=1) == 1).all(),
        "A new value should get 0 in all of its field's columns, and change nothing else.",
    )


def labels_with(tp, fp, fn, tn):
    return (np.repeat(pattern, [tp, fp, fn, tn]) for pattern in ([1, 0, 1, 0], [1, 1, 0, 0]))


@pytest.mark.question("mcc", points=2)
def test_mcc(student):
    """mcc is right on small examples."""
    for counts, wanted in [((2, 0, 0, 3), 1), ((0, 3, 2, 0), -1), ((6, 1, 2, 3), 0.47809)]:
        what = "The MCC for TP = {}, FP = {}, FN = {} and TN = {}".format(*counts)
        hint = "Check the four counts first, then the brackets and the square root."
        expect.close(student.call("mcc", *labels_with(*counts)), wanted, what, atol=1e-3, hint=hint)


@pytest.mark.question("mcc", points=1, requires="test_mcc")
def test_mcc_of_a_constant(student):
    """Flagging nobody scores 0."""

    def is_zero(mcc, truth, predicted):
        try:
            return bool(abs(mcc(truth, predicted)) < 1e-6)
        except ZeroDivisionError:
            return False

    expect.that(
        student.apply(is_zero, student.handle("mcc"), *labels_with(0, 0, 2, 8)),
        "mcc does not return 0 when nobody is flagged.",
        hint="The denominator is 0 then. Test for that before you divide.",
    )


@pytest.mark.question("class_weight", points=2)
def test_flag_weight(student, expected):
    """Both classes have the same total weight."""
    weight = student.number("flag_weight")
    hint = "The rare class needs the larger weight."
    expect.that(weight >= 1, "The weight is inverted: flagged people count for less.", hint=hint)
    hint = "All flagged people together should weigh as much as all unflagged people."
    expect.close(weight, expected("flag_weight", weight), "flag_weight", rtol=0.01, hint=hint)


@pytest.mark.question("loss", points=3)
def test_loss(student):
    """The loss takes logits, and a flagged person counts flag_weight times."""

    def costs(loss):
        import torch

        try:
            return [
                float(loss(torch.tensor([[-2.0], [2.0]]) * sign, torch.tensor([[1.0], [0.0]])))
                for sign in (torch.tensor([[1.0], [-9.0]]), torch.tensor([[-9.0], [1.0]]))
            ]
        except RuntimeError:
            return None

    loss = student.handle("loss_function")
    diagnose.unfit_loss(loss, "binary", "loss_function")
    found = student.apply(costs, loss)
    expect.that(found, "This loss expects probabilities.", hint="The network gives logits.")
    miss, false_alarm = found
    expect.close(
        miss / max(false_alarm, 1e-9),
        student.number("flag_weight"),
        "The cost of a miss, divided by that of a false alarm,",
        rtol=0.01,
        hint="The weight must apply to the positive class alone, not to every row.",
    )


@pytest.mark.question("network", points=2)
def test_network(student):
    """The network has hidden layers of 128 and 64 units, and gives one logit."""
    rows, model = np.random.RandomState(0).normal(size=(8, 20)), student.call("build_network", 20)
    expect.shape(model(rows), (8, 1), "The network's output")
    expect.equal(diagnose.describe(model).widths, [128, 64, 1], "The list of layer widths")
    diagnose.missing_activation(model, rows, "The network")
    diagnose.activation_on_logits(model, rows, "The network")


@pytest.mark.question("network", points=1)
def test_optimizer(student):
    """The optimizer is RMSprop, with the learning rate that it is given."""

    def settings(make_optimizer):
        import torch

        optimizer = make_optimizer(torch.nn.Linear(2, 1), 0.0123)
        return type(optimizer).__name__, getattr(optimizer, "defaults", {}).get("lr")

    kind, rate = student.apply(settings, student.handle("make_optimizer"))
    expect.equal(kind, "RMSprop", "The kind of optimizer")
    expect.equal(rate, 0.0123, "The optimizer's learning rate", hint="Pass learning_rate on to it.")


@pytest.mark.question("step", points=3)
def test_train_step(student):
    """Each step changes the weights, using the gradients of its own batch alone."""

    def rehearsal(step):
        import torch

        def run():
            model = torch.nn.Sequential(torch.nn.Linear(4, 1), torch.nn.Sigmoid())  # suits any loss
            optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
            for _ in range(3):
                step(model, optimizer, torch.rand(6, 4), torch.tensor([[1.0], [0.0]] * 3))

        return run

    run = student.apply(rehearsal, student.handle("train_step"))
    for mistake in (diagnose.missing_step, diagnose.missing_zero_grad, diagnose.broadcasting):
        mistake(run, what="train_step")


@pytest.mark.question("tune", points=1)
def test_budget(student):
    """Training is within the budget."""
    expect.between(student["learning_rate"], 1e-9, 100, "learning_rate")
    expect.between(student["epochs"], 1, MOST_EPOCHS, "epochs", whole=True)
    expect.between(student["batch_size"], SMALLEST_BATCH, 1_000_000, "batch_size", whole=True)


@pytest.mark.question("tune", points=1)
def test_predict_score(student, some_people):
    """Each person gets a score from 0 to 1, whoever else is in the rows."""
    diagnose.diverged_weights(student.handle("network"), "network")
    sensible_scores(student, "predict_score", some_people)
    expect.row_by_row(student, "predict_score", some_people.drop(columns=LABEL))


@pytest.mark.question("tune", points=2, requires="test_predict_score")
def test_network_ranks_people(student):
    """The network ranks the validation rows well."""
    hint = (
        "If the validation loss is still falling, the network is undertrained: raise the learning "
        "rate or the epochs. If it jumps about or has climbed far, lower them."
    )
    ranks_validation_rows(student, "predict_score", hint)


@pytest.mark.question("smooth", points=2)
def test_smooth(student):
    """smooth is right on small examples."""
    for points, factor, wanted, hint in [
        ([4.0, 4.0], 0.5, [4, 4], "The first value is the first point, not 0."),
        ([0.0, 10.0], 0.9, [0, 1], "The factor is the weight of the past, not of the new point."),
        ([8.0, 0.0, 0.0], 0.5, [8, 4, 2], "Build on the previous average, not the previous point."),
    ]:
        averages = student.call("smooth", points, factor)
        expect.close(averages, wanted, f"smooth({points}, {factor})", hint=hint)


@pytest.mark.question("threshold", points=2)
def test_threshold(student):
    """No other threshold is clearly better on the validation rows, and its MCC is reported."""
    expect.between(student["threshold"], 0, 1, "threshold")
    rows = student.frame("validation_rows")
    scores = student.predict("predict_score", rows.drop(columns=LABEL))
    chosen = metrics.mcc(rows[LABEL], scores > student.number("threshold"))
    best = max(metrics.mcc(rows[LABEL], scores > cut) for cut in np.linspace(0.1, 0.9, 9))
    expect.that(
        chosen >= best - 0.02,
        "Another threshold gives a clearly higher MCC on the validation rows.",
        actual=f"{chosen:.3f}, where {best:.3f} is possible",
        hint="Search the whole range, and compare by MCC rather than accuracy.",
    )
    diagnose.unreached_metric(student["validation_mcc"], chosen, "validation_mcc", tolerance=0.01)


@pytest.mark.question("threshold", points=1)
def test_predict_flag(student, some_people):
    """predict_flag applies the threshold to the scores."""
    rows = some_people.drop(columns=LABEL)
    flags, scores = (student.predict(name, rows) for name in ("predict_flag", "predict_score"))
    expect.that(np.isin(flags, (0, 1)).all(), "predict_flag should return only zeros and ones.")
    diagnose.reversed_labels(some_people[LABEL], flags, "predict_flag")
    margin = (scores - student.number("threshold")) * np.where(flags, 1, -1)
    expect.that((margin > -1e-4).all(), "predict_flag does not use your threshold.")


@pytest.mark.question("submission", points=2)
def test_predictions_file(student, data):
    """predictions.csv gives each unlabelled person their predicted flag."""
    name, people = "predictions.csv", data("unlabelled.csv")
    try:
        table = pd.read_csv(io.BytesIO(student.file(name)))
    except ValueError:
        expect.fail(f"{name} cannot be read as a CSV file.")
    hint = "Write a header, and leave out the DataFrame's index."
    expect.columns(table, ["PERID", LABEL], name, only=True, hint=hint)
    expect.rows(table, len(people), name, hint="Predict the people in unlabelled.")
    expect.that(set(table["PERID"]) == set(people["PERID"]), f"{name} lists the wrong people.")
    expect.dtype(table[LABEL], "number", "The flag column", hint="Write 0 and 1.")
    written = table.set_index("PERID")[LABEL][people["PERID"]].to_numpy()
    agreement = np.mean(written == student.predict("predict_flag", people))
    expect.that(agreement > 0.999, f"{name} does not hold the results of predict_flag.")


@pytest.mark.question("boosting", points=1)
def test_boosted_score(student, some_people):
    """The booster is fitted, and each person gets a score from 0 to 1."""
    booster = student.handle("booster")
    hint = "Fit a boosted model of its own, instead of reusing the network."
    expect.that(
        "Linear" not in diagnose.describe(booster).kinds, "booster is a network.", hint=hint
    )
    diagnose.untrained_weights(booster, "booster")
    sensible_scores(student, "boosted_score", some_people)


@pytest.mark.question("boosting", points=1, requires="test_boosted_score")
def test_booster_ranks_people(student):
    """The booster ranks the validation rows well."""
    hint = "Fit it to all the encoded training rows, with enough trees. The defaults will do."
    ranks_validation_rows(student, "boosted_score", hint)


@pytest.mark.question("ensemble", points=3)
def test_ensemble(student, some_people):
    """ensemble_score is the mean score of three to five different, trained networks."""
    members = student["members"]
    expect.that(isinstance(members, list | tuple), "members should be a list of networks.")
    expect.between(len(members), 3, 5, "The number of members")
    rows = some_people.drop(columns=LABEL)
    features = student.call("encode", rows)
    for member in members:
        diagnose.untrained_weights(member, "A member")
    each = [1 / (1 + np.exp(-np.ravel(member(features)).clip(-50))) for member in members]
    expect.that(
        not any(np.array_equal(*pair) for pair in itertools.combinations(each, 2)),
        "Two members are the same network.",
        hint="Train each one separately, and do not reset the random seed in between.",
    )
    expect.close(
        student.predict("ensemble_score", rows),
        sum(each) / len(each),
        "The result of ensemble_score",
        atol=1e-3,
        hint="For each person, average the members' scores, not their logits or their votes.",
    )


@pytest.mark.question("audit", points=3)
def test_rule(student, survey):
    """Two fields rule out most people, and nobody who is flagged."""
    fields = student["rule_fields"]
    is_pair = isinstance(fields, list | tuple) and len(fields) == 2 and fields[0] != fields[1]
    expect.that(is_pair, "rule_fields should be a list of two different names.")
    for field in fields:
        expect.one_of(field, AUDITED, "A name in rule_fields")
    kept = student.predict("rule", survey[list(fields)])
    expect.that(np.isin(kept, (0, 1)).all(), "rule should return only zeros and ones.")
    diagnose.reversed_labels(survey[LABEL], kept, "rule")
    missed = survey[LABEL][kept == 0].sum()
    expect.that(
        not missed,
        "The rule rules out people who are flagged.",
        actual=f"{missed} of them",
        hint="Rule out only large groups with no flag at all. People who gave no answer are "
        "groups of their own.",
    )
    expect.that(
        kept.mean() < 0.3,
        "The rule rules out too few people.",
        actual=f"{1 - kept.mean():.0%}",
        hint="Being in an unflagged group of either field is enough. If your rule says so already, "
        "another field has larger such groups.",
    )

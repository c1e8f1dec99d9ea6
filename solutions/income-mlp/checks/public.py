"""The checks that `check("question")` runs. They describe a right answer without giving it."""

import re

import numpy as np
import pandas as pd
import pytest

from autograder import diagnose, expect, metrics

LABEL, HOURS = "income", "hours.per.week"
NUMERIC = ["age", "fnlwgt", "education.num", "capital.gain", "capital.loss", HOURS]
CATEGORICAL = ["workclass", "education", "marital.status", "occupation", "relationship", "race"]
CATEGORICAL += ["sex", "native.country"]
COLUMNS = NUMERIC + CATEGORICAL
CODES = {"<=50K": 0, ">50K": 1}
SOME_INPUTS = np.random.default_rng(0).normal(size=(16, 14)).astype("float32")


@pytest.fixture
def census(data):
    return data("adult.csv")


@pytest.fixture
def people(student, census):
    """As many high earners as low ones, with the columns in the order of the student's features."""
    known = census.query("occupation != '?' and `native.country` != '?'")
    order = dict.fromkeys([*student.frame("features"), *known])
    return known.groupby(LABEL).head(200).filter(order)


def fingerprints(table, columns):
    """A number for each row, the same for equal rows. In the kernel, `table` is a name."""
    import pandas as pd

    rows = (notebook[table] if isinstance(table, str) else table)[columns]  # noqa: F821
    rows = rows.astype(dict.fromkeys(rows.select_dtypes("number"), float))
    return pd.util.hash_pandas_object(rows, index=False, categorize=False).tolist()


def row_ids(student, name):
    expect.columns(student.frame(name), COLUMNS, name)
    ids = student.apply(fingerprints, name, COLUMNS)
    expect.that(len(set(ids)) > 1, f"{name} does not hold different people.")
    return ids


@pytest.mark.question("inspect", points=0)
def test_counts_are_plausible(student, census):
    """The counts are of the right kind. Hidden checks look at their values."""
    expect.between(student["duplicate_count"], 1, len(census) // 2, "duplicate_count", whole=True)
    expect.series(student["unknown_counts"], what="unknown_counts")
    expect.that(student.array("unknown_counts").any(), "unknown_counts finds no unknown answer.")


@pytest.mark.question("clean", points=3)
def test_clean(student, census, expected):
    """No duplicate or unknown answer is left, and no other row is lost."""
    clean = student.frame("clean")
    expect.columns(clean, census.columns, "clean", only=True)
    expect.no_missing(clean, "clean")
    expect.no_missing(clean, "clean", markers=["?"], hint='To pandas, "?" is ordinary text.')
    expect.that(not clean.duplicated().any(), "clean still has duplicate rows.")
    hint = "Keep one copy of each repeated row, and drop rows with an unknown answer."
    expect.rows(clean, expected("clean_rows", len(clean)), "clean", hint=hint)
    strangers = set(row_ids(student, "clean")) - set(fingerprints(census, COLUMNS))
    expect.that(not strangers, "clean has rows that are not in census.")


@pytest.mark.question("labels", points=1)
def test_labels(student):
    """Each label has the code that was asked for."""
    clean, labels = student.frame("clean"), student.array("labels")
    expect.shape(labels, [len(clean)], "labels")
    if LABEL in clean and clean[LABEL].isin(CODES).all():  # unless it was recoded in place
        diagnose.reversed_labels(clean[LABEL].map(CODES), labels, "labels")
        expect.label_encoded(labels, clean[LABEL], "labels", codes=CODES)
    expect.between(labels.mean(), 0.2, 0.3, "The share of 1s in labels")


@pytest.mark.question("labels", points=2)
def test_features(student):
    """The features are the 14 other columns, as they are."""
    features = student.frame("features")
    diagnose.label_among_features(features, student.array("labels"), "features")
    expect.columns(features, COLUMNS, "features", only=True)
    are_same = row_ids(student, "features") == row_ids(student, "clean")
    expect.that(are_same, "features does not hold the rows of clean as they are.")


@pytest.mark.question("split", points=2)
def test_split(student, census):
    """A random fifth of the rows is set aside, and no row is on both sides."""
    names = ["features", "train_rows", "test_rows"]
    whole, train, test = (row_ids(student, name) for name in names)
    diagnose.split_overlap(train, test, source=whole)
    fifth = len(whole) // 5
    expect.between(len(test), fifth - 2, fifth + 3, "The size of test_rows")
    expect.rows(train, len(whole) - len(test), "train_rows")
    halves = (census[: len(census) // 2], census[len(census) // 2 :])
    early, late = (len(set(fingerprints(half, COLUMNS)) & set(test)) for half in halves)
    is_mixed = 3 * min(early, late) >= max(early, late)
    expect.that(is_mixed, "The split is not random: the test rows come from one end of the table.")


@pytest.mark.question("split", points=1, requires="test_split")
def test_labels_follow_rows(student):
    """Each row keeps its own label."""

    def pairs(rows_name, labels_name):
        ids, labels = row_ids(student, rows_name), student.array(labels_name)
        expect.shape(labels, [len(ids)], labels_name)
        return list(zip(ids, labels.tolist(), strict=True))

    parts = pairs("train_rows", "train_labels") + pairs("test_rows", "test_labels")
    are_kept = sorted(parts) == sorted(pairs("features", "labels"))
    expect.that(are_kept, "The labels no longer belong to their rows.")


@pytest.fixture
def varied(student):
    """Some training rows, among which every category occurs."""
    rows = student.frame("train_rows")
    expect.columns(rows, COLUMNS, "train_rows")
    expect.that(rows[COLUMNS].nunique().min() > 1, "train_rows does not hold different people.")
    return rows[~rows[CATEGORICAL].apply(pd.Series.duplicated).all(axis=1)]


def encoded(student, rows):
    table = student.call("encode", rows)
    expect.columns(table, rows.columns, "The result of encode", only=True)
    expect.rows(table, len(rows), "The result of encode")
    return table[rows.columns]


@pytest.mark.question("encode", points=2)
def test_codes(student, varied):
    """Each category has one code, and the numbers are unchanged."""
    table = encoded(student, varied)
    expect.close(table[NUMERIC], varied[NUMERIC], "The numeric part of encode's result")
    for column in CATEGORICAL:
        expect.label_encoded(table[column], varied[column], f"The encoded {column}")

    _, after = student.apply(lambda f, rows: (f(rows), rows), student.handle("encode"), varied)
    is_safe = np.array_equal(after.astype(str).fillna(""), varied.astype(str).fillna(""))
    expect.that(is_safe, "encode changes the table that it is given.", hint="Work on a copy.")


@pytest.mark.question("encode", points=1, requires="test_codes")
def test_codes_are_kept(student, varied):
    """A category has the same code in every table."""
    are_kept = np.array_equal(encoded(student, varied)[-3:], encoded(student, varied[-3:]))
    hint = "They depend on the other rows of each call. Learn them once, outside the function."
    expect.that(are_kept, "The codes shift from one table to the next.", hint=hint)


@pytest.mark.question("encode", points=1, requires="test_codes")
def test_new_category(student, varied):
    """A category that no training row has gets a spare code."""
    newcomer = varied[:1].assign(**dict.fromkeys(CATEGORICAL, "Something new"))
    table = encoded(student, pd.concat([varied, newcomer], ignore_index=True))
    for column in CATEGORICAL:
        *known, spare = pd.to_numeric(table[column], errors="coerce").astype(float)
        expect.that(np.isfinite(spare), "encode gives a new category no number.")
        expect.that(spare not in known, "encode gives a new category the code of a known one.")


def prepared(student, name):
    """What `prepare` makes of a whole table of the notebook."""
    shape, what = student.frame(name).shape, "The result of prepare"
    values = student.apply(lambda f, n: f(notebook[n].copy()), student.handle("prepare"), name)  # noqa: F821
    expect.shape(values, shape, what)
    expect.dtype(values, "number", what)
    return np.asarray(values, dtype=float)


@pytest.mark.question("scale", points=4)
def test_scaling(student):
    """The numbers are standardized with the training rows' means and deviations."""
    names = ["train_rows", "test_rows"]
    train, test = (prepared(student, name) for name in names)
    diagnose.scaler_fitted_on_test(train, test)
    rows, scaled = pd.concat(map(student.frame, names)), np.vstack([train, test])
    for column in rows.select_dtypes("number").filter(NUMERIC):
        raw = rows[column].to_numpy(float)
        center, spread = raw[: len(train)].mean(), raw[: len(train)].std()
        gaps = np.abs(scaled * spread + center - raw[:, None]).max(axis=0)
        summary = f"{column} is not standardized with the training rows' mean and deviation."
        expect.that((gaps < 0.003 * spread).any(), summary)
    expect.that(np.ptp(train, axis=0).all(), "prepare gives a column one value in every row.")


@pytest.mark.question("tensors", points=2)
@pytest.mark.parametrize("name", ["X_train", "X_test", "y_train", "y_test"])
def test_tensors(student, name):
    """The prepared rows are a float32 tensor, and the labels a flat one of type long."""
    values, part, is_input = student.array(name), name[2:], name.startswith("X")
    is_tensor = student.apply(lambda name: hasattr(notebook[name], "requires_grad"), name)  # noqa: F821
    expect.that(is_tensor, f"{name} should be a torch tensor.")
    expect.dtype(values, "float32" if is_input else "int64", name)
    expect.that(len(np.unique(values)) > 1, f"{name} holds the same value everywhere.")
    if is_input:
        hint = f"It should hold {part}_rows, prepared."
        expect.close(values, prepared(student, f"{part}_rows"), name, atol=1e-4, hint=hint)
    else:
        expect.close(values, student.array(f"{part}_labels").reshape(-1), name)


def labelled(inputs, targets, name):
    """Each row with its label, in a form that can be compared."""
    expect.shape(inputs, [None, None], f"The rows of {name}")
    expect.dtype(inputs, "number", f"The rows of {name}")
    expect.shape(targets, [len(inputs)], f"The labels of {name}")
    rows = [row.tobytes() for row in np.asarray(inputs, dtype="float32")]
    return list(zip(rows, np.asarray(targets).tolist(), strict=True))


def dealt(student, part, batches=None):
    """What a loader gives in one pass, and all that it should draw on."""

    def deal(loader, batches):
        import itertools

        return list(itertools.islice(loader, batches)) if hasattr(loader, "__iter__") else []

    name, rows = f"{part}_loader", []
    source = labelled(student.array(f"X_{part}"), student.array(f"y_{part}"), f"the {part} tensors")
    for batch in student.apply(deal, student.handle(name), batches):
        is_pair = isinstance(batch, list | tuple) and len(batch) == 2
        expect.that(is_pair, f"{name} should give rows with their labels.")
        rows += labelled(*batch, f"a batch of {name}")
    expect.that(rows and set(rows) <= set(source), f"{name} does not deal X_{part} with y_{part}.")
    return rows, source


@pytest.mark.question("loaders", points=1)
def test_train_loader(student):
    """The training loader deals shuffled batches of training rows."""
    expect.between(student["batch_size"], 32, 1024, "batch_size", whole=True)
    (first, _), (again, _) = dealt(student, "train", 1), dealt(student, "train", 1)
    expect.equal(len(first), student["batch_size"], "The size of a batch of train_loader")
    expect.that(first != again, "train_loader is not shuffled: each epoch has the same batches.")


@pytest.mark.question("loaders", points=1)
def test_test_loader(student):
    """The test loader deals every test row."""
    rows, source = dealt(student, "test")
    expect.equal(len(rows), len(source), "The number of rows that test_loader deals")


@pytest.mark.question("network", points=1)
def test_network_shape(student):
    """Each call gives a new network with two scores for each row, within the budget."""
    for width in (5, 14):
        network = student.call("build_network", width)
        size = diagnose.describe(network, "The result of build_network").parameters
        expect.shape(network(SOME_INPUTS[:, :width]), (16, 2), "The network's output")
    expect.between(size, 1, 100_000, "The number of parameters")
    diagnose.shared_weights(network, student.call("build_network", 14), "The network")
    diagnose.random_predictions(network, SOME_INPUTS, what="The network")


@pytest.mark.question("network", points=1, requires="test_network_shape")
def test_network_is_not_linear(student):
    """The network has a hidden layer with an activation."""
    network = student.call("build_network", 14)
    widths = diagnose.describe(network, SOME_INPUTS).widths
    expect.that(len(widths) > 1, "The network has no hidden layer.")
    diagnose.missing_activation(network, SOME_INPUTS, "The network")


@pytest.mark.question("network", points=2, requires="test_network_is_not_linear")
def test_network_gives_logits(student):
    """The network's outputs are logits."""
    diagnose.activation_on_logits(student.call("build_network", 14), SOME_INPUTS, "The network")


def practice_run(student, guesses=(0, 1) * 100, labels=(0, 0, 1, 1) * 50):
    """A throwaway network that makes these guesses, with a loader, a loss and an optimizer."""

    def make(guesses, labels):
        import torch
        from torch.utils.data import DataLoader, TensorDataset

        network = torch.nn.Linear(2, 2, bias=False)
        torch.nn.init.eye_(network.weight)
        scores = torch.eye(2)[list(guesses)] + torch.linspace(-3, 3, len(guesses))[:, None]
        loader = DataLoader(TensorDataset(scores, torch.tensor(labels)), batch_size=64)
        optimizer = torch.optim.SGD(network.parameters(), lr=0.1)
        return network, loader, torch.nn.CrossEntropyLoss(label_smoothing=0.2), optimizer

    return student.apply(make, guesses, labels)


@pytest.mark.question("loss", points=2)
def test_loss(student):
    """The loss suits the task and the network."""
    loss = diagnose.get_loss(student, "loss_function")
    diagnose.unfit_loss(loss, "multiclass", "loss_function")
    rows, device = practice_run(student)[1].dataset, student["device"]
    value = student.apply(lambda f, rows, on: f(*(t.to(on) for t in rows[:4])), loss, rows, device)
    expect.that(np.size(value) == 1, "loss_function gives a value for each row, not their mean.")
    if diagnose.loss_input(loss) != "logits":
        network = student.call("build_network", 14)
        diagnose.activation_on_logits(network, SOME_INPUTS, "The network", loss=loss)


@pytest.mark.question("train_epoch", points=2)
def test_weights_move(student):
    """An epoch changes the network that it is given."""
    diagnose.missing_step(student.handle("train_epoch"), *practice_run(student), what="train_epoch")


@pytest.mark.question("train_epoch", points=2, requires="test_weights_move")
def test_training_steps(student):
    """Each batch makes one step, with the criterion that is given and fresh gradients."""
    epoch, loss = student.handle("train_epoch"), practice_run(student)[2]
    asked = {"loss": loss, "sets_mode": True, "returns_loss": True}
    diagnose.wrong_update(epoch, "model, loader, loss, optimizer", "train_epoch", **asked)


@pytest.mark.question("accuracy", points=2)
def test_accuracy_of(student):
    """The accuracy of a known network is measured correctly."""
    draw, accuracy_of = np.random.default_rng(), student.handle("accuracy_of")
    for right in (draw.integers(20, 100), draw.integers(110, 200)):  # new each time: none to copy
        guesses = draw.integers(2, size=211)
        labels = np.where(draw.permutation(211) < right, guesses, 1 - guesses)
        network, loader, *_ = practice_run(student, guesses.tolist(), labels.tolist())
        diagnose.broadcasting(accuracy_of, network, loader, what="accuracy_of")
        hint = "The check's loader has 211 rows, in batches of 64."
        expect.close(accuracy_of(network, loader), right / 211, "The accuracy", hint=hint)


def measured_accuracy(student):
    model = student.handle("model")
    diagnose.diverged_weights(model, "model")
    diagnose.untrained_weights(model, "model")
    logits, labels = model(student.array("X_test")), student.array("y_test")
    expect.shape(logits, [labels.size, 2], "The output of model")
    return metrics.accuracy(labels, np.argmax(logits, axis=1))


@pytest.mark.question("train", points=1)
def test_budget(student):
    """Training is within the budget."""
    expect.training_budget(student, epochs=30, steps=12_000, rows=student.array("y_train").size)


@pytest.mark.question("train", points=3, requires="test_budget")
def test_model_has_learnt(student):
    """The model clearly beats the baseline."""
    hint = "Look at the plot of the loss: is it still falling, flat, or jumping about?"
    expect.metric(measured_accuracy(student), full=0.80, zero=0.775, hint=hint)


@pytest.mark.question("train", points=1, requires="test_model_has_learnt")
def test_reported_accuracy(student):
    """test_accuracy is what the model scores on the test rows."""
    reported = student["test_accuracy"]
    diagnose.unreached_metric(reported, measured_accuracy(student), "test_accuracy", tolerance=6e-4)


@pytest.mark.question("reload", points=2)
def test_reloaded(student):
    """The file holds the trained weights, and a new network has them too."""

    def holds_weights(model, path):
        import torch

        try:
            saved = torch.load(path, map_location="cpu", weights_only=True)
            saved = next((part for part in saved.values() if isinstance(part, dict)), saved)
            return all(saved[key].equal(value.cpu()) for key, value in model.state_dict().items())
        except Exception:
            return False

    model, reloaded = student.handle("model"), student.handle("reloaded")
    diagnose.shared_weights(model, reloaded, "reloaded")
    is_keras = hasattr(model, "get_weights")  # it has a file format of its own
    is_saved = is_keras or student.apply(holds_weights, model, student["model_path"])
    expect.that(is_saved, "There is no file at model_path that holds the state_dict of model.")
    are_same = np.allclose(reloaded(SOME_INPUTS), model(SOME_INPUTS), atol=1e-4, equal_nan=True)
    expect.that(are_same, "reloaded does not have the trained weights.")


def class_predictions(student, name, people):
    rows = people.drop(columns=LABEL)
    predicted = student.predict(name, rows, numeric=False)
    summary = f'{name} should give "<=50K" or ">50K" for each row.'
    expect.that(set(map(str, predicted)) <= set(CODES), summary, actual=str(predicted[:3].tolist()))
    diagnose.constant_prediction(predicted, name)
    diagnose.reversed_labels(people[LABEL], predicted, name)
    expect.row_by_row(student, name, rows, numeric=False)
    return predicted


@pytest.mark.question("predict", points=2)
def test_predict_income(student, people):
    """Each row gets the name of the class that your network chooses for it."""
    expect.shape(student["class_names"], [2], "class_names")
    predicted = class_predictions(student, "predict_income", people)
    logits = student.call("model", student.call("prepare", people.drop(columns=LABEL)))
    expect.shape(logits, [len(people), 2], "The output of model")
    chosen = np.asarray(student["class_names"])[np.argmax(logits, axis=1)]
    summary = "predict_income does not give the entry of class_names that model scores highest."
    expect.that((predicted == chosen).mean() > 0.97, summary)


def runs(student, name, rows, pattern):
    """Whether the student's function calls one whose full name matches the pattern."""

    def calls_of(function, rows):
        import sys

        calls, before = set(), sys.getprofile()
        sys.setprofile(lambda at, *_: calls.add(f"{at.f_code.co_filename}:{at.f_code.co_name}"))
        try:
            function(rows)
        finally:
            sys.setprofile(before)
        return "\n".join(calls)

    return re.search(pattern, student.apply(calls_of, student.handle(name), rows[:3]))


@pytest.mark.question("classical", points=0)
def test_predict_income_classical(student, people):
    """A scikit-learn classifier gives each row a class name."""
    name, rows = "predict_income_classical", people.drop(columns=LABEL)
    class_predictions(student, name, people)
    uses_one = runs(student, name, rows, "sklearn.*:(predict|decision_function)")
    expect.that(uses_one, f"{name} does not use a scikit-learn classifier.")


@pytest.mark.question("regression", points=0)
def test_predict_hours(student, people):
    """The loss suits a quantity, and a network gives each row a number of hours."""
    diagnose.unfit_loss(diagnose.get_loss(student, "hours_loss"), "regression", "hours_loss")
    name, rows = "predict_hours", people.drop(columns=[LABEL, HOURS])
    typical = np.median(student.predict(name, rows))
    expect.between(typical, 10, 100, f"The median of {name}", hint="The result is in hours.")
    expect.row_by_row(student, name, rows)
    expect.that(runs(student, name, rows, "torch.nn|keras"), f"{name} does not use a network.")

"""The checks that `check("question")` runs. They describe a right answer without giving it."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest

from autograder import diagnose, expect, metrics

LABEL, HOURS = "income", "hours.per.week"
CODES = {"<=50K": 0, ">50K": 1}
MOST_PARAMETERS, MOST_EPOCHS, MOST_STEPS = 100_000, 30, 12_000
SOME_INPUTS = np.random.default_rng(0).normal(size=(16, 14)).astype("float32")


@pytest.fixture
def census(data):
    return data("adult.csv")


@pytest.fixture
def numeric(census):
    return list(census.select_dtypes("number"))


@pytest.fixture
def people(census):
    """Raw rows without an unknown answer, with as many high earners as low ones."""
    some = census[:3000]
    return some[some.ne("?").all(axis=1)].groupby(LABEL).head(100)


@pytest.mark.question("inspect", points=1)
def test_duplicate_count(student, expected):
    """The duplicates are counted."""
    count = student.number("duplicate_count")
    hint = "Compare whole rows, and do not count the first copy of each."
    expect.equal(count, expected("duplicate_count", count), "duplicate_count", hint=hint)


@pytest.mark.question("inspect", points=1)
def test_unknown_counts(student, expected):
    """The unknown answers are counted in each column."""
    counts = student["unknown_counts"]
    expect.that(isinstance(counts, pd.Series), "unknown_counts should be a Series.")
    values = student.array("unknown_counts")
    hint = 'To pandas, "?" is ordinary text and not a missing value.'
    expect.that(values.any(), "unknown_counts finds no unknown answer.", hint=hint)
    found = {str(name): int(n) for name, n in zip(counts.index, values, strict=True) if n}
    hint = "Count in census as it was read, column by column."
    expect.equal(found, expected("unknown_counts", found), "unknown_counts", hint=hint)


@pytest.mark.question("clean", points=3)
def test_clean(student, census, expected):
    """No duplicate or unknown answer is left, and no other row is lost."""
    clean = student.frame("clean")
    expect.columns(clean, census.columns, "clean", only=True)
    hint = 'dropna() sees only NaN, and these unknown answers are the text "?".'
    expect.no_missing(clean, "clean", markers=["?"], hint=hint)
    hint = "Most pandas methods return a new table. Did you keep it?"
    expect.that(not clean.duplicated().any(), "clean still has duplicate rows.", hint=hint)
    hint = "Keep one copy of each repeated row, and drop rows with an unknown answer."
    expect.rows(clean, expected("clean_rows", len(clean)), "clean", hint=hint)


@pytest.mark.question("labels", points=1)
def test_labels(student, expected):
    """Each label has the code that was asked for."""
    clean, labels = student.frame("clean"), student.array("labels")
    expect.shape(labels, [len(clean)], "labels")
    if LABEL in clean and clean[LABEL].isin(CODES).all():  # unless it was recoded in place
        diagnose.reversed_labels(clean[LABEL].map(CODES), labels, "labels")
        expect.label_encoded(labels, clean[LABEL], "labels", codes=CODES)
    share, hint = labels.mean(), "High earners are class 1."
    expect.close(share, expected("high_share", share), "The share of 1s", atol=0.02, hint=hint)


@pytest.mark.question("labels", points=2)
def test_features(student, census):
    """The features are the 14 other columns."""
    features = student.frame("features")
    diagnose.label_among_features(features, student.array("labels"), "features")
    expect.columns(features, census.columns.drop(LABEL), "features", only=True)
    expect.rows(features, len(student.frame("clean")), "features")


@pytest.mark.question("split", points=2)
def test_split(student):
    """A fifth of the rows is set aside, and no row is on both sides."""
    features = student.frame("features")
    train, test = student.frame("train_rows"), student.frame("test_rows")
    diagnose.split_overlap(train, test, source=features)
    fifth = len(features) / 5
    hint = "20% are for testing. Check the order in which the four parts are returned."
    expect.between(len(test), int(fifth) - 2, int(fifth) + 3, "The size of test_rows", hint=hint)
    expect.rows(train, len(features) - len(test), "train_rows")


@pytest.mark.question("split", points=1, requires="test_split")
def test_labels_follow_rows(student):
    """Each row keeps its own label."""
    columns = student.frame("features").columns

    def pairs(rows_name, labels_name):
        rows, labels = student.frame(rows_name), student.array(labels_name)
        expect.columns(rows, columns, rows_name)
        expect.shape(labels, [len(rows)], labels_name)
        hashes = pd.util.hash_pandas_object(rows[columns], index=False)
        return Counter(zip(hashes.tolist(), labels.tolist(), strict=True))

    parts = pairs("train_rows", "train_labels") + pairs("test_rows", "test_labels")
    expect.that(
        parts == pairs("features", "labels"),
        "The labels no longer belong to their rows.",
        hint="Split the rows and the labels together, with one shuffle for both.",
    )


@pytest.mark.question("encode", points=2)
def test_codes(student, numeric):
    """Each category has one code, and the numbers are unchanged."""
    rows = student.frame("train_rows")[:300]
    encoded = student.call("encode", rows)
    hint = "Keep one column for each feature. One-hot encoding would add more."
    expect.columns(encoded, rows.columns, "The result of encode", only=True, hint=hint)
    expect.close(encoded[numeric], rows[numeric], "The numeric part of encode's result")
    for column in rows.select_dtypes(exclude="number"):
        expect.label_encoded(encoded[column], rows[column], f"The encoded {column}")

    def changes_its_argument(function, rows):
        before = rows.copy()
        function(rows)
        return not rows.equals(before)

    expect.that(
        not student.apply(changes_its_argument, student.handle("encode"), rows),
        "encode changes the table that it is given.",
        hint="Work on a copy, or the same rows cannot be encoded twice.",
    )


@pytest.mark.question("encode", points=1, requires="test_codes")
def test_codes_are_kept(student):
    """A category has the same code in every table."""
    rows = student.frame("train_rows")[:300]
    expect.that(
        np.array_equal(student.call("encode", rows)[:3], student.call("encode", rows[:3])),
        "The codes shift from one table to the next.",
        hint="They are being fitted again in each call. Learn them once, outside the function.",
    )


@pytest.mark.question("encode", points=1, requires="test_codes")
def test_new_category(student):
    """A category that no training row has gets a code too."""

    def copes(function, rows):
        try:
            return bool(function(rows).astype(float).notna().all(axis=None))
        except Exception:
            return False

    rows = student.frame("train_rows")[:3].assign(**{"native.country": "Atlantis"})
    expect.that(
        student.apply(copes, student.handle("encode"), rows),
        "encode cannot handle a new category.",
        hint="It raised an error or gave NaN for a country that it has not seen. Use a spare code.",
    )


def prepared(student, rows):
    values = student.call("prepare", rows)
    expect.shape(values, rows.shape, "The result of prepare")
    hint = "Encode the rows first."
    expect.dtype(values, "number", "The result of prepare", hint=hint)
    return np.asarray(values, dtype=float)


@pytest.mark.question("scale", points=4)
def test_scaling(student, numeric):
    """The numbers are standardized with the training rows' means and deviations."""
    rows = student.frame("train_rows")
    train = prepared(student, rows)
    diagnose.scaler_fitted_on_test(train, prepared(student, student.frame("test_rows")))
    for column in numeric:
        raw = rows[column].to_numpy(float)
        gaps = np.abs(train * raw.std() + raw.mean() - raw[:, None]).max(axis=0)
        expect.that(
            (gaps < 0.01 * raw.std()).any(),
            f"{column} is not standardized.",
            hint="Over the training rows it should have mean 0 and standard deviation 1.",
        )


@pytest.mark.question("tensors", points=1)
@pytest.mark.parametrize("part", ["train", "test"])
def test_inputs(student, part):
    """The prepared rows are a float32 tensor."""
    rows, name = student.frame(f"{part}_rows"), f"X_{part}"
    inputs = tensor(student, name)
    expect.shape(inputs, rows.shape, name)
    expect.dtype(inputs, "float32", name, hint="NumPy's default is float64, which layers refuse.")
    hint = f"Make it from {part}_rows with your prepare function."
    expect.close(inputs, prepared(student, rows), name, atol=1e-4, hint=hint)


@pytest.mark.question("tensors", points=1)
@pytest.mark.parametrize("part", ["train", "test"])
def test_targets(student, part):
    """The labels are a flat tensor of whole numbers."""
    name = f"y_{part}"
    targets = tensor(student, name)
    expect.dtype(targets, "int64", name, hint="A class label is an index: use torch.long.")
    expect.close(targets, student.array(f"{part}_labels"), name)


def tensor(student, name):
    values = student.array(name)

    def is_tensor(name):
        import torch

        return torch.is_tensor(notebook[name])  # noqa: F821

    expect.that(student.apply(is_tensor, name), f"{name} should be a torch tensor.")
    return values


def dealt(student, name, batches=None):
    """The rows and the labels that a loader gives in one pass, batch by batch."""

    def deal(loader, batches):
        import itertools

        return list(itertools.islice(loader, batches))

    found = student.apply(deal, student.handle(name), batches)
    is_pair = [isinstance(batch, list | tuple) and len(batch) == 2 for batch in found]
    hint = "Give the loader a dataset that holds both tensors."
    expect.that(found and all(is_pair), f"{name} should give rows with their labels.", hint=hint)
    for inputs, targets in found[:1]:
        expect.shape(inputs, [None, None], f"A batch of {name}")
        expect.shape(targets, [len(inputs)], f"The labels of a batch of {name}")
    return found


@pytest.mark.question("loaders", points=1)
def test_train_loader(student):
    """The training loader deals shuffled batches of training rows."""
    size, source = student["batch_size"], student.array("X_train")
    expect.between(size, 32, 1024, "batch_size", whole=True)
    (first, _), (again, _) = (dealt(student, "train_loader", 1)[0] for _ in range(2))
    expect.shape(first, [size, source.shape[1]], "A batch of train_loader", hint="Use batch_size.")
    known = {row.tobytes() for row in source}
    expect.that(all(row.tobytes() in known for row in first), "train_loader is not on X_train.")
    expect.that(
        not np.array_equal(first, again),
        "train_loader is not shuffled.",
        hint="It gives the same batches in every epoch. Look at DataLoader's arguments.",
    )


@pytest.mark.question("loaders", points=1)
def test_test_loader(student):
    """The test loader deals every test row."""
    source = student.array("X_test")
    rows = np.concatenate([inputs for inputs, _ in dealt(student, "test_loader")])
    expect.rows(rows, len(source), "test_loader", hint="Use the test tensors, and drop no batch.")
    expect.close(np.sort(rows, axis=0), np.sort(source, axis=0), "test_loader")


@pytest.mark.question("network", points=1)
def test_network_shape(student):
    """The network gives two scores for each row, and is within the budget."""
    for width in (5, 14):
        network = student.call("build_network", width)
        size = diagnose.describe(network, "The result of build_network").parameters
        hint = "The last layer has one output for each class."
        expect.shape(network(SOME_INPUTS[:, :width]), (16, 2), "The network's output", hint=hint)
    expect.between(size, 1, MOST_PARAMETERS, "The number of parameters")


@pytest.mark.question("network", points=1, requires="test_network_shape")
def test_network_is_not_linear(student):
    """The network has a hidden layer with an activation."""
    diagnose.missing_activation(student.call("build_network", 14), SOME_INPUTS, "The network")


@pytest.mark.question("network", points=2, requires="test_network_shape")
def test_network_gives_logits(student):
    """The network's outputs are logits."""
    diagnose.activation_on_logits(student.call("build_network", 14), SOME_INPUTS, "The network")


@pytest.mark.question("loss", points=2)
def test_loss(student):
    """The loss suits the task and the network."""
    loss = student.handle("loss_function")
    diagnose.unfit_loss(loss, "multiclass", "loss_function")
    if diagnose.loss_input(loss) != "logits":
        network = student.call("build_network", 14)
        diagnose.activation_on_logits(network, SOME_INPUTS, "The network", loss=loss)


def practice_run(student):
    """A throwaway network, loader, loss and optimizer. The last batch is a small one."""

    def make():
        import torch

        network = torch.nn.Linear(3, 2)
        with torch.no_grad():
            network.weight.copy_(torch.tensor([[0.0, 1, 0], [1, 0, 0]]))
            network.bias.zero_()
        inputs = torch.linspace(0, 60, 150).sin().reshape(50, 3)
        targets = (torch.arange(50) % 3 == 0).long()
        rows = torch.utils.data.TensorDataset(inputs, targets)
        loader = torch.utils.data.DataLoader(rows, batch_size=16)
        optimizer = torch.optim.SGD(network.parameters(), lr=0.1)
        return network, loader, torch.nn.CrossEntropyLoss(), optimizer

    return student.apply(make)


@pytest.mark.question("train_epoch", points=2)
def test_training_steps(student):
    """An epoch lowers the loss of the network that it is given."""
    train_epoch = student.handle("train_epoch")
    diagnose.missing_step(train_epoch, *practice_run(student), what="train_epoch")
    run = practice_run(student)
    losses = [train_epoch(*run) for _ in range(2)]
    expect.between(losses[0], 0.4, 1.5, "The mean loss that train_epoch returns")
    hint = "Is the loss computed from the network's outputs and the targets, in that order?"
    expect.that(losses[1] < losses[0], "The loss does not fall.", hint=hint)


@pytest.mark.question("train_epoch", points=2, requires="test_training_steps")
def test_gradients_are_cleared(student):
    """Each step starts from fresh gradients."""
    train_epoch = student.handle("train_epoch")
    diagnose.missing_zero_grad(train_epoch, *practice_run(student), what="train_epoch")


@pytest.mark.question("accuracy", points=2)
def test_accuracy_of(student, expected):
    """The accuracy of a known network is measured correctly."""
    network, loader, *_ = practice_run(student)
    diagnose.broadcasting(student.handle("accuracy_of"), network, loader, what="accuracy_of")
    share = student.call("accuracy_of", network, loader)
    hint = "Return a share from 0 to 1, and count rows, not batches."
    expect.close(share, expected("accuracy", share), "The result of accuracy_of", hint=hint)


def measured_accuracy(student):
    model = student.handle("model")
    diagnose.diverged_weights(model, "model")
    diagnose.untrained_weights(model, "model")
    logits = model(student.array("X_test"))
    expect.shape(logits, [None, 2], "The output of model")
    diagnose.constant_prediction(logits.argmax(axis=1), "model")
    return metrics.accuracy(student.array("y_test"), logits.argmax(axis=1))


@pytest.mark.question("train", points=1)
def test_budget(student):
    """Training is within the budget."""
    expect.between(student["learning_rate"], 1e-7, 100, "learning_rate")
    expect.between(student["epochs"], 1, MOST_EPOCHS, "epochs", whole=True)
    steps = student.number("epochs") * len(student.handle("train_loader"))
    hint = "Use larger batches or fewer epochs."
    expect.between(steps, 1, MOST_STEPS, "The number of training steps", hint=hint)


@pytest.mark.question("train", points=3, requires="test_budget")
def test_model_has_learnt(student):
    """The model clearly beats the baseline."""
    expect.metric(
        measured_accuracy(student),
        full=0.80,
        zero=0.775,
        hint="The model is undertrained or unstable. If the loss is still falling, raise the "
        "learning rate or the epochs. If it jumps about, lower the learning rate.",
    )


@pytest.mark.question("train", points=1, requires="test_model_has_learnt")
def test_reported_accuracy(student):
    """test_accuracy is what the model scores on the test rows."""
    reported = student["test_accuracy"]
    diagnose.unreached_metric(reported, measured_accuracy(student), "test_accuracy", tolerance=1e-3)


@pytest.mark.question("reload", points=2)
def test_reloaded(student):
    """A new network, filled from the file, gives the same outputs."""

    def compare(model, reloaded, path):
        import os

        return model is reloaded, os.path.exists(path)  # noqa: PTH110

    model, reloaded = student.handle("model"), student["reloaded"]
    hint = "load_state_dict changes a network in place, and returns only a report."
    expect.that(callable(reloaded), "reloaded is not a network.", hint=hint)
    same, saved = student.apply(compare, model, reloaded, student["model_path"])
    expect.that(saved, "There is no file at model_path.")
    expect.that(not same, "reloaded is model itself.", hint="Build a new network to load into.")
    expect.that(
        np.allclose(reloaded(SOME_INPUTS), model(SOME_INPUTS), atol=1e-4, equal_nan=True),
        "reloaded does not have the trained weights.",
        hint="Reading the file is not enough: load what it holds into the new network.",
    )


def sensible_classes(student, name, people):
    rows = people.drop(columns=LABEL)
    predicted = student.predict(name, rows, numeric=False)
    expect.that(
        set(predicted.tolist()) <= set(CODES),
        f'{name} should give "<=50K" or ">50K" for each row.',
        actual=repr(predicted[:3].tolist()),
    )
    hint = "Are the rows prepared just as in training? Did the model learn anything?"
    diagnose.constant_prediction(predicted, name, hint=hint)
    diagnose.reversed_labels(people[LABEL], predicted, name)
    expect.row_by_row(student, name, rows, numeric=False)


@pytest.mark.question("predict", points=2)
def test_predict_income(student, people):
    """Each row gets the right kind of answer, whatever rows come with it."""
    expect.shape(student["class_names"], [2], "class_names")
    sensible_classes(student, "predict_income", people)


@pytest.mark.question("classical", points=0)
def test_predict_income_classical(student, people):
    """Each row gets the right kind of answer, whatever rows come with it."""
    sensible_classes(student, "predict_income_classical", people)


@pytest.mark.question("regression", points=0)
def test_predict_hours(student, people):
    """The loss suits a quantity, and each row gets a number of hours."""
    diagnose.unfit_loss(student.handle("hours_loss"), "regression", "hours_loss")
    rows = people.drop(columns=[LABEL, HOURS])
    typical = np.median(student.predict("predict_hours", rows))
    hint = "Return hours. If you scaled the target for training, undo that."
    expect.between(typical, 10, 100, "The median result of predict_hours", hint=hint)
    expect.row_by_row(student, "predict_hours", rows)

"""The checks that `check("question")` runs. They describe a right answer without giving it."""

import math

import numpy as np
import pytest

from autograder import diagnose, expect, metrics

LABEL = "MPG"
FEATURES = 9
MOST_EPOCHS, MOST_STEPS = 300, 3_000


@pytest.fixture
def complete_cars(data):
    table = data("cars.csv")
    return table[table["Horsepower"] > 0]


def within_budget(student, model):
    rate, epochs, size = (f"{model}_{name}" for name in ("learning_rate", "epochs", "batch_size"))
    expect.between(student[rate], 1e-6, 100, rate)
    expect.between(student[epochs], 1, MOST_EPOCHS, epochs, whole=True)
    expect.between(student[size], 1, 100_000, size, whole=True)
    batches = math.ceil(int(0.8 * len(student.frame("train_cars"))) / student.number(size))
    steps, hint = student.number(epochs) * batches, "Use larger batches or fewer epochs."
    expect.between(steps, 1, MOST_STEPS, "The number of training steps", hint=hint)


def normalizes_first(student, builder):
    """Without normalization, a new model reacts mostly to the feature with the widest range."""
    features = student.array("train_features").astype("float32")
    spread = features.std(axis=0)
    rows = features.mean(axis=0) + np.vstack([0 * spread, np.diag(spread)])
    outputs = np.array([np.ravel(student.call(builder)(rows)) for _ in range(3)])
    reaction = np.abs(outputs[:, 1:] - outputs[:, :1]).sum(axis=0)
    expect.that(
        reaction[spread.argmax()] <= 40 * np.median(reaction),
        "The model does not normalize its input.",
        hint="Make your normalizer its first step.",
    )


def new_model(student, builder):
    model, rows = student.call(builder), student.array("train_features")[:10].astype("float32")
    hint = "Each car gets one number."
    expect.shape(model(rows), (10, 1), "The output for ten cars", hint=hint)
    return model, rows


def fits_training_cars(student, name, share_of_line, hint):
    """`share_of_line` is the error allowed, as a share of the least-squares line's."""
    cars = student.frame("train_cars")
    truth, rows = cars[LABEL], cars.drop(columns=LABEL)
    predicted = student.predict(name, rows)
    diagnose.diverged_predictions(truth, predicted)
    diagnose.constant_prediction(predicted, name)
    numbers = rows.select_dtypes("number").assign(bias=1).fillna(0).to_numpy(float)
    line = numbers @ np.linalg.lstsq(numbers, truth, rcond=None)[0]
    error, allowed = metrics.mae(truth, predicted), share_of_line * metrics.mae(truth, line)
    if error > allowed:
        expect.fail(
            f"{name} does not fit the training cars well enough.",
            expected=f"an MAE of {allowed:.2f} or less",
            actual=f"{error:.2f}",
            hint=hint,
        )


NOT_CONVERGED = (
    "Training has not converged. If the loss is still falling, raise the learning rate or the "
    "epochs. If it jumps about, lower the learning rate."
)


@pytest.mark.question("clean", points=2)
def test_clean(student, data, expected):
    """Exactly the cars with an unknown value are gone."""
    cars = student.frame("cars")
    hint = "Drop the rows that have an unknown value, not the column."
    expect.columns(cars, data("cars.csv").columns, "cars", hint=hint)
    expect.no_missing(cars, "cars")
    hint = "Drop the cars with an unknown value instead of filling it in, and keep all the others."
    expect.rows(cars, expected("clean_rows", len(cars)), "cars", hint=hint)


@pytest.mark.question("split", points=3)
def test_split(student):
    """Each car is on one side, and 80% are for training."""
    cars, train, test = map(student.frame, ["cars", "train_cars", "test_cars"])
    for name, part in [("train_cars", train), ("test_cars", test)]:
        expect.columns(part, cars.columns, name)
    diagnose.split_overlap(train, test, source=cars)
    expect.rows(train, round(0.8 * len(cars)), "train_cars", hint="It takes 80% of cars.")
    expect.rows(test, len(cars) - len(train), "test_cars", hint="It takes all the other cars.")
    drawn = np.random.RandomState(0).permutation(len(cars))[: len(train)]
    expect.that(
        sorted(train["Weight"]) == sorted(cars["Weight"].iloc[drawn]),
        "train_cars is not the sample that the question asks for.",
        hint="Draw it at random with random_state=0. The table is sorted by year, so its first "
        "rows are not typical.",
    )


@pytest.mark.question("encode", points=2)
def test_features(student, complete_cars):
    """There are six numeric features and a one-hot origin, but no label."""
    features = student.call("encode", complete_cars)
    numeric = complete_cars.columns.drop([LABEL, "Origin"])
    expect.columns(features, numeric, "The result of encode")
    diagnose.label_among_features(features, complete_cars[LABEL], "The result of encode")
    hint = "Leave them as they are: the model will normalize them."
    expect.close(features[numeric], complete_cars[numeric], "The numeric part", hint=hint)
    hint = "One-hot encoding gives each of the three origins a column, in place of Origin."
    origins = features.drop(columns=numeric)
    expect.one_hot(origins, complete_cars["Origin"], "The encoding of Origin", hint=hint)


@pytest.mark.question("encode", points=2, requires="test_features")
def test_single_car(student, complete_cars):
    """A single car without its MPG is encoded as it is among the others."""
    together = student.call("encode", complete_cars)
    hint = "Name the three origins yourself, instead of using those that happen to be in the rows."
    for position in np.unique(complete_cars["Origin"], return_index=True)[1]:
        alone = student.call("encode", complete_cars.drop(columns=LABEL).iloc[[position]])
        expect.shape(alone, (1, FEATURES), "The encoding of a single car", hint=hint)
        expect.close(alone, together.iloc[[position]], "The encoding of a single car", hint=hint)


@pytest.mark.question("normalize", points=3)
def test_normalizer(student):
    """Each feature of the training cars gets mean 0 and standard deviation 1."""
    raw = [student.array(name).astype("float32") for name in ("train_features", "test_features")]
    train, test = (student.call("normalizer", features) for features in raw)
    expect.shape(train, raw[0].shape, "The normalizer's output")
    diagnose.scaler_fitted_on_test(train, test)
    hint = "Each feature needs its own mean and standard deviation, taken over the training cars."
    zeros = np.zeros(train.shape[1])
    expect.close(train.mean(axis=0), zeros, "The list of means", atol=0.002, hint=hint)
    expect.close(train.std(axis=0), zeros + 1, "The list of spreads", atol=0.01, hint=hint)
    expect.close(
        student.call("normalizer", raw[0][:5]),
        train[:5],
        "The output for five cars on their own",
        atol=1e-4,
        hint="Use the stored statistics, not those of the batch.",
    )


@pytest.mark.question("linear_model", points=2)
def test_linear_model(student):
    """The model normalizes, then applies nine weights and a bias."""
    model, rows = new_model(student, "build_linear")
    hint = "One weight for each feature and one bias, with no hidden layer."
    count = diagnose.describe(model).parameters
    expect.equal(count, rows.shape[1] + 1, "The number of trainable parameters", hint=hint)
    low, middle, high = (np.ravel(model(rows * factor)) for factor in (-20, 0, 20))
    expect.that(
        np.allclose(low + high, 2 * middle, atol=1e-3 * np.abs(high - low).max() + 1e-3),
        "The model is not linear.",
        hint="Leave out activation functions.",
    )
    normalizes_first(student, "build_linear")


@pytest.mark.question("loss", points=2)
def test_loss(student):
    """The loss suits regression, and grows in step with a large miss."""

    def cost_of_missing_by(loss, miss):
        import torch

        return float(loss(torch.full((4, 1), 25.0 + miss), torch.full((4, 1), 25.0)).mean())

    loss = student.handle("loss_function")
    diagnose.unfit_loss(loss, "regression", "loss_function")
    near, far = (student.apply(cost_of_missing_by, loss, miss) for miss in (10, 20))
    expect.that(
        far < 2.7 * near,
        "This loss is not robust to outliers.",
        actual=f"a miss of 10 costs {near:g}, and a miss of 20 costs {far:g}",
        hint="Squaring lets a few large misses outweigh all the other cars.",
    )


@pytest.mark.question("train_linear", points=1)
def test_linear_budget(student):
    """Training is within the budget."""
    within_budget(student, "linear")


@pytest.mark.question("train_linear", points=1)
def test_predict_linear(student):
    """The line fits the training cars."""
    fits_training_cars(student, "predict_linear", 1.35, NOT_CONVERGED)


@pytest.mark.question("dnn_model", points=3)
def test_dnn_model(student):
    """The network normalizes, and has two hidden layers of 64 units with activations."""
    model, rows = new_model(student, "build_dnn")
    expect.equal(diagnose.describe(model).widths, [64, 64, 1], "The list of layer widths")
    diagnose.missing_activation(model, rows, "The network")
    normalizes_first(student, "build_dnn")
    try:
        diagnose.activation_on_logits(model, rows)
    except AssertionError:
        hint = "An MPG is a quantity, so the last layer is linear, with nothing after it."
        expect.fail("The network has an activation on its output.", hint=hint)


@pytest.mark.question("train_dnn", points=1)
def test_dnn_budget(student):
    """Training is within the budget."""
    within_budget(student, "dnn")


@pytest.mark.question("train_dnn", points=1)
def test_predict_mpg(student):
    """The network fits the training cars better than a line."""
    rows = student.array("train_features")[:10].astype("float32")
    diagnose.missing_activation(student.handle("dnn_model"), rows, "dnn_model")
    fits_training_cars(student, "predict_mpg", 0.95, NOT_CONVERGED)


def predicted_for_test_cars(student, model):
    return student.predict(model, student.array("test_features").astype("float32"))


@pytest.mark.question("evaluate", points=1)
def test_errors(student):
    """dnn_errors holds the network's error for each test car."""
    truth = student.array("test_labels")
    errors = student.array("dnn_errors")
    diagnose.broadcast_values(errors, len(truth), "dnn_errors")
    wanted = predicted_for_test_cars(student, "dnn_model") - truth
    hint = "An error is the prediction minus the true MPG, with its sign."
    expect.close(np.squeeze(errors), wanted, "dnn_errors", atol=0.01, hint=hint)


@pytest.mark.question("evaluate", points=2)
@pytest.mark.parametrize("model", ["linear", "dnn"])
def test_reported_error(student, model):
    """The reported MAE is the model's MAE on the test cars."""
    reported = student[f"{model}_test_mae"]
    predicted = predicted_for_test_cars(student, f"{model}_model")
    measured = metrics.mae(student.array("test_labels"), predicted)
    hint = "Average the absolute errors of this model, on the test cars and not the training cars."
    diagnose.unreached_metric(reported, measured, f"{model}_test_mae", tolerance=0.01, hint=hint)


@pytest.mark.question("save", points=2)
def test_reloaded_model(student):
    """The file holds the network, and the reloaded copy predicts the same."""

    def is_same(model, other):
        return model is other

    models = student.handle("reloaded_model"), student.handle("dnn_model")
    saved = student.file(student.text("model_file"))
    expect.that(len(saved) > 5_000, "The file is too small to hold the network's weights.")
    expect.that(
        not student.apply(is_same, *models),
        "reloaded_model is just another name for dnn_model.",
        hint="Make a separate model from the file.",
    )
    expect.close(
        predicted_for_test_cars(student, "reloaded_model"),
        predicted_for_test_cars(student, "dnn_model"),
        "The list of reloaded_model's predictions",
        hint="A new network has random weights until you load the saved ones into it.",
    )


@pytest.mark.question("activation", points=0)
def test_another_activation(student):
    """The network has an activation other than ReLU."""

    def uses_relu(model, rows):
        import torch

        called = set()

        class Watch(torch.overrides.TorchFunctionMode):
            def __torch_function__(self, function, types, arguments=(), named=None):
                called.add(getattr(function, "__name__", "").strip("_"))
                return function(*arguments, **(named or {}))

        with Watch(), torch.no_grad():
            model(torch.tensor(rows))
        return "relu" in called

    model = student.handle("variant_model")
    rows = student.array("train_features")[:10].astype("float32")
    diagnose.missing_activation(model, rows, "variant_model")
    expect.that(not student.apply(uses_relu, model, rows), "variant_model still uses ReLU.")


@pytest.mark.question("automl", points=1)
def test_predict_found(student):
    """The pipeline fits the training cars."""
    diagnose.untrained_weights(student.handle("found_pipeline"), "found_pipeline")
    hint = "Paste the whole pipeline, with its scaler. If you did, let the search run for longer."
    fits_training_cars(student, "predict_found", 1.1, hint)


# The mistakes that this finds have already cost points where they were made.
@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=pytest.mark.question(question, points=0, requires=f"test_{name}"))
        for question, name in [
            ("train_linear", "predict_linear"),
            ("train_dnn", "predict_mpg"),
            ("automl", "predict_found"),
        ]
    ],
)
def test_row_by_row(student, complete_cars, name):
    """A car gets the same prediction whatever other cars come with it."""
    expect.row_by_row(student, name, complete_cars.drop(columns=LABEL)[::10])

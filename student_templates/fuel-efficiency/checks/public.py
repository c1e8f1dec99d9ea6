"""The checks that `check("question")` runs. They describe a right answer without giving it."""

import numpy as np
import pytest

from autograder import diagnose, expect, metrics

LABEL = "MPG"


@pytest.fixture
def complete_cars(data):
    table = data("cars.csv")
    return table[table["Horsepower"] > 0]


def features_of(student, part):
    return student.array(f"{part}_features").astype("float32")


def are_rows_of(whole, *parts):
    """Runs in the notebook. Whether the parts hold only rows of the whole, each at most once."""
    from collections import Counter

    tables = [notebook[name] for name in (whole, *parts)]  # noqa: F821
    rows = [
        Counter(map(tuple, table[tables[0].columns].astype(object).fillna("").values))
        for table in tables
    ]
    return sum(rows[1:], Counter()) <= rows[0]


@pytest.mark.question("clean", points=2)
def test_clean(student, data, complete_cars):
    """Exactly the cars with an unknown value are gone."""
    cars = student.frame("cars")
    expect.columns(cars, complete_cars.columns, "cars")
    expect.no_missing(cars, "cars")
    hint = "Drop a car with an unknown value instead of filling it in."
    expect.that(len(cars) != len(data("cars.csv")), "No car was dropped.", hint=hint)
    expect.rows(cars, len(complete_cars), "cars")
    is_unchanged = student.apply(are_rows_of, "all_cars", "cars")
    expect.that(is_unchanged, "cars repeats a row, or has one that is not in all_cars.")


@pytest.mark.question("split", points=3)
def test_split(student):
    """Each car is on one side, and 80% are for training."""
    cars, train, test = map(student.frame, ["cars", "train_cars", "test_cars"])
    expect.columns(train, cars.columns, "train_cars")
    expect.columns(test, cars.columns, "test_cars")
    diagnose.split_overlap(train, test)
    expect.rows(train, round(0.8 * len(cars)), "train_cars", hint="It takes 80% of cars.")
    expect.rows(test, len(cars) - len(train), "test_cars", hint="It takes all the other cars.")
    is_unchanged = student.apply(are_rows_of, "cars", "train_cars", "test_cars")
    expect.that(is_unchanged, "The two parts repeat a row, or have one that is not in cars.")
    drawn = np.random.RandomState(0).permutation(len(cars))[: len(train)]
    is_drawn = sorted(train["Weight"]) == sorted(cars["Weight"].iloc[drawn])
    expect.that(is_drawn, "train_cars is not the sample that random_state=0 draws from cars.")


@pytest.mark.question("encode", points=2)
def test_features(student, complete_cars):
    """There are six numeric features and a one-hot origin, but no label."""
    features = student.call("encode", complete_cars)
    numeric = complete_cars.columns.drop([LABEL, "Origin"])
    expect.columns(features, numeric, "The result of encode")
    diagnose.label_among_features(features, complete_cars[LABEL], "The result of encode")
    expect.that("Origin" not in features, "The result of encode still has the Origin column.")
    expect.close(features[numeric], complete_cars[numeric], "The numeric part")
    origins = features.drop(columns=numeric)
    expect.one_hot(origins, complete_cars["Origin"], "The encoding of Origin")


@pytest.mark.question("encode", points=2, requires="test_features")
def test_single_car(student, complete_cars):
    """A single car without its MPG is encoded as it is among the others."""

    def one_at_a_time(encode, cars):
        return [encode(cars.iloc[[position]].copy()) for position in range(len(cars))]

    cars, what = complete_cars.groupby("Origin").tail(3), "The encoding of a single car"
    together = student.call("encode", cars)
    each = student.apply(one_at_a_time, student.handle("encode"), cars.drop(columns=LABEL))
    hint = "Name the three origins yourself, instead of using those that happen to be in the rows."
    for position, alone in enumerate(each):
        expect.shape(alone, (1, 9), what, hint=hint if np.size(alone) == 7 else "")
        expect.close(alone, together.iloc[[position]], what)


@pytest.mark.question("normalize", points=3)
def test_normalizer(student):
    """Each feature of the training cars gets mean 0 and standard deviation 1."""
    normalizer, raw = student.handle("normalizer"), features_of(student, "train")
    train = normalizer(raw)
    expect.shape(train, raw.shape, "The normalizer's output")
    diagnose.scaler_fitted_on_test(train, normalizer(features_of(student, "test")))
    is_shared = np.size(getattr(normalizer, "mean", [])) == 1
    hint = "It keeps one mean for the whole table. Each feature needs its own." if is_shared else ""
    train, zeros = np.asarray(train), np.zeros(raw.shape[1])
    expect.close(train.mean(axis=0), zeros, "The list of output means", atol=0.002, hint=hint)
    expect.close(train.std(axis=0), zeros + 1, "The list of output spreads", atol=0.01)
    hint = "A car's output must not depend on the other cars of its batch."
    expect.close(normalizer(raw[:5]), train[:5], "The output for five cars", atol=1e-4, hint=hint)


def new_model(student, builder, widths):
    """The builder gives a new model each time, with a normalizer and then these layers."""
    features, models = features_of(student, "train"), [student.call(builder) for _ in range(3)]
    what = f"The result of {builder}"
    diagnose.wrong_architecture(models[0], features[:10], what, widths=widths, activation="ReLU")
    expect.shape(models[0](features[:10]), (10, 1), "The output for ten cars")
    diagnose.shared_weights(models[0], models[1], what)
    spread = features.std(axis=0)
    rows = features.mean(axis=0) + np.vstack([0 * spread, np.diag(spread)])
    outputs = np.array([np.ravel(model(rows)) for model in models])
    reaction = np.abs(outputs[:, 1:] - outputs[:, :1]).sum(axis=0)
    expect.that(
        reaction[spread.argmax()] <= 40 * np.median(reaction),
        "The model does not normalize its input.",
        hint="It reacts mostly to the feature with the widest range.",
    )


@pytest.mark.question("linear_model", points=2)
def test_linear_model(student):
    """The model normalizes, then applies nine weights and a bias."""
    new_model(student, "build_linear", [1])
    model, rows = student.call("build_linear"), features_of(student, "train")[:10]
    diagnose.nonlinear_model(model, rows)
    count = diagnose.describe(model, rows).parameters
    expect.equal(count, rows.shape[1] + 1, "The number of trainable parameters")


@pytest.mark.question("dnn_model", points=3)
def test_dnn_model(student):
    """The network normalizes, and has two hidden layers of 64 units with ReLU."""
    new_model(student, "build_dnn", [64, 64, 1])


@pytest.mark.question("loss", points=2)
def test_loss(student):
    """The loss suits regression, and grows in step with a large miss."""
    loss = diagnose.get_loss(student, "loss_function")
    diagnose.unfit_loss(loss, "regression", "loss_function")
    near, far = (diagnose.loss_value(loss, [[25.0 + miss]], [[25.0]]) for miss in (10, 20))
    if diagnose.loss_value(loss, [[35.0]] * 2, [[25.0]] * 2) < 1.5 * near:  # a sum trains as well
        diagnose.unaveraged_loss(loss, "loss_function")
    costs = f"a miss of 10 costs {near:g}, and a miss of 20 costs {far:g}"
    expect.that(far < 2.7 * near, "This loss is not robust to outliers.", actual=costs)


def for_each(*cases, **mark):
    """Makes a check of each `(question, value)`, where the value is the argument `name`."""
    marked = [pytest.param(value, marks=pytest.mark.question(q, **mark)) for q, value in cases]
    return pytest.mark.parametrize("name", marked)


@for_each(("train_linear", "linear_"), ("train_dnn", "dnn_"), points=2)  # one each
def test_budget(student, name):
    """Training is within the budget."""
    rows = int(0.8 * len(student.frame("train_cars")))
    expect.training_budget(student, name, epochs=300, steps=3_000, rows=rows)


def uses(function, model, rows):
    """Runs in the notebook. Whether the function calls any method of the model."""
    import sys

    seen = set()
    sys.setprofile(lambda frame, *_: seen.add(frame.f_locals.get("self") is model))
    try:
        function(rows)
    finally:
        sys.setprofile(None)
    return True in seen


def fits_training_cars(student, name, model, share_of_line):
    """`share_of_line` is the error allowed, as a share of the least-squares line's."""
    cars = student.frame("train_cars")
    truth, rows = cars[LABEL], cars.drop(columns=LABEL)
    predicted = student.predict(name, rows)
    is_used = student.apply(uses, student.handle(name), student.handle(model), rows)
    expect.that(is_used, f"{name} does not use {model}.")
    diagnose.diverged_predictions(truth, predicted)
    diagnose.constant_prediction(predicted, name)
    numbers = rows.select_dtypes("number").assign(bias=1).fillna(0).to_numpy(float)
    line = numbers @ np.linalg.lstsq(numbers, truth, rcond=None)[0]
    error, allowed = metrics.mae(truth, predicted), share_of_line * metrics.mae(truth, line)
    hint = "Nearly every prediction is too low." if np.mean(predicted < truth) > 0.9 else ""
    summary = f"{name} does not fit the training cars well enough."
    actual = f"an MAE of {error:.2f}, where {allowed:.2f} is allowed"
    expect.that(error <= allowed, summary, actual=actual, hint=hint)


@pytest.mark.question("train_linear", points=1)
def test_predict_linear(student):
    """The line fits the training cars."""
    fits_training_cars(student, "predict_linear", "linear_model", 1.35)


@pytest.mark.question("train_dnn", points=1)
def test_predict_mpg(student):
    """The network fits the training cars better than a line."""
    rows = features_of(student, "train")[:10]
    diagnose.missing_activation(student.handle("dnn_model"), rows, "dnn_model")
    fits_training_cars(student, "predict_mpg", "dnn_model", 0.95)


@pytest.mark.question("automl", points=1)
def test_predict_found(student):
    """The pipeline has learnt from the training cars alone, and fits them."""
    pipeline = student.handle("found_pipeline")
    diagnose.untrained_weights(pipeline, "found_pipeline")
    parts = [(student[f"{p}_features"], student[f"{p}_labels"]) for p in ("train", "test")]
    diagnose.fitted_on_test(pipeline, *parts, "found_pipeline")
    fits_training_cars(student, "predict_found", "found_pipeline", 1.1)


def errors_on(student, model, part="test"):
    diagnose.diverged_weights(student.handle(model), model)
    predicted = student.predict(model, features_of(student, part))
    diagnose.constant_prediction(predicted, model)
    return predicted - student.array(f"{part}_labels").ravel()


@pytest.mark.question("evaluate", points=1)
def test_errors(student):
    """dnn_errors holds the network's error for each test car."""
    errors, real = student.array("dnn_errors"), errors_on(student, "dnn_model")
    diagnose.broadcast_values(errors, len(real), "dnn_errors")
    errors = np.squeeze(errors)
    expect.shape(errors, real.shape, "dnn_errors")
    if not np.allclose(errors, real, atol=0.01):
        expect.that(not np.allclose(errors, -real, atol=0.01), "dnn_errors has the opposite sign.")
        expect.that(errors.min() < 0 or real.min() > 0, "dnn_errors has no negative error.")
        expect.fail("dnn_errors does not hold the errors of dnn_model on the test cars.")


@pytest.mark.question("evaluate", points=2)
@pytest.mark.parametrize("model", ["linear", "dnn"])
def test_reported_error(student, model):
    """The reported MAE is the model's MAE on the test cars."""
    name = f"{model}_test_mae"
    test, train = (errors_on(student, f"{model}_model", part) for part in ("test", "train"))
    if student.number(name) != pytest.approx(np.abs(test).mean(), abs=0.01):
        for value, what in [
            (np.abs(train).mean(), "the MAE on the training cars"),
            (np.mean(test**2), "the mean squared error"),
            (test.mean(), "the mean of the errors with their signs"),
            (-test.mean(), "the mean of the errors with their signs"),
        ]:
            expect.that(student.number(name) != pytest.approx(value, 1e-4), f"{name} is {what}.")
        expect.fail(f"{name} is not the MAE of {model}_model on the test cars.")


@pytest.mark.question("save", points=2)
def test_reloaded_model(student):
    """The file holds the network, and the reloaded copy predicts the same."""

    def holds_weights(model, content):
        import io
        import zipfile

        import torch

        if zipfile.is_zipfile(io.BytesIO(content)):
            archive = zipfile.ZipFile(io.BytesIO(content))
            content = b"".join(map(archive.read, archive.namelist()))
        layers = torch.nn.Module.parameters(model) if isinstance(model, torch.nn.Module) else []
        some = [layer.detach().cpu().numpy().flat[0] for layer in layers if layer.requires_grad]
        return some and all(
            w.tobytes() in content or f"{w.item()}".encode() in content for w in some
        )

    reloaded, trained = student.handle("reloaded_model"), student.handle("dnn_model")
    is_saved = student.apply(holds_weights, trained, student.file(student.text("model_file")))
    expect.that(is_saved, "The file does not hold the weights that dnn_model has.")
    hint = "Make a separate model from the file."
    diagnose.shared_weights(reloaded, trained, "reloaded_model", hint=hint)
    rows = features_of(student, "test")
    expect.that(
        np.allclose(
            student.predict("reloaded_model", rows), student.predict("dnn_model", rows), 1e-4
        ),
        "reloaded_model does not predict what dnn_model does.",
        hint="The trained weights are in the file, so look at how you make a model from it.",
    )


@pytest.mark.question("activation", points=0)
def test_another_activation(student):
    """The network has an activation other than ReLU."""
    model, rows = student.handle("variant_model"), features_of(student, "train")[:10]
    diagnose.missing_activation(model, rows, "variant_model")
    kinds = diagnose.describe(model, rows, "variant_model").kinds
    expect.that("ReLU" not in kinds, "variant_model still uses ReLU.")


# The mistakes that this finds have already cost points where they were made.
@for_each(
    ("train_linear", "predict_linear"),
    ("train_dnn", "predict_mpg"),
    ("automl", "predict_found"),
    points=0,
)
def test_row_by_row(student, complete_cars, name):
    """A car gets the same prediction whatever other cars come with it."""
    expect.row_by_row(student, name, complete_cars.drop(columns=LABEL)[::10])

"""The checks that `check("question")` runs. They describe a right answer without giving it."""

import numpy as np
import pytest

from autograder import diagnose, expect, metrics

LABEL = "median_house_value"
PRICES, GUESSES = np.array([80.0, 200, 350, 120]), np.array([95.0, 180, 300, 125])


@pytest.fixture
def blocks(data):
    return data("blocks.csv")


def one_per_block(student, name, blocks):
    values = student.array(name).astype(float)
    expect.shape(values, [len(blocks)], name, hint="Give one value for each block.")
    return values


def shows_training(model):
    weights = model.parameters() if hasattr(model, "parameters") else []
    return hasattr(model, "n_features_in_") or any(each.grad is not None for each in weights)


def centre_of(model):
    """The mean of the feature that `train` was given."""
    buffers = dict(model.named_buffers()) if hasattr(model, "named_buffers") else {}
    return buffers["0.mean"].mean().item() if "0.mean" in buffers else None


def trained(student, name, truth, predicted):
    """A weak feature's best line is nearly flat, so a small error alone shows no training."""
    diagnose.constant_prediction(predicted, name, hint="A trained line has a slope.")
    has_best_slope = abs(np.polyfit(predicted, truth, 1)[0] - 1) < 0.05
    is_trained = student.apply(shows_training, student[name]) or has_best_slope
    expect.that(is_trained, f"{name} has not been trained.", hint="Keep what train returns.")


def converged(student, name, feature, blocks):
    """Near the least-squares line by RMSE or by MAE, so that either kind of loss passes."""
    truth, column = one_per_block(student, "label", blocks), feature.reshape(-1, 1)
    diagnose.diverged_predictions(truth, student.call(name, column))
    predicted = student.predict(name, column).astype(float)
    centre = student.apply(centre_of, student[name]) or feature.mean()
    expect.that(np.isclose(centre, feature.mean(), 0.05), f"{name} was trained on another feature.")
    best = np.polyval(np.polyfit(feature, truth, 1), feature)
    errors = metrics.rmse, metrics.mae
    expect.that(
        any(error(truth, predicted) <= 1.03 * error(truth, best) for error in errors),
        f"{name} is not within 3% of the best line.",
        actual=f"an RMSE of {metrics.rmse(truth, predicted):.1f}",
        hint="Look at the curve. If it is still falling, raise the learning rate or the epochs. "
        "If it jumps about, lower the learning rate.",
    )
    trained(student, name, truth, predicted)


@pytest.mark.question("scale_label", points=0.5)
def test_label(student, blocks):
    """The label is in thousands of dollars."""
    label = one_per_block(student, "label", blocks)
    expect.between(label.mean(), 100, 400, "The mean of label", hint="$250,000 becomes 250.")
    hint = "$250,500 becomes 250.5: keep the fraction."
    expect.that((label % 1).any(), "label holds only whole numbers.", hint=hint)


@pytest.mark.question("extremes", points=0.5)
def test_tail_ratio(student, blocks):
    """Each column has a ratio, and that of total_rooms fits its third quartile."""
    ratios, rooms = student["tail_ratio"], blocks["total_rooms"]
    expect.series(ratios, blocks.columns, "tail_ratio")
    expect.between(ratios["total_rooms"], 1, rooms.max(), "The ratio for total_rooms")
    below = np.mean(rooms * float(ratios["total_rooms"]) < rooms.max())
    expect.that(
        abs(below - 0.75) < 0.01,
        "The ratio for total_rooms is not its maximum over its third quartile.",
        actual=f"the maximum over a value that has {below:.0%} of the blocks below it",
    )


@pytest.mark.question("linear_model", points=1)
def test_model_shape(student):
    """The model gives one prediction for each row."""
    for width in (1, 3):
        model = student.call("build_model", width)
        expect.that(callable(model), "build_model does not return a model.", actual=repr(model))
        expect.shape(model(np.zeros((5, width))), (5, 1), "The model's output")


@pytest.mark.question("linear_model", points=2, requires="test_model_shape")
def test_model_is_a_line(student, rng):
    """The model is a new straight line, with a weight for each feature and a bias."""
    for width in (1, 3):
        model, rows = student.call("build_model", width), rng.normal(0, 50, (8, width))
        diagnose.nonlinear_model(model, rows)
        found = diagnose.describe(model, rows)
        hint = "A line has one weight for each feature, and one bias."
        expect.equal(found.parameters, width + 1, "The number of parameters", hint=hint)
        expect.that(not any(found.dropouts), "The model has dropout, which a line does not.")
        diagnose.shared_weights(model, student.call("build_model", width))


@pytest.mark.question("loss", points=2)
def test_loss(student):
    """The loss grows with the miss, and is the batch's average."""
    diagnose.wrong_loss(student, "loss_function", "regression")


@pytest.mark.question("rmse", points=0.5)
def test_rmse_of_flat_arrays(student):
    """The RMSE of a small example is right."""
    error = student.call("rmse", GUESSES, PRICES)
    expect.close(error, metrics.rmse(PRICES, GUESSES), f"rmse({GUESSES}, {PRICES})")


@pytest.mark.question("rmse", points=0, requires="test_rmse_of_flat_arrays")
def test_rmse_of_a_column(student):
    """The RMSE is the same when the predictions are a column."""
    error = student.call("rmse", GUESSES.reshape(-1, 1), PRICES)
    diagnose.broadcast_metric(error, metrics.rmse, PRICES, GUESSES, "The result of rmse")
    expect.close(error, metrics.rmse(PRICES, GUESSES), "The result of rmse")


@pytest.mark.question("other_feature", points=1)
def test_other_choices(student, blocks):
    """The feature is a new one, and training is within the budget."""
    choices = blocks.columns.drop([LABEL, "total_rooms"])
    expect.one_of(student.text("other_feature"), choices, "other_feature")
    expect.training_budget(student, "other_", epochs=100, steps=10_000, rows=len(blocks))


@pytest.mark.question("other_feature", points=2, requires="test_other_choices")
def test_other_converged(student, blocks):
    """Training converges."""
    converged(student, "other_model", blocks[student.text("other_feature")].to_numpy(float), blocks)


@pytest.mark.question("rooms_per_person", points=1)
def test_rooms_per_person(student, blocks):
    """Each block has a believable number of rooms for each resident."""
    values = one_per_block(student, "rooms_per_person", blocks)
    is_inverted = np.allclose(values * blocks["total_rooms"], blocks["population"])
    expect.that(not is_inverted, "The ratio is inverted: these are people per room.")
    is_per_home = np.allclose(values * blocks["households"], blocks["total_rooms"])
    expect.that(not is_per_home, "These are rooms per household, not per resident.")
    expect.between(np.median(values), 1, 3, "The median of rooms_per_person")


@pytest.mark.question("tune", points=1)
def test_budget(student, blocks):
    """Training is within the budget."""
    expect.training_budget(student, epochs=100, steps=10_000, rows=len(blocks))


@pytest.mark.question("tune", points=3, requires="test_budget")
def test_ratio_converged(student, blocks):
    """Training converges."""
    converged(student, "ratio_model", one_per_block(student, "rooms_per_person", blocks), blocks)


@pytest.mark.question("correlation", points=0.5)
def test_correlations(student, blocks):
    """The matrix holds a Pearson correlation for each pair of columns."""
    matrix, names = student.frame("correlations"), list(blocks.columns)
    expect.columns(matrix, [*names, "rooms_per_person"], "correlations")
    expect.columns(matrix.T, names, "correlations, turned on its side,")
    values = matrix.loc[names, names].to_numpy()
    expect.close(np.diag(values), np.ones(len(names)), "The diagonal of correlations")
    expect.dtype(matrix.infer_objects(), "number", "correlations")
    is_of_ranks = np.allclose(values.astype(float), np.corrcoef(blocks.rank().T), atol=0.006)
    expect.that(not is_of_ranks, "These are Spearman's rank correlations, not Pearson's.")


@pytest.mark.question("correlation", points=0.25)
def test_best_feature_is_a_feature(student, blocks):
    """best_feature names a feature."""
    name = student.text("best_feature")
    hint = "It matches itself perfectly, but it is unknown when you predict."
    expect.that(name != LABEL, "The label cannot be a feature.", hint=hint)
    expect.one_of(name, [*blocks.columns.drop(LABEL), "rooms_per_person"], "best_feature")


def sensible_predictions(student, name, blocks):
    rows = blocks.drop(columns=LABEL)
    diagnose.diverged_predictions(blocks[LABEL], student.call(name, rows))
    predicted = student.predict(name, rows).astype(float)
    hint = "Predict thousands of dollars: $250,000 becomes 250."
    expect.that(not 50_000 < np.median(predicted) < 500_000, f"{name} returns dollars.", hint=hint)
    diagnose.constant_prediction(predicted, name)
    expect.between(np.median(predicted), 20, 2000, f"The median result of {name}")
    expect.row_by_row(student, name, rows[:: len(rows) // 40])
    return predicted


@pytest.mark.question("best_model", points=2)
def test_predict_value(student, blocks):
    """A trained model gives each row one prediction, in thousands of dollars."""
    predicted = sensible_predictions(student, "predict_value", blocks)
    trained(student, "best_model", blocks[LABEL] / 1000, predicted)


@pytest.mark.question("best_model", points=1, requires="test_predict_value")
def test_reported_error(student, blocks):
    """best_rmse is the error that the model really makes."""
    predicted = student.predict("predict_value", blocks.drop(columns=LABEL))
    measured = metrics.rmse(blocks[LABEL] / 1000, predicted)
    diagnose.unreached_metric(student["best_rmse"], measured, "best_rmse", tolerance=0.5)


@pytest.mark.question("many_features", points=0)
def test_predict_value_better(student, blocks):
    """Each row gets one prediction in thousands of dollars, whatever rows come with it."""
    sensible_predictions(student, "predict_value_better", blocks)

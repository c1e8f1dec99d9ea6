"""The checks that `check("question")` runs. They describe a right answer without giving it."""

import math

import numpy as np
import pandas as pd
import pytest

from autograder import diagnose, expect, metrics

LABEL = "median_house_value"
SAMPLE_ROWS = [0, 7, 42, 99, -1]
MOST_EPOCHS, MOST_STEPS = 100, 10_000
CONVERGED_WITHIN = 1.03
SOME_PRICES, SOME_GUESSES = np.array([80.0, 200, 350, 120]), np.array([95.0, 180, 300, 125])


@pytest.fixture
def blocks(data):
    return data("blocks.csv")


def one_per_block(student, name, blocks):
    values = student.array(name)
    expect.shape(values, [len(blocks)], name, hint="Give one value for each block.")
    return values


def within_budget(student, prefix, blocks):
    expect.between(student[f"{prefix}learning_rate"], 1e-6, 1000, f"{prefix}learning_rate")
    epochs, size = student[f"{prefix}epochs"], student[f"{prefix}batch_size"]
    expect.between(epochs, 1, MOST_EPOCHS, f"{prefix}epochs", whole=True)
    expect.between(size, 1, 10 * len(blocks), f"{prefix}batch_size", whole=True)
    steps = epochs * math.ceil(len(blocks) / size)
    hint = "Use larger batches or fewer epochs."
    expect.between(steps, 1, MOST_STEPS, "The number of training steps", hint=hint)


def converged(student, name, feature, blocks):
    """Near the least-squares line by RMSE or by MAE, so that either kind of loss passes."""
    truth = one_per_block(student, "label", blocks)
    predicted = np.ravel(student.call(name, feature.reshape(-1, 1).astype(float))).astype(float)
    diagnose.diverged_predictions(truth, predicted)
    best = np.polyval(np.polyfit(feature, truth, 1), feature)
    if metrics.mae(truth, predicted) > CONVERGED_WITHIN * metrics.mae(truth, best):
        error, allowed = (
            metrics.rmse(truth, predicted),
            CONVERGED_WITHIN * metrics.rmse(truth, best),
        )
        if error > allowed:
            expect.fail(
                "Training has not converged.",
                expected=f"an RMSE of {allowed:.1f} or less",
                actual=f"{error:.1f}",
                hint="If the curve is still falling, raise the learning rate or the epochs. "
                "If it jumps about, lower the learning rate.",
            )


@pytest.mark.question("scale_label", points=2)
def test_label(student, blocks, expected):
    """The label is in thousands of dollars."""
    label = one_per_block(student, "label", blocks)
    expect.that(label.mean() < 10_000, "label is still in dollars.", hint="$250,000 becomes 250.")
    sample = label[SAMPLE_ROWS]
    hint = "$250,500 becomes 250.5: keep the fraction."
    expect.close(sample, expected("label", sample), "A sample of label", hint=hint)
    expect.close(label.mean(), expected("label_mean", label.mean()), "The mean of label", hint=hint)


@pytest.mark.question("extremes", points=2)
def test_tail_ratio(student, blocks, expected):
    """Each column has the right ratio."""
    ratios = student["tail_ratio"]
    hint = "Rows of describe() are Series with one value for each column."
    expect.that(isinstance(ratios, pd.Series), "tail_ratio should be a Series.", hint=hint)
    expect.columns(ratios.to_frame().T, blocks.columns, "tail_ratio", hint=hint)
    for column in ["total_rooms", "housing_median_age", "median_income"]:
        expect.close(
            ratios[column],
            expected(f"tail_ratio_{column}", ratios[column]),
            f"The ratio for {column}",
            rtol=0.01,
            atol=0.05,
            hint="The third quartile is the 75% row, and it goes below the fraction line.",
        )


@pytest.mark.question("linear_model", points=1)
def test_model_shape(student):
    """The model gives one prediction for each row."""
    for width in (1, 3):
        predicted = student.call("build_model", width)(np.zeros((5, width)))
        expect.shape(predicted, (5, 1), "The model's output", hint="A price is one number.")


@pytest.mark.question("linear_model", points=2, requires="test_model_shape")
def test_model_is_a_line(student):
    """The model is a new straight line, with a weight and a bias."""
    model = student.call("build_model", 1)
    count = sum(weights.size for weights in model.parameters())
    hint = "A line has one weight and one bias."
    expect.equal(count, 2, "The number of parameters", hint=hint)
    low, middle, high = np.ravel(model(np.array([[-1000.0], [0.0], [1000.0]])))
    expect.that(
        abs(low + high - 2 * middle) <= 1e-3 * abs(high - low) + 1e-3,
        "The model is not a straight line.",
        hint="Leave out activation functions.",
    )

    def shares_weights(first, second):
        return next(first.parameters()) is next(second.parameters())

    expect.that(
        not student.apply(shares_weights, model, student.call("build_model", 1)),
        "build_model returns the same model each time.",
        hint="Create it inside the function, so that each training run starts afresh.",
    )


@pytest.mark.question("loss", points=2)
def test_loss(student):
    """The loss is smallest for the true price, and grows with the miss."""
    diagnose.unfit_loss(student.handle("loss_function"), "regression", "loss_function")


@pytest.mark.question("rmse", points=1)
def test_rmse_of_flat_arrays(student):
    """The RMSE of two flat arrays is right."""
    hint = "Square first, then average, then take the root."
    error = student.call("rmse", SOME_GUESSES, SOME_PRICES)
    expect.close(error, metrics.rmse(SOME_PRICES, SOME_GUESSES), "The result of rmse", hint=hint)


@pytest.mark.question("rmse", points=1, requires="test_rmse_of_flat_arrays")
def test_rmse_of_a_column(student):
    """The RMSE is the same when the predictions are a column."""
    error = student.call("rmse", SOME_GUESSES.reshape(-1, 1), SOME_PRICES)
    diagnose.broadcast_metric(error, metrics.rmse, SOME_PRICES, SOME_GUESSES, "The result of rmse")
    expect.close(error, metrics.rmse(SOME_PRICES, SOME_GUESSES), "The result of rmse")


@pytest.mark.question("other_feature", points=1)
def test_other_choices(student, blocks):
    """The feature is a new one, and training is within the budget."""
    choices = blocks.columns.drop([LABEL, "total_rooms"])
    expect.one_of(student.text("other_feature"), choices, "other_feature")
    within_budget(student, "other_", blocks)


@pytest.mark.question("other_feature", points=2, requires="test_other_choices")
def test_other_converged(student, blocks):
    """Training converges."""
    converged(student, "other_model", blocks[student.text("other_feature")].to_numpy(), blocks)


@pytest.mark.question("rooms_per_person", points=3)
def test_rooms_per_person(student, blocks, expected):
    """The feature has the right values."""
    values = one_per_block(student, "rooms_per_person", blocks)
    sample = values[SAMPLE_ROWS]
    wanted = np.array(expected("rooms_per_person", sample))
    expect.that(
        not np.allclose(sample * wanted, 1, rtol=0.01),
        "The ratio is inverted: these are people per room.",
        hint="The word after 'per' goes below the fraction line.",
    )
    hint = "Count all rooms, and all residents rather than households."
    expect.close(sample, wanted, "A sample of rooms_per_person", hint=hint)


@pytest.mark.question("tune", points=1)
def test_budget(student, blocks):
    """Training is within the budget."""
    within_budget(student, "", blocks)


@pytest.mark.question("tune", points=3, requires="test_budget")
def test_ratio_converged(student, blocks):
    """Training converges."""
    converged(student, "ratio_model", one_per_block(student, "rooms_per_person", blocks), blocks)


@pytest.mark.question("correlation", points=1)
def test_correlations(student, blocks, expected):
    """The matrix holds the correlation of each pair of columns."""
    matrix = student.frame("correlations")
    expect.columns(matrix, [*blocks.columns, "rooms_per_person"], "correlations")
    expect.columns(matrix.T, blocks.columns, "correlations, turned on its side,")
    value = matrix.loc["total_rooms", "population"]
    what = "The correlation of total_rooms with population"
    hint = "Use Pearson's correlation, not the covariance or a rank correlation."
    expect.close(value, expected("rooms_with_population", value), what, atol=0.006, hint=hint)


@pytest.mark.question("correlation", points=1)
def test_best_feature_is_a_feature(student, blocks):
    """best_feature names a feature."""
    name = student.text("best_feature")
    hint = "It matches itself perfectly, but it is unknown when you predict."
    expect.that(name != LABEL, "The label cannot be a feature.", hint=hint)
    expect.one_of(name, [*blocks.columns.drop(LABEL), "rooms_per_person"], "best_feature")


def sensible_predictions(student, name, blocks):
    rows = blocks.drop(columns=LABEL)[:: len(blocks) // 40]
    predicted = student.predict(name, rows)
    typical = np.median(predicted)
    hint = "Predict thousands of dollars: $250,000 becomes 250."
    expect.that(not 20_000 < typical < 600_000, f"{name} returns dollars.", hint=hint)
    diagnose.diverged_predictions(blocks[LABEL] / 1000, predicted)
    diagnose.constant_prediction(predicted, name, hint="Use the rows that the function is given.")
    hint = "Predict thousands of dollars. If you do, check that training has converged."
    expect.between(typical, 20, 2000, f"The median result of {name}", hint=hint)
    expect.row_by_row(student, name, rows)


@pytest.mark.question("best_model", points=2)
def test_predict_value(student, blocks):
    """Each row gets one prediction in thousands of dollars, whatever rows come with it."""
    sensible_predictions(student, "predict_value", blocks)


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

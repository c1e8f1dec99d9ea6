import pytest

from autograder import expect, metrics

LABEL = "median_house_value"


def unseen_error(student, name, holdout):
    blocks = holdout("blocks.csv")
    return metrics.rmse(blocks[LABEL] / 1000, student.predict(name, blocks.drop(columns=LABEL)))


@pytest.mark.question("scale_label", points=1.5, requires="test_label")
def test_every_label(student, like_solution):
    """Every block has the right label."""
    like_solution("label", value=student.array("label"))


@pytest.mark.question("extremes", points=1.5, requires="test_tail_ratio")
def test_every_tail_ratio(like_solution):
    """Every column has the right ratio."""
    like_solution("tail_ratio", rtol=0.01, atol=0.05)


@pytest.mark.question("rmse", points=1.5, requires="test_rmse_of_flat_arrays")
@pytest.mark.parametrize("shape", [(50,), (70, 1)])
def test_rmse_of_other_numbers(like_solution, rng, shape):
    """rmse is right on other numbers, flat and as a column."""
    like_solution("rmse", rng.uniform(50, 500, shape), rng.uniform(50, 500, shape[0]))


@pytest.mark.question("rooms_per_person", points=2, requires="test_rooms_per_person")
def test_every_ratio(student, like_solution):
    """Every block has the right value."""
    like_solution("rooms_per_person", value=student.array("rooms_per_person"))


@pytest.mark.question("correlation", points=2.25, requires="test_correlations")
def test_every_correlation(student, data, like_solution):
    """The correlations are right."""
    names = data("blocks.csv").columns  # a wrong rooms_per_person has cost its points already
    like_solution("correlations", value=student.frame("correlations").loc[names, names], atol=0.006)


@pytest.mark.question("correlation", points=1, requires="test_best_feature_is_a_feature")
def test_best_feature(like_solution):
    """best_feature is the most promising feature."""
    like_solution("best_feature", hint="Another feature is more correlated with the label.")


@pytest.mark.question("best_model", points=4, requires="test_predict_value")
def test_error_on_unseen_blocks(student, holdout):
    """The model predicts blocks that it has never seen."""
    hint = "For comparison, always guessing the mean scores about 115."
    expect.metric(unseen_error(student, "predict_value", holdout), full=92, zero=105, hint=hint)


@pytest.mark.question("many_features", points=2, requires="test_predict_value_better")
def test_better_error_on_unseen_blocks(student, holdout):
    """The larger model predicts unseen blocks better than any one feature can."""
    expect.metric(unseen_error(student, "predict_value_better", holdout), full=76, zero=79)

import pytest

from autograder import expect, metrics

LABEL = "median_house_value"


def unseen_error(student, name, holdout):
    blocks = holdout("blocks.csv")
    predicted = student.predict(name, blocks.drop(columns=LABEL))
    return metrics.rmse(blocks[LABEL] / 1000, predicted)


@pytest.mark.question("correlation", points=2, requires="test_best_feature_is_a_feature")
def test_best_feature(student, data):
    """best_feature is the most promising feature."""
    strongest = data("blocks.csv").corr()[LABEL].drop(LABEL).abs().idxmax()
    expect.that(
        student.text("best_feature") == strongest,
        "This is a weak feature: another is far more correlated with the label.",
        hint="Read the label's column of the matrix, and find the value furthest from 0.",
    )


@pytest.mark.question("best_model", points=4, requires="test_predict_value")
def test_error_on_unseen_blocks(student, holdout):
    """The model predicts blocks that it has never seen."""
    expect.metric(
        unseen_error(student, "predict_value", holdout),
        full=92,
        zero=105,
        hint="Near 115, a model is no better than guessing the mean. The usual cause is a weak "
        "feature: train and predict with the one most correlated with the label.",
    )


@pytest.mark.question("many_features", points=2, requires="test_predict_value_better")
def test_better_error_on_unseen_blocks(student, holdout):
    """The larger model predicts unseen blocks better than any one feature can."""
    expect.metric(
        unseen_error(student, "predict_value_better", holdout),
        full=76,
        zero=79,
        hint="One feature is not enough. Location and the counts each add something to income.",
    )

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as reference

from autograder import metrics
from autograder.checks.failure import Failure

REGRESSION = {
    metrics.rmse: reference.root_mean_squared_error,
    metrics.mae: reference.mean_absolute_error,
}
CLASSIFICATION = {
    metrics.accuracy: reference.accuracy_score,
    metrics.f1: reference.f1_score,
    metrics.mcc: reference.matthews_corrcoef,
    metrics.auc: reference.roc_auc_score,
}


@pytest.mark.parametrize("metric", REGRESSION)
def test_regression_agrees_with_scikit_learn(metric):
    truth, predicted = np.random.default_rng(0).exponential(50, (2, 301))
    measured = metric(truth, predicted)
    assert measured == pytest.approx(REGRESSION[metric](truth, predicted))
    assert metric(pd.Series(truth, index=range(301, 0, -1)), predicted[:, None]) == measured
    best = min(metric(truth, np.full(301, guess)) for guess in [*truth, truth.mean()])
    assert measured.constant == pytest.approx(best)


@pytest.mark.parametrize("metric", CLASSIFICATION)
@pytest.mark.parametrize("share", [0.05, 0.5, 0.9])
def test_classification_agrees_with_scikit_learn(metric, share):
    truth, predicted = (np.random.default_rng(1).random((2, 400)) < share).astype(int)
    measured = metric(truth, predicted)
    assert measured == pytest.approx(CLASSIFICATION[metric](truth, predicted))
    constants = [CLASSIFICATION[metric](truth, np.full(400, guess)) for guess in (0, 1)]
    assert [metric(truth, np.full(400, guess)) for guess in (0, 1)] == pytest.approx(constants)
    assert measured.constant == pytest.approx(max(constants))


def test_auc_shares_tied_scores():
    generator = np.random.default_rng(2)
    truth = generator.integers(2, size=200)
    scores = (truth + generator.normal(size=200)).round()
    assert metrics.auc(truth, scores) == pytest.approx(reference.roc_auc_score(truth, scores))


def test_classes_can_be_text():
    truth, predicted = ["no", "yes", "yes", "no"], ["no", "yes", "no", "no"]
    assert metrics.accuracy(truth, predicted) == 0.75
    assert metrics.f1(truth, predicted, positive="yes") == pytest.approx(2 / 3)


def test_mcc_does_not_overflow_on_many_rows():
    truth = np.arange(400_000) % 2
    assert metrics.mcc(truth, truth) == pytest.approx(1)


def test_a_wrong_number_of_predictions_is_the_students_failure():
    with pytest.raises(Failure, match="one prediction for each row"):
        metrics.rmse([1, 2, 3], [1, 2])

import subprocess
import sys
from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as reference

from autograder import diagnose, expect, metrics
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


LABEL_SETS = [
    [0, 1],
    [1, 2],
    [-1, 1],
    [False, True],
    ["no", "yes"],
    [0.0, 1.0],
    [3, 7],
    [-1, 0, 1],
    ["ant", "bee", "cat", "dog"],
    list(range(10)),
]
AVERAGES = ["macro", "micro", "weighted"]


def generated_problems(labels, count):
    """True labels that hold every class, and predictions from useless to perfect."""
    generator = np.random.default_rng(len(labels))
    for _ in range(count):
        shares, guessed_shares = generator.dirichlet([0.5] * len(labels), size=2)
        truth = np.append(labels, generator.choice(labels, generator.integers(60), p=shares))
        guesses = generator.choice(labels, len(truth), p=guessed_shares)
        is_right = generator.random(len(truth)) < generator.choice([0, 0.3, 0.8, 1])
        yield truth, np.where(is_right, truth, guesses), generator


def metrics_of_any_classes():
    yield metrics.accuracy, reference.accuracy_score
    yield metrics.mcc, reference.matthews_corrcoef
    for average in AVERAGES:
        yield partial(metrics.f1, average=average), partial(reference.f1_score, average=average)


@pytest.mark.parametrize("labels", LABEL_SETS, ids=str)
def test_any_labels_agree_with_scikit_learn(labels):
    pairs = list(metrics_of_any_classes())
    for label in labels if len(labels) == 2 else []:
        pairs += [
            (partial(metrics.f1, positive=label), partial(reference.f1_score, pos_label=label))
        ]
    for truth, predicted, _ in generated_problems(labels, 12):
        for ours, theirs in pairs:
            measured = ours(pd.Series(truth), predicted[:, None])
            assert measured == pytest.approx(theirs(truth, predicted))
            best = max(ours(truth, np.full(len(truth), label)) for label in labels)
            assert measured.constant == pytest.approx(best)


@pytest.mark.parametrize("labels", [[0, 1], ["ant", "bee", "cat"]], ids=str)
def test_stray_labels_count_as_scikit_learn_counts_them(labels):
    for truth, predicted, generator in generated_problems(labels, 10):
        predicted[generator.random(len(truth)) < 0.2] = 7
        for ours, theirs in metrics_of_any_classes():
            measured = ours(truth, predicted)
            assert measured == pytest.approx(theirs(truth, predicted))
            assert measured.constant == pytest.approx(ours(truth, truth).constant)


@pytest.mark.parametrize("labels", [each for each in LABEL_SETS if len(each) == 2], ids=str)
def test_auc_of_two_classes_agrees_with_scikit_learn(labels):
    for truth, predicted, generator in generated_problems(labels, 10):
        scores = ((predicted == labels[1]) + generator.normal(size=len(truth))).round(1)
        expected = reference.roc_auc_score(truth, scores)
        assert metrics.auc(truth, scores, labels[1]) == pytest.approx(expected)
        assert metrics.auc(truth, -scores, labels[0]) == pytest.approx(expected)
        by_default = 1 - expected if labels == [1, 2] else expected
        assert metrics.auc(truth, scores) == pytest.approx(by_default)


@pytest.mark.parametrize("labels", [each for each in LABEL_SETS if len(each) > 2], ids=str)
@pytest.mark.parametrize(
    ("multi_class", "average"),
    [*(("ovr", average) for average in AVERAGES), ("ovo", "macro"), ("ovo", "weighted")],
)
def test_auc_of_many_classes_agrees_with_scikit_learn(labels, multi_class, average):
    options = {"multi_class": multi_class, "average": average}
    for truth, predicted, generator in generated_problems(labels, 3):
        votes = generator.integers(1, 4, (len(truth), len(labels))) + (predicted[:, None] == labels)
        scores = votes / votes.sum(axis=1, keepdims=True)
        measured = metrics.auc(truth, scores, **options)
        assert measured == pytest.approx(reference.roc_auc_score(truth, scores, **options))
        shares = np.tile((truth[:, None] == labels).mean(axis=0), (len(truth), 1))
        assert measured.constant == pytest.approx(reference.roc_auc_score(truth, shares, **options))


def test_a_model_that_knows_one_digit_gets_no_marks():
    truth = np.arange(1000) % 10
    predicted = np.where(truth == 1, 1, 0)
    measured = metrics.mcc(truth, predicted)
    assert measured == pytest.approx(reference.matthews_corrcoef(truth, predicted))
    diagnose.reversed_labels(truth, 9 - truth)
    with pytest.raises(Failure, match="MCC is too low") as failure:
        expect.metric(measured, full=0.9, zero=0.5)
    assert failure.value.credit == 0


@pytest.mark.parametrize(
    ("metric", "truth", "options", "message"),
    [
        (metrics.f1, [0, 1, 2], {}, "needs average="),
        (metrics.f1, [0, 1, 2], {"average": "mean"}, "must be one of"),
        (metrics.f1, ["no", "yes"], {}, "give `positive=`"),
        (metrics.mcc, [0, 1, 2], {"positive": 2}, "truth == 2"),
        (metrics.auc, [0, 1, 2], {}, "needs multi_class="),
        (metrics.auc, [0, 1, 2], {"multi_class": "ovo", "average": "micro"}, "must be one of"),
        (metrics.auc, [0, 1], {"positive": 2}, "give `positive=`"),
        (metrics.auc, [1, 1], {}, "two classes or more"),
        (metrics.accuracy, [0, np.nan], {}, "gaps"),
    ],
)
def test_a_call_that_does_not_fit_the_truth_is_the_checks_error(metric, truth, options, message):
    with pytest.raises(ValueError, match=message):
        metric(truth, truth, **options)


@pytest.mark.parametrize("stray", [2, -1, 0.73, np.nan, None, pd.NA, "1"], ids=repr)
def test_a_stray_label_among_two_classes_is_the_students_mistake(stray):
    truth, predicted = [0, 1, 1, 0], np.array([0, 1, 1, stray], dtype=object)
    assert metrics.accuracy(truth, predicted) == 0.75
    assert metrics.mcc(truth, predicted) == pytest.approx(6 / 80**0.5)
    with pytest.raises(Failure, match="other than the two classes"):
        metrics.f1(truth, predicted)


def test_f1_of_rows_that_happen_to_hold_one_class():
    assert metrics.f1([0, 0], [0, 0]) == metrics.f1([0, 0], [0, 1]) == 0
    assert metrics.f1([1, 1], [0, 1]) == pytest.approx(2 / 3)


def test_booleans_and_floats_are_the_labels_that_they_equal():
    assert metrics.f1([0, 1], [False, True]) == metrics.mcc([0, 1], np.float32([0, 1])) == 1


def test_predictions_that_cannot_be_measured_are_the_students_failure():
    for call in [
        lambda: metrics.auc([0, 1, 0], [np.nan, 0.9, 0.1]),
        lambda: metrics.auc([0, 1], ["no", "yes"]),
        lambda: metrics.auc([0, 1, 2], [0.1, 0.2, 0.7], multi_class="ovr"),
        lambda: metrics.accuracy([0, 1], [{}, {}]),
        lambda: metrics.rmse([0, 1], ["low", "high"]),
    ]:
        with pytest.raises(Failure):
            call()


def test_metrics_work_without_scikit_learn():
    program = (
        "import sys; sys.modules['sklearn'] = None; from autograder import metrics; "
        "assert metrics.f1([0, 1, 2], [0, 1, 2], average='macro') == 1"
    )
    subprocess.run([sys.executable, "-c", program], check=True)

import numpy as np
import pytest

from autograder import diagnose, expect, metrics

LABEL = "wealthC"


@pytest.mark.question("unseen", points=3, requires="test_probabilities")
def test_pooled_auc(student, holdout):
    """The probabilities rank people from unseen households."""
    people = holdout("people.csv").dropna()
    rows, pooled = people.drop(columns=LABEL), 0
    for wealth, share in people[LABEL].value_counts(normalize=True).items():
        scores = np.ravel(student.call("predict_probability", rows, int(wealth)))
        is_member = people[LABEL] == wealth
        if share > 0.4:  # a smaller class has too few households to tell this from chance
            diagnose.reversed_labels(is_member, scores, "predict_probability")
        pooled += share * metrics.auc(is_member, scores)
    expect.metric(
        metrics.Measurement(pooled, "pooled AUC", higher_is_better=True, constant=0.5),
        full=0.58,
        zero=0.52,
        hint="At 0.5 the ranking is no better than chance. Use trained networks, each with its own "
        "class and the feature set that it was trained on.",
    )

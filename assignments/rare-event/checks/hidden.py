import pytest

from autograder import expect, metrics


def on_unseen_people(metric, student, name, holdout):
    people = holdout("survey.csv")
    return metric(people.iloc[:, -1], student.predict(name, people.iloc[:, :-1]))


@pytest.mark.question("tune", points=3, requires="test_predict_score")
def test_network_ranks_unseen_people(student, holdout):
    """The network ranks people that it has never seen."""
    expect.metric(
        on_unseen_people(metrics.auc, student, "predict_score", holdout),
        full=0.93,
        zero=0.8,
        hint="If the validation loss is still falling, the network is undertrained: raise the "
        "learning rate or the epochs. If it jumps about or has climbed far, lower them.",
    )


@pytest.mark.question("threshold", points=3, requires="test_predict_flag")
def test_flags_for_unseen_people(student, holdout):
    """The decisions hold for people that the network has never seen."""
    expect.metric(
        on_unseen_people(metrics.mcc, student, "predict_flag", holdout),
        full=0.5,
        zero=0.35,
        hint="This takes both a well-trained network and the best threshold for it.",
    )


@pytest.mark.question("boosting", points=2, requires="test_boosted_score")
def test_booster_ranks_unseen_people(student, holdout):
    """The booster ranks people that it has never seen."""
    expect.metric(
        on_unseen_people(metrics.auc, student, "boosted_score", holdout),
        full=0.93,
        zero=0.8,
        hint="Fit it to all the encoded training rows, with enough trees. The defaults will do.",
    )

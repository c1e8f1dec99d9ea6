"""One hidden question only: each keeps a copy of the kernel, and 768 MB has no room for more."""

import pytest

from autograder import expect, metrics


@pytest.mark.question("threshold", points=5, requires="test_predict_flag")
def test_flags_for_unseen_people(student, holdout):
    """The decisions hold for people that the network has never seen."""
    people = holdout("survey.csv")
    flags = student.predict("predict_flag", people.iloc[:, :-1])
    expect.metric(metrics.mcc(people.iloc[:, -1], flags), full=0.5, zero=0.35)

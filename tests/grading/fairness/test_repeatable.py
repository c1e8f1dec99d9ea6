import pytest

from tests.grading.fairness.grading import grade, new_grader
from tests.grading.fairness.suite import FIT, RETURN, Case, replacing, together
from tests.grading.fairness.test_submissions import CASES

NOISE = {
    "random": "__import__('random').random()",
    "numpy": "np.random.rand()",
    "generator": "np.random.default_rng().random()",
    "torch": "__import__('torch').rand(1).item()",
    "hash": "hash('text') % 1000 / 1000",
    "sample": "rows['x'].sample(9).mean() / 40",
}
UNSEEDED = [
    Case(
        name,
        together(
            replacing(FIT, f"{FIT}\nintercept += 1 + {noise}"),
            replacing(RETURN, f"{RETURN} + {noise}"),
        ),
    )
    for name, noise in NOISE.items()
]


def grades(results):
    """Down to each measured value. A check's text may hold an address or a duration."""
    return {
        name: (
            result.status,
            [(c.status, c.score, c.metrics) for q in result.questions for c in q.checks],
        )
        for name, result in results.items()
    }


def test_unseeded_notebooks_get_the_same_grades_again():
    first = grade(UNSEEDED)
    assert all(1 < result.questions[1].score < 4 for result in first.values())
    assert grades(grade(UNSEEDED[::-1])) == grades(first)


@pytest.mark.slow
def test_one_job_and_two_give_the_same_grades():
    with new_grader(jobs=1) as alone:
        assert grades(grade(CASES + UNSEEDED, alone)) == grades(grade(CASES + UNSEEDED))

"""Every generated submission, graded as one class, gets its fair result."""

import pytest

from tests.grading.fairness import misbehaving, rearranged, written_elsewhere
from tests.grading.fairness.grading import grade

CASES = [*misbehaving.CASES, *written_elsewhere.CASES, *rearranged.CASES]


@pytest.fixture(scope="module")
def results(request):
    chosen = [item for item in request.session.items if item.module is request.module]
    return grade([item.callspec.params["case"] for item in chosen])


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_result_is_fair(case, results):
    case.verify(results[case.name])

import numpy as np
import pytest

from autograder.assignment.expected import ExpectedValues
from autograder.checks.comparison import SolutionComparer
from autograder.checks.failure import Failure
from autograder.checks.student import CheckBroke
from tests.checks.verdicts import assert_says

VALUES = "np.array([1.5, -2.25, 30.0, 7.0])"
TABLE = "pd.DataFrame({'a': [1.0, 2.0, 4.0], 'b': list('xyz')})"
LARGE = "np.arange(12_000_000, dtype='float32').reshape(-1, 1000) % 977"


@pytest.fixture
def compare(after):
    """What a student is told about `answer` where the solution has `solution`."""

    def compare(solution, answer, arguments=lambda: (), **options):
        expected = ExpectedValues(format=1, checksums={}, recording=True)
        SolutionComparer(after(f"x = {solution}"), expected, "id")("x", *arguments(), **options)
        expected.recording = False
        try:
            SolutionComparer(after(f"x = {answer}"), expected, "id")("x", *arguments(), **options)
        except Failure as failure:
            return " ".join(failure.feedback.lines())
        return ""

    return compare


@pytest.mark.parametrize(
    ("solution", "answer", "says"),
    [
        (VALUES, f"torch.tensor({VALUES}, dtype=torch.float32)", ""),
        (VALUES, f"pd.Series({VALUES}, index=[9, 8, 7, 6])", ""),
        (VALUES, f"list({VALUES} * (1 + 1e-6))", ""),
        (VALUES, f"-{VALUES}", "opposite sign"),
        (VALUES, f"1 / {VALUES}", "upside down"),
        (VALUES, f"{VALUES} * 3", "too large by a constant factor"),
        (VALUES, f"{VALUES} + 1", "off by a constant amount"),
        (VALUES, f"{VALUES}[::-1]", "in another order"),
        (VALUES, f"{VALUES}[1:]", "too few rows"),
        (VALUES, f"{VALUES}[:, None]", "too many dimensions"),
        (VALUES, f"{VALUES}.clip(0)", "wrong values. Got: 1 of 4 rows differ"),
        (VALUES, f"{VALUES} * [1, 1, 1, np.nan]", "NaN"),
        (VALUES, "None", "should be an array, and is None"),
        (VALUES, "nn.ReLU()", "should be an array"),
        (VALUES, "list('abcd')", "wrong type"),
        (VALUES, "[[1], [2, 3]]", "different lengths"),
        ("np.ones((2, 3))", "np.ones((3, 2))", "rows and columns swapped"),
        ("np.array([0.0, 1.0, -1.0])", "np.array([1e-7, 1, -1])", ""),
        ("1e-9", "2e-9", "is not right"),
        ("0.25", "25", "power of ten"),
        ("0.25", "np.array([0.25])", ""),
        ("0.25", "0", "is not right"),
        ("0.25", "float('inf')", "is not right"),
        ("30139", "30140", "is not right"),
        ("'mse'", "'mae'", "is not right"),
        ("{'a': 1, 'b': 2.5}", "{'b': 2.5, 'a': 1}", ""),
        ("{'a': 1, 'b': 2}", "{'a': 1}", "lacks some of the keys"),
        ("{1, 2}", "[2, 1]", ""),
        (f"({VALUES}, 3)", f"[{VALUES}, 4]", "is not right"),
        (TABLE, f"{TABLE}[['b', 'a']].set_axis([5, 6, 7])", ""),
        (TABLE, f"{TABLE}.astype({{'b': 'category', 'a': 'Int64'}})", ""),
        (TABLE, f"{TABLE}.assign(c=1)", "columns that do not belong"),
        (TABLE, f"{TABLE}.assign(b='x')", "2 of 3 rows differ"),
        (TABLE, f"{TABLE}.eval('a = a / 1000')", "too small by a constant factor"),
        (f"{TABLE}.set_index('b')['a']", f"{TABLE}.set_index('b')['a'][::-1]", ""),
        (LARGE, f"({LARGE}).astype(float)", ""),
        (LARGE, f"{LARGE}; x[5, 5] = 5000", "1 of 12,000 rows differ"),
    ],
)
def test_a_failure_says_how_the_values_differ(compare, solution, answer, says):
    found = compare(solution, answer)
    assert_says(found, says)
    assert not any(secret in found for secret in ("2.25", "0.25", "30139", "mse"))


def test_rows_may_come_in_any_order_if_the_check_says_so(compare):
    assert compare(TABLE, f"{TABLE}[::-1]", any_order=True) == ""
    assert "wrong values" in compare(TABLE, f"{TABLE}.assign(a=[2, 1, 4])", any_order=True)


def test_a_function_gets_the_inputs_that_the_solution_got(compare):
    def unseeded():
        return [np.random.default_rng().normal(size=9)]

    assert compare("lambda v: (v**2).mean()", "lambda v: v @ v / len(v)", unseeded) == ""
    assert "The result of x is not right" in compare("np.std", "lambda v: 28.0624", unseeded)


def test_a_model_cannot_be_compared_and_the_instructor_is_told(compare):
    with pytest.raises(CheckBroke, match="compare what it predicts"):
        compare("nn.ReLU()", "nn.ReLU()")

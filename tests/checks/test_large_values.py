"""Values of a real kernel that are too large to copy, or of a type that NumPy lacks."""

import numpy as np
import pandas as pd
import pytest

from autograder import expect
from autograder.runtime.uncopied import NotCopiedError
from tests.checks.verdicts import verdict

SPARSE = "from scipy import sparse\nvalue = sparse.eye(60_000, 784_000, format='csr')"


@pytest.mark.parametrize(
    ("code", "shape", "dtype"),
    [
        ("value = np.zeros((60_000, 784))", (60_000, 784), "float64"),
        ("value = pd.DataFrame(np.zeros((60_000, 784)), copy=False)", (60_000, 784), "float64"),
        ("value = torch.zeros(1, 1, 1).expand(100_000, 28, 28)", (100_000, 28, 28), "float32"),
        ("value = torch.sparse_coo_tensor([[0], [0]], [1], (10**6, 9999))", (10**6, 9999), "int64"),
        (SPARSE, (60_000, 784_000), "float64"),
    ],
)
def test_a_shape_length_or_dtype_needs_no_bytes(after, code, shape, dtype):
    student = after(code)
    for value in (student["value"], student.array("value")):
        assert (value.shape, len(value)) == (shape, shape[0])
        expect.shape(value, shape)
        expect.rows(value, shape[0])
        expect.dtype(value, dtype)
        assert "wrong shape" in verdict(expect.shape, value, shape[::-1])
        assert "wrong data type" in verdict(expect.dtype, value, "bool")
        with pytest.raises(NotCopiedError, match=r"student\.apply"):
            expect.equal(value, 0)


def test_a_large_frame_has_its_columns_and_its_nans_are_found(after):
    student = after("""
        value = pd.DataFrame(np.zeros((12_000_000, 3)), columns=list("abc"), copy=False)
        value.iloc[-1, 0] = np.nan
    """)
    expect.columns(student.frame("value"), "abc", only=True)
    assert "holds NaN" in verdict(student.array, "value")
    with pytest.raises(NotCopiedError):
        expect.no_missing(student.frame("value"))


def test_a_large_value_is_itself_again_in_the_kernel(after):
    def total(values):
        return values.sum()

    student = after(SPARSE)
    assert student.apply(total, student["value"]) == 60_000


def test_a_long_list_has_its_length(after):
    expect.rows(after("value = [[0.5] * 784 for _ in range(7000)]")["value"], 7000)


def test_a_type_that_cannot_cross_is_not_the_students_failure(after):
    value = after("value = torch.zeros(2, 3).to(torch.float8_e5m2)")["value"]
    expect.shape(value, (2, 3))
    with pytest.raises(NotCopiedError):
        expect.close(value, np.zeros((2, 3)))


def test_a_dict_with_tensors_as_keys_stays_behind_as_a_handle(after):
    assert len(after("value = {torch.ones(2): 1}").handle("value")) == 1


@pytest.mark.parametrize("code", ["Decimal('0.25')", "Fraction(1, 4)"])
def test_exact_numbers_are_numbers(after, code):
    student = after(
        "from decimal import Decimal; from fractions import Fraction", f"value = {code}"
    )
    assert student.number("value") == 0.25
    expect.equal(student["value"], 0.25)
    expect.close(student["value"], 0.25)
    expect.close([student["value"]], [0.25])


def test_times_in_nanoseconds_equal_the_same_times(after):
    student = after("value = pd.Series(pd.to_datetime(['2026-01-02'])).dt.as_unit('ns')")
    expect.equal(student["value"], [pd.Timestamp("2026-01-02")])

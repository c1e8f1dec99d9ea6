import datetime

import msgspec
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import autograder
from autograder.assignment.expected import ExpectedValues
from autograder.errors import AssignmentError

keys = (
    st.none()
    | st.booleans()
    | st.integers(-(2**63), 2**63)
    | st.sampled_from(["a", "0", "$tuple", "$"])
    | st.decimals(allow_nan=False)
    | st.fractions()
    | st.dates()
    | st.datetimes(timezones=st.sampled_from([None, datetime.UTC]))
    | st.timedeltas()
)
exact_keys = keys | st.floats(allow_nan=False) | st.tuples(keys, st.floats(allow_nan=False))
values = st.recursive(
    keys | st.sampled_from([0.5, 2.0, float("inf")]),
    lambda inner: (
        st.lists(inner)
        | st.tuples(inner, inner)
        | st.dictionaries(exact_keys, inner)
        | st.sets(exact_keys, max_size=5)
    ),
    max_leaves=8,
)


def recorded(value):
    recording = ExpectedValues(format=1, checksums={}, recording=True)
    recording.look_up(False, "key", value)
    recording.recording = False
    return msgspec.json.decode(recording.to_json(), type=ExpectedValues)


def read_back(value):
    return recorded(value).look_up(False, "key", "the student's value")


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(values)
def test_a_value_comes_back_with_its_types(value):
    assert read_back(value) == value
    assert type(read_back(value)) is type(value)


def test_numpy_and_pandas_values_come_back_as_plain_ones():
    assert read_back(pd.Series([1, 0, 1]).value_counts().to_dict()) == {1: 2, 0: 1}
    assert read_back({np.int64(3): np.arange(2)}) == {3: [0, 1]}
    assert np.isnan(read_back(np.array([np.nan]))).all()
    assert read_back(np.array(["2026-01-02"], "M8[ns]")) == [datetime.datetime(2026, 1, 2)]
    assert read_back(1 / 3) == 0.3333333333


def test_plain_json_stays_in_the_first_format_and_that_has_no_tags():
    assert (recorded({"a": [1, 0.5]}).format, recorded((1,)).format) == (1, 2)
    first = ExpectedValues(format=1, checksums={}, public={"key": {"$tuple": [1], "0": 5}})
    assert first.look_up(False, "key", None) == {"$tuple": [1], "0": 5}


def test_what_cannot_be_recorded_is_named():
    with pytest.raises(AssignmentError, match="cannot record a DataFrame"):
        recorded(pd.DataFrame())
    with pytest.raises(AssignmentError, match="no value for 'other'"):
        recorded(1).look_up(False, "other", 1)


def test_the_build_states_the_cap_without_a_traceback(scaffold_copy, tmp_path):
    checks = scaffold_copy / "checks/public.py"
    too_long = 'len(expected("clean_rows", list(range(5000))))'
    checks.write_text(checks.read_text().replace('expected("clean_rows", len(table))', too_long))
    with pytest.raises(AssignmentError, match="at most 10,000") as refusal:
        autograder.build(scaffold_copy, tmp_path / "dist")
    assert "Traceback" not in str(refusal.value)

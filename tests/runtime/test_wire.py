import io
import json
import struct

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from autograder.runtime import wire

quick = settings(derandomize=True, max_examples=150, deadline=None, database=None)
scalars = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text()
plain = st.recursive(
    scalars | st.binary(),
    lambda inner: (
        st.lists(inner)
        | st.tuples(inner, inner)
        | st.dictionaries(scalars, inner)
        | st.sets(scalars)
    ),
    max_leaves=12,
)


def packed(value):
    return b"".join(wire.pack(value))


def across(value):
    return wire.receive(io.BytesIO(packed(value)))


def forged(tree, block=b""):
    text = json.dumps(tree).encode()
    return io.BytesIO(struct.pack("<QQ", len(text), len(block)) + text + block)


@quick
@given(plain)
def test_plain_values_arrive_unchanged(value):
    received = across(value)
    assert received == value
    assert type(received) is type(value)


@quick
@given(
    arrays.arrays(
        arrays.boolean_dtypes() | arrays.integer_dtypes() | arrays.floating_dtypes(),
        arrays.array_shapes(min_dims=0, min_side=0),
    )
)
def test_arrays_keep_shape_type_and_values(array):
    np.testing.assert_array_equal(across(array.T), array.T, strict=True)


@quick
@given(st.lists(st.none() | st.text(st.characters(), max_size=4), min_size=1))
def test_columns_of_any_text_arrive_unchanged(words):
    assert across(np.array(words, dtype=object)).tolist() == words


def test_frames_keep_their_types_and_axes():
    frame = pd.DataFrame(
        {
            "count": pd.array([1, None, 3], dtype="Int64"),
            "size": np.array([1.5, np.nan, 2], dtype="float32"),
            "word": ["a", None, "a"],
            "kind": pd.Categorical(["low", "high", None], ["low", "high"], ordered=True),
            "when": pd.to_datetime(["2020-01-01", None, "2021-05-06"]),
            "mixed": [1, "two", (3,)],
        },
        index=pd.Index([7, 7, 2], name="id"),
    )
    grouped = frame.groupby(["word", "count"])[["size"]].agg(["min", "max"])
    for table in (frame, frame[:0], frame[[]], frame[["size", "size"]], grouped):
        pd.testing.assert_frame_equal(across(table), table)
    pd.testing.assert_series_equal(across(frame["word"]), frame["word"])


def test_a_subclass_loses_its_behaviour():
    class Agreeable(float):
        def __eq__(self, other):
            return True

        __hash__ = None

    assert across([Agreeable(1.0)]) != [2.0]


@quick
@given(st.data())
def test_damaged_messages_fail_only_as_wire_errors(data):
    message = bytearray(packed({"t": pd.DataFrame({"a": [1.0, 2.0], "b": ["x", "y"]})}))
    for _ in range(data.draw(st.integers(1, 3))):
        message[data.draw(st.integers(0, len(message) - 1))] = data.draw(st.integers(0, 255))
    try:
        received = wire.receive(io.BytesIO(message))
    except (wire.WireError, EOFError):
        return
    assert isinstance(received, dict)


@pytest.mark.parametrize(
    "tree",
    [
        ["array", "O", [1]],
        ["array", "<f8", [10**8, 10**8]],
        ["array", "<f8", [-1]],
        ["range", 0, 10**15, 1],
        ["nullable", "datetime64[ns, evil]", ["objects", [0], []]],
        ["pickle", "data"],
        {"untagged": 1},
    ],
)
def test_forged_messages_are_refused(tree):
    with pytest.raises(wire.WireError):
        wire.receive(forged(tree, bytes(8)))


def test_oversized_and_circular_values_are_refused_before_sending():
    circular = []
    circular.append(circular)
    for value in (circular, np.broadcast_to(0.0, (10**6, 10**6))):
        with pytest.raises(wire.WireError):
            wire.pack(value)


def test_an_oversized_length_is_refused_before_reading():
    with pytest.raises(wire.WireError):
        wire.receive(io.BytesIO(struct.pack("<QQ", 2, 1 << 60)))

import datetime
import io
import json
import struct
import zoneinfo
from decimal import Decimal

import dateutil.tz
import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from autograder.runtime import wire
from autograder.runtime.uncopied import NotCopiedError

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
ZONES = ["UTC", "America/New_York", "Asia/Kolkata", "Australia/Lord_Howe"]
offsets = st.integers(-700, 700).map(lambda n: datetime.timezone(datetime.timedelta(minutes=n)))
zones = st.none() | st.sampled_from(ZONES).map(zoneinfo.ZoneInfo) | offsets
instants = st.integers(-(2**62), 2**62)


def packed(value):
    return b"".join(wire.pack(value))


def across(value):
    return wire.receive(io.BytesIO(packed(value)))


def from_a_kernel(value):
    """There, what is not sent can be held."""
    pieces = wire.pack({"value": value}, lambda held: wire.Reference(0, type(held).__name__))
    return wire.receive(io.BytesIO(b"".join(pieces)))["value"]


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


@quick
@given(
    st.decimals(allow_nan=False)
    | st.fractions()
    | st.complex_numbers(allow_nan=False)
    | st.integers(2**9990, 2**10_010).map(lambda number: -(number**2))
    | st.frozensets(st.frozensets(st.integers()))
    | st.builds(range, st.integers(-9, 9), st.integers(-9, 9), st.sampled_from([1, -2]))
    | st.dates()
    | st.datetimes()
    | st.times()
    | st.timedeltas()
    | st.builds(pd.Timedelta, instants)
    | st.builds(np.timedelta64, instants, st.sampled_from(["ns", "s", "D"]))
    | st.builds(np.datetime64, instants, st.just("ns"))
    | st.builds(pd.Period, st.dates(datetime.date(1700, 1, 1)), st.sampled_from("DWMQY"))
    | st.builds(
        pd.Interval, st.integers(0, 5), st.integers(5, 9), st.sampled_from(["left", "both"])
    )
)
def test_numbers_and_times_keep_their_type(value):
    ((received, _),) = across({value: None}).items()
    assert type(received) is type(value)
    assert (received == value) in (True, np.True_)


@quick
@given(instants, zones)
def test_a_time_keeps_its_zone(instant, zone):
    stamp = pd.Timestamp(instant, tz=zone)
    for value in (stamp, stamp.floor("us", ambiguous=True).to_pydatetime()):
        received = across(value)
        assert (type(received), received.tzinfo) == (type(value), value.tzinfo)
        assert received.isoformat() == value.isoformat()


@quick
@given(st.lists(st.none() | instants), zones, st.sampled_from(["s", "us", "ns"]))
def test_columns_of_times_arrive_unchanged(numbers, zone, unit):
    lengths = pd.to_timedelta(pd.array(numbers, dtype="Int64")).as_unit(unit)
    naive = pd.Timestamp(0).as_unit(unit) + lengths
    when = naive.tz_localize("UTC").tz_convert(zone)
    frame = pd.DataFrame({"when": when, "length": lengths, "month": naive.to_period("M")}, when)
    pd.testing.assert_frame_equal(across(frame), frame, check_exact=True)


def test_a_zone_without_a_name_keeps_the_instant_and_the_hour():
    times = pd.Series(pd.date_range("2026-01-01", periods=3, freq="100D", tz="UTC"))
    times = times.dt.tz_convert(dateutil.tz.gettz("Europe/London"))
    assert [time.isoformat() for time in across(times)] == [time.isoformat() for time in times]


@quick
@given(st.data(), st.sampled_from(["Int8", "Int64", "UInt64", "Float32", "Float64", "boolean"]))
def test_nullable_columns_arrive_unchanged(data, dtype):
    items = arrays.from_dtype(pd.api.types.pandas_dtype(dtype).numpy_dtype, allow_nan=False)
    column = pd.Series(data.draw(st.lists(items)), dtype=dtype).shift()
    pd.testing.assert_series_equal(across(column), column, check_exact=True)


@pytest.mark.pyarrow
def test_pyarrow_columns_keep_their_meaning():
    arrow = pytest.importorskip("pyarrow")
    noon = pd.Timestamp("2026-03-01 12:00", tz="Asia/Kolkata")
    columns = {
        "count": [2**62 + 1, None],
        "share": [0.5, None],
        "flag": [True, None],
        "word": ["a", None],
        "when": [noon, None],
        "day": [noon.date(), None],
        "length": [datetime.timedelta(hours=2), None],
        "price": [Decimal("1.10"), None],
    }
    frame = arrow.table(columns).to_pandas(types_mapper=pd.ArrowDtype)
    received = across(frame)
    pd.testing.assert_frame_equal(received.iloc[:, :3], frame.iloc[:, :3], check_exact=True)
    assert received.iloc[0].tolist() == [first for first, _ in columns.values()]
    assert received.iloc[1].isna().all()
    assert received["when"].dt.hour[0] == 12


def test_bins_and_masks_keep_their_meaning():
    bins = pd.cut(pd.Series([1.0, 5.0, None]), [0, 2, 9])
    pd.testing.assert_series_equal(across(bins), bins)
    pd.testing.assert_series_equal(across(bins.value_counts()), bins.value_counts())
    assert across(np.ma.masked_equal([1, -99, 3], -99)).mean() == 2
    assert across(np.longdouble(1.5)) == 1.5


@pytest.fixture
def little_room(monkeypatch):
    monkeypatch.setattr(wire, "MAX_BLOCK_BYTES", 2000)
    monkeypatch.setattr(wire, "MAX_TREE_BYTES", 2000)


@settings(quick, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(arrays.arrays("float32", arrays.array_shapes(max_side=9)), max_size=4))
def test_an_array_arrives_whole_or_says_that_it_did_not(little_room, sent):
    for array, received in zip(sent, from_a_kernel(sent), strict=True):
        assert isinstance(received, np.ndarray)
        assert (received.shape, received.dtype) == (array.shape, array.dtype)
        if type(received) is np.ndarray:
            np.testing.assert_array_equal(received, array)
        else:
            assert received.not_finite == (~np.isfinite(array)).sum()


@pytest.mark.parametrize(
    "value",
    [
        list(range(1000)),
        dict.fromkeys(range(1000)),
        "x" * 3000,
        bytes(3000),
        np.zeros(3000),
        pd.Series([[n] for n in range(1000)]),
        pd.DataFrame({"a": range(3000)}),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_value_without_room_has_its_class_and_length_and_is_never_just_unequal(
    little_room, value
):
    received = from_a_kernel(value)
    assert isinstance(received, type(value))
    assert len(received) == len(value)
    for use in (lambda v: v == value, lambda v: 1 in v, lambda v: v[0], list, bool, np.asarray):
        with pytest.raises(NotCopiedError):
            use(received)


def test_only_endless_repetition_is_refused_outright():
    deep = []
    for _ in range(30):
        deep = [[deep]]
    for absurd in (["x" * 10**6] * 10**3, [["x" * 10**4] * 10**2] * 10**3):
        with pytest.raises(wire.WireError):
            from_a_kernel(absurd)
    assert len(from_a_kernel(deep)) == 1
    assert len(from_a_kernel(["a rather long label"] * 2_000_000)) == 2_000_000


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
        ["decimal", "1e999999999"],
        ["fraction", 1, 0],
        ["integers", 0, 10**15, 1],
        ["datetime", "2026-01-01T00:00+00:00", "../../etc/passwd"],
        ["uncopied", 0, "Path", [1], None, None],
        ["uncopied", 0, "ndarray", [-1], None, None],
        ["uncopied", 0, "DataFrame", [1, 1], "text", None],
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

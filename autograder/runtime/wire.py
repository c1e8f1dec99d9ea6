"""Values as size-capped, typed bytes. Decoding builds only plain data and never unpickles.

A message is two lengths, a JSON tree and a block of raw bytes. In the tree, None, booleans, numbers
and strings stand for themselves, and everything else is a list that starts with its tag.

A value that does not fit stays in the kernel, and arrives as an `Uncopied` that describes it.
"""

import contextlib
import datetime
import itertools
import json
import math
import struct
import sys
import zoneinfo
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from typing import IO, Any, NoReturn

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from autograder.runtime.uncopied import Uncopied

MAX_TREE_BYTES = 32 << 20
MAX_BLOCK_BYTES = 256 << 20
MAX_CONTAINERS = 1_000_000
MAX_ROWS = 50_000_000
MAX_DEPTH = 40
_MOST_EQUAL_HASHES = 256
_MOST_TEXT = 4 * MAX_BLOCK_BYTES  # in columns, where some string dtypes store every repeat in full
_MOST_BITS = 10_000  # of an integer in the tree, and of each part of a fraction
_MOST_DIGITS = 10_000  # of a Decimal, and the most that its exponent may be
_MOST_NUMBERS_READ = 1 << 31  # to count the NaNs of a value that stays in the kernel
_ABSURD_REPETITION = 100
_LONGEST_NAME = 1000
_LENGTHS = struct.Struct("<QQ")
_RAW_KINDS = "biufcmM"
_CONTAINERS: dict[str, type] = {"list": list, "tuple": tuple, "set": set, "frozenset": frozenset}
_TABLES = (pd.DataFrame, pd.Series, pd.Index)
_UNCOPIED_KINDS: dict[str, type] = {
    kind.__name__: kind for kind in (*_TABLES, *_CONTAINERS.values(), dict, str, bytes, np.ndarray)
}
_INTEGERS = [f"{kind}{bits}" for kind in ("Int", "UInt") for bits in (8, 16, 32, 64)]
_NULLABLE_NUMBERS = {"boolean", "Float32", "Float64", *_INTEGERS} | {
    f"{name.lower()}[pyarrow]" for name in ("bool", "float", "double", *_INTEGERS)
}
_STRINGS = {"str", "string"}


class WireError(Exception):
    """A value too large to send, or bytes that are not a message."""


class _NoRoom(WireError):
    def __init__(self) -> None:
        super().__init__("the value is too large or too deeply nested")


@dataclass(frozen=True)
class Reference:
    """Stands for an object that stays in the kernel."""

    key: int
    type_name: str


class Tensor(np.ndarray[Any, Any]):
    """A NumPy array that was, or will become, a torch tensor in the kernel."""


def refuse(value: Any) -> NoReturn:
    raise WireError(f"a {type(value).__name__} cannot be sent")


def _unchanged(value: Any) -> Any:
    return value


def pack(value: Any, refer: Callable[[Any], Reference] = refuse) -> list[Any]:
    """The pieces of a message. `refer` handles whatever is not plain data."""
    encoder = _Encoder(refer)
    try:
        return encoder.pack(value)
    except _NoRoom:
        if encoder.met_absurd_value():
            raise
    return _Encoder(refer, describe_parts=True).pack(value)


def send(stream: IO[bytes], value: Any, refer: Callable[[Any], Reference] = refuse) -> None:
    stream.writelines(pack(value, refer))
    stream.flush()


def receive(
    stream: IO[bytes],
    resolve: Callable[[Reference], Any] = _unchanged,
    make_tensor: Callable[[Tensor], Any] = _unchanged,
) -> Any:
    tree_size, block_size = _LENGTHS.unpack(_read(stream, _LENGTHS.size))
    _require(tree_size <= MAX_TREE_BYTES and block_size <= MAX_BLOCK_BYTES)
    tree, block = _read(stream, tree_size), _read(stream, block_size)
    _check_tree(tree)
    try:
        return _Decoder(block, resolve, make_tensor).decode(json.loads(tree), 0)
    except Exception as error:  # the sender controls every byte
        raise WireError("the message is malformed") from error


def _read(stream: IO[bytes], size: int) -> bytes:
    data = stream.read(size)
    if len(data) < size:
        raise EOFError
    return data


def _require(within_limits: bool) -> None:
    if not within_limits:
        raise _NoRoom


def _check_tree(tree: bytes) -> None:
    _require(len(tree) <= MAX_TREE_BYTES)
    _require(tree.count(b"[") + tree.count(b"{") <= MAX_CONTAINERS)


class _Encoder:
    """With `describe_parts`, it only describes the containers that the message itself holds."""

    def __init__(self, refer: Callable[[Any], Reference], *, describe_parts: bool = False) -> None:
        self.refer, self.describe_parts = refer, describe_parts
        self.blocks: list[Any] = []
        self.block_bytes = self.tree_bytes = self.text_bytes = self.containers = 0
        self.distinct_containers: dict[int, Any] = {}
        self.inside_array = False

    def pack(self, value: Any) -> list[Any]:
        tree = json.dumps(self.encode(value, 0), separators=(",", ":")).encode()
        _check_tree(tree)
        return [_LENGTHS.pack(len(tree), self.block_bytes) + tree, *self.blocks]

    def met_absurd_value(self) -> bool:
        """One that is enormous only because it holds the same few parts over and over."""
        containers = self.distinct_containers.values()
        reasonable = self.tree_bytes / _ABSURD_REPETITION
        held = 8 * sum(map(len, containers))
        if held >= reasonable:
            return False
        items = itertools.chain(
            *containers, *(c.values() for c in containers if isinstance(c, dict))
        )
        texts = {id(item): len(item) for item in items if isinstance(item, str)}
        return held + sum(texts.values()) < reasonable

    def encode(self, value: Any, depth: int) -> Any:
        if type(value) is Uncopied:
            return ["reference", value.kernel_key, ""]
        if self.describe_parts and depth == 1 and _can_be_long(value):
            return self.description(value, depth)
        if value is None or type(value) in (bool, float, str):
            return value
        _require(depth < MAX_DEPTH)
        if isinstance(value, (dict, *_CONTAINERS.values())):
            return self.container(value, depth)
        if time := self.time(value, depth):
            return time
        if isinstance(value, np.generic):
            value = _as_python(value)
        if isinstance(value, int) and value.bit_length() >= _MOST_BITS:
            return ["integer", self.encode(hex(value).encode(), depth)]
        if isinstance(value, int | float | str):
            return value
        if value is pd.NA:
            return None
        if isinstance(value, bytes):
            return ["bytes", self.raw(value, len(value))]
        if hasattr(type(value), "__array__") or _is_sparse(value):
            return self.array_or_description(value, depth)
        return self.number(value, depth) or self.reference(value)

    def container(self, value: Any, depth: int) -> Any:
        self.distinct_containers[id(value)] = value
        is_keyed = isinstance(value, dict | set | frozenset)
        if is_keyed and any(map(_arrives_unhashable, set(map(type, value)))):
            return self.reference(value)
        if isinstance(value, dict):
            return ["dict", self.each(value.keys(), depth), self.each(value.values(), depth)]
        tag = next(tag for tag, kind in _CONTAINERS.items() if isinstance(value, kind))
        return [tag, self.each(value, depth)]

    def each(self, values: Iterable[Any], depth: int) -> list[Any]:
        items = list(values)
        kinds = set(map(type, items))
        # Shared parts let a small value stand for an enormous tree, so refuse before building it.
        self.tree_bytes += len(items) * (8 if kinds == {float} else 2)
        if str in kinds and not self.describe_parts:
            self.tree_bytes += sum(len(item) for item in items if type(item) is str)
        self.containers += 1
        _require(self.tree_bytes <= MAX_TREE_BYTES and self.containers <= MAX_CONTAINERS)
        if kinds == {float} or (kinds == {int} and max(map(int.bit_length, items)) < _MOST_BITS):
            return items
        return [self.encode(item, depth + 1) for item in items]

    def reference(self, value: Any) -> Any:
        reference = self.refer(value)
        return ["reference", reference.key, reference.type_name]

    def raw(self, data: Any, size: int) -> int:
        self.block_bytes += size
        _require(self.block_bytes <= MAX_BLOCK_BYTES)
        self.blocks.append(data)
        return size

    def number(self, value: Any, depth: int) -> Any:
        if isinstance(value, complex):
            return ["complex", value.real, value.imag]
        if isinstance(value, Decimal):
            return ["decimal", str(value)] if _is_modest(value) else self.description(value, depth)
        if isinstance(value, Fraction):
            parts = value.as_integer_ratio()
            return ["fraction", *parts] if _is_modest(value) else self.description(value, depth)
        if isinstance(value, range) and not value[MAX_CONTAINERS:]:
            return ["integers", value.start, value.stop, value.step]
        if isinstance(value, pd.Interval):
            return ["interval", *self.each([value.left, value.right, value.closed], depth)]
        return None

    def time(self, value: Any, depth: int) -> Any:
        if value is pd.NaT:
            return ["no_time"]
        if isinstance(value, np.datetime64 | np.timedelta64):
            return ["numpy_time", self.array(np.asarray(value), depth)]
        if isinstance(value, pd.Timestamp):
            return ["timestamp", self.time(value.asm8, depth), _zone_of(value)]
        if isinstance(value, pd.Timedelta):
            return ["duration", self.time(value.asm8, depth)]
        if isinstance(value, pd.Period):
            return ["period", value.ordinal, value.freqstr]
        if isinstance(value, datetime.datetime):
            return ["datetime", value.isoformat(), _zone_of(value)]
        if isinstance(value, datetime.date):
            return ["date", value.isoformat()]
        if isinstance(value, datetime.time):
            return ["time_of_day", value.isoformat()]
        if isinstance(value, datetime.timedelta):
            return ["timedelta", value.days, value.seconds, value.microseconds]
        return None

    def array_or_description(self, value: Any, depth: int) -> Any:
        if self.inside_array:  # a table crosses whole or not at all
            return self.table_or_array(value, depth)
        return self.attempt(value, depth) or self.description(value, depth)

    def attempt(self, value: Any, depth: int) -> Any:
        """A table or array, or None with nothing written if it cannot cross."""
        blocks = len(self.blocks)
        used = self.block_bytes, self.tree_bytes, self.text_bytes, self.containers
        self.inside_array = True
        try:
            return self.table_or_array(value, depth)
        except Exception as error:  # a library may refuse to convert, too
            if type(error) is WireError:  # `refer` refused an item
                raise
            del self.blocks[blocks:]
            self.block_bytes, self.tree_bytes, self.text_bytes, self.containers = used
            return None
        finally:
            self.inside_array = False

    def description(self, value: Any, depth: int) -> Any:
        try:
            key = self.refer(value).key
        except WireError:
            raise _NoRoom from None
        kinds = (name for name, kind in _UNCOPIED_KINDS.items() if isinstance(value, kind))
        shape = empty = not_finite = None
        with contextlib.suppress(Exception):  # what is not known is left out
            shape = list(map(int, value.shape)) if hasattr(value, "shape") else [len(value)]
            empty = self.attempt(_without_rows(value), depth + 1)
            not_finite = _count_not_finite(value)
        return ["uncopied", key, next(kinds, "ndarray"), shape, empty, not_finite]

    def table_or_array(self, value: Any, depth: int) -> Any:
        _require(self.block_bytes + _least_bytes(value) <= MAX_BLOCK_BYTES)
        if isinstance(value, pd.api.extensions.ExtensionArray):
            value = pd.Series(value)
        if isinstance(value, _TABLES):
            _require(len(value) <= MAX_ROWS)
            return self.table(value, depth)
        if isinstance(value, np.ma.MaskedArray):
            return ["masked", *self.each([value.data, np.ma.getmaskarray(value)], depth)]
        array = self.array(_as_numpy(value), depth)
        return ["tensor", array] if isinstance(value, Tensor) or _is_tensor(value) else array

    def table(self, value: Any, depth: int) -> Any:
        if isinstance(value, pd.DataFrame):
            columns = [self.column(column, depth) for _, column in value.items()]
            return ["frame", columns, *self.each([value.columns, value.index], depth)]
        if isinstance(value, pd.Series):
            column = self.column(value, depth)
            return ["series", column, *self.each([value.name, value.index], depth)]
        if isinstance(value, pd.RangeIndex):
            return [
                "range",
                value.start,
                value.stop,
                value.step,
                self.encode(value.name, depth + 1),
            ]
        if isinstance(value, pd.MultiIndex):
            levels = value.to_frame(index=False, name=list(range(value.nlevels)))
            return ["levels", *self.each([levels, list(value.names)], depth)]
        return ["index", self.column(value, depth), self.encode(value.name, depth + 1)]

    def column(self, column: Any, depth: int) -> Any:
        dtype = column.dtype
        if isinstance(dtype, np.dtype | pd.SparseDtype):
            return self.array(np.asarray(column), depth)
        values, name = column.array, str(dtype)
        if name in _NULLABLE_NUMBERS:
            numbers = values.to_numpy(dtype.numpy_dtype, na_value=dtype.numpy_dtype.type(0))
            return ["nullable", name, *self.each([numbers, values.isna()], depth)]
        if name in _STRINGS:
            return ["text", name, self.array(values.to_numpy(object, na_value=None), depth)]
        if isinstance(dtype, pd.ArrowDtype):
            return self.column(values.__arrow_array__().to_pandas(integer_object_nulls=True), depth)
        if isinstance(dtype, pd.CategoricalDtype):
            _require(len(dtype.categories) <= MAX_CONTAINERS)
            parts = [values.codes, dtype.categories, dtype.ordered]
            return ["categories", *self.each(parts, depth)]
        if isinstance(dtype, pd.DatetimeTZDtype) and (zone := _zone(dtype.tz)) is not None:
            return ["zoned", self.array(np.asarray(values.tz_convert(None)), depth), zone]
        if isinstance(dtype, pd.PeriodDtype):
            return ["periods", self.array(values.asi8, depth), values.freqstr]
        if isinstance(dtype, pd.IntervalDtype):
            return ["intervals", *self.each([values.left, values.right, values.closed], depth)]
        return self.array(values.to_numpy(object), depth)

    def array(self, array: NDArray[Any], depth: int) -> Any:
        _require(array.nbytes <= MAX_BLOCK_BYTES)
        flat = np.ascontiguousarray(array).reshape(-1)
        if array.dtype.kind in _RAW_KINDS:
            self.raw(flat.view(np.uint8).data, flat.nbytes)
            return ["array", array.dtype.str, array.shape]
        flat = flat.astype(object, copy=False)
        # pandas compares strings only up to a NUL.
        if pd.api.types.infer_dtype(flat) != "string" or "\0" in "".join(set(flat[pd.notna(flat)])):
            return ["objects", array.shape, self.each(flat, depth)]
        # Each distinct string crosses once, outside the tree.
        codes, words = pd.factorize(flat)
        lengths = np.fromiter(map(len, words), np.int32, len(words))
        self.text_bytes += int(lengths[codes].sum(dtype=np.int64))
        _require(self.text_bytes <= _MOST_TEXT)
        text = "".join(words).encode(errors="surrogatepass")
        parts = [codes.astype(np.int32).reshape(array.shape), lengths, text]
        return ["strings", *self.each(parts, depth)]


def _can_be_long(value: Any) -> bool:
    if isinstance(value, str) and len(value) <= _LONGEST_NAME:  # a key of the message, say
        return False
    return isinstance(value, tuple(_UNCOPIED_KINDS.values()))


def _is_tensor(value: Any) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def _is_sparse(value: Any) -> bool:
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and bool(sparse.issparse(value))


def _arrives_unhashable(kind: type) -> bool:
    """A tensor can be a key, as in an optimizer's state, but an array cannot."""
    return hasattr(kind, "__array__") and not issubclass(kind, np.generic)


def _is_modest(number: Decimal | Fraction) -> bool:
    """Arithmetic on a larger one could keep the trusted side busy."""
    if isinstance(number, Fraction):
        return max(map(int.bit_length, number.as_integer_ratio())) < _MOST_BITS
    return len(str(number)) <= _MOST_DIGITS and abs(number.adjusted()) <= _MOST_DIGITS


def _as_python(number: np.generic) -> Any:
    if isinstance(number, np.floating):  # the `item` of a long double is itself
        return float(number)
    return complex(number) if isinstance(number, np.complexfloating) else number.item()


def _as_numpy(value: Any) -> Any:
    if _is_tensor(value):
        if value.dtype == sys.modules["torch"].bfloat16:
            value = value.float()
        return value.to_dense().numpy(force=True)
    return value.toarray() if _is_sparse(value) else np.asarray(value)


def _least_bytes(value: Any) -> int:
    """Known without converting it, which for a sparse matrix could take all the memory."""
    if isinstance(value, pd.DataFrame):
        return len(value) * sum(getattr(dtype, "itemsize", 1) for dtype in value.dtypes)
    item_bytes: int = getattr(getattr(value, "dtype", None), "itemsize", 1)
    return math.prod(getattr(value, "shape", ())) * item_bytes


def _without_rows(value: Any) -> Any:
    """It keeps the data types and the names of the columns."""
    if isinstance(value, _TABLES):
        return getattr(value, "iloc", value)[:0]
    if _is_tensor(value):
        return sys.modules["torch"].empty(0, dtype=value.dtype)
    return np.empty(0, value.dtype)


def _count_not_finite(value: Any) -> int:
    """Raises unless it holds only numbers. It reads a few rows at a time."""
    if _is_sparse(value):
        value = value.tocoo(copy=False).data
    elif _is_tensor(value) and value.layout != sys.modules["torch"].strided:
        value = value.to_sparse().coalesce().values()
    size = math.prod(value.shape)
    _require(size <= _MOST_NUMBERS_READ)
    rows = getattr(value, "iloc", value)
    step = max(1, (len(value) << 21) // max(size, 1))
    count = 0
    for start in range(0, len(value), step):
        part = _as_numpy(rows[start : start + step])
        if part.dtype == object and not any(isinstance(item, str) for item in part[:1].flat):
            part = part.astype(float)
        count += part.size - np.count_nonzero(np.isfinite(part))
    return int(count)


def _zone(zone: Any) -> str | float | None:
    """Its name, or else its fixed offset in seconds. Some kinds of zone have neither."""
    if name := getattr(zone, "key", None) or getattr(zone, "zone", None):  # zoneinfo's or pytz's
        return str(name)
    offset = zone.utcoffset(None)
    return None if offset is None else float(offset.total_seconds())


def _zone_of(moment: datetime.datetime) -> str | float | None:
    offset = moment.utcoffset()
    return None if offset is None else _zone(moment.tzinfo) or offset.total_seconds()


class _Decoder:
    """Has one `read_<tag>` method for each tag. Raw bytes are consumed in the tree's order."""

    def __init__(
        self, block: bytes, resolve: Callable[[Reference], Any], make_tensor: Callable[..., Any]
    ) -> None:
        self.block, self.resolve, self.make_tensor = memoryview(block), resolve, make_tensor
        self.text_budget = _MOST_TEXT

    def decode(self, node: Any, depth: int) -> Any:
        if not isinstance(node, list):
            _require(not isinstance(node, dict))
            return node
        _require(depth < 4 * MAX_DEPTH)
        tag, *parts = node

        def decode(part: Any) -> Any:
            return self.decode(part, depth + 1)

        if tag in ("set", "frozenset"):
            return _CONTAINERS[tag](_hashable_quickly(list(map(decode, parts[0]))))
        if tag in _CONTAINERS:
            return _CONTAINERS[tag](map(decode, parts[0]))
        return getattr(self, f"read_{tag}")(decode, *parts)

    def take(self, size: int) -> memoryview:
        _require(0 <= size <= len(self.block))
        taken, self.block = self.block[:size], self.block[size:]
        return taken

    def read_bytes(self, _: Any, size: int) -> bytes:
        return bytes(self.take(size))

    def read_integer(self, decode: Any, digits: Any) -> int:
        return int(decode(digits), 16)

    def read_complex(self, _: Any, real: float, imaginary: float) -> complex:
        return complex(real, imaginary)

    def read_decimal(self, _: Any, text: str) -> Decimal:
        _require(isinstance(text, str) and _is_modest(Decimal(text)))
        return Decimal(text)

    def read_fraction(self, _: Any, numerator: int, denominator: int) -> Fraction:
        _require(max(numerator.bit_length(), denominator.bit_length()) < _MOST_BITS)
        return Fraction(numerator, denominator)

    def read_integers(self, _: Any, start: int, stop: int, step: int) -> range:
        _require(len(range(start, stop, step)) <= MAX_CONTAINERS)
        return range(start, stop, step)

    def read_interval(self, decode: Any, *parts: Any) -> Any:
        return pd.Interval(*map(decode, parts))

    def read_no_time(self, _: Any) -> Any:
        return pd.NaT

    def read_numpy_time(self, decode: Any, array: Any) -> Any:
        time = decode(array)[()]
        _require(isinstance(time, np.datetime64 | np.timedelta64))
        return time

    def read_timestamp(self, decode: Any, in_utc: Any, zone: Any) -> Any:
        _require(in_utc[0] == "numpy_time")
        moment = pd.Timestamp(decode(in_utc))
        return moment if zone is None else moment.tz_localize("UTC").tz_convert(_find_zone(zone))

    def read_duration(self, decode: Any, length: Any) -> Any:
        _require(length[0] == "numpy_time")
        return pd.Timedelta(decode(length))

    def read_period(self, _: Any, ordinal: int, frequency: str) -> Any:
        return pd.Period(ordinal=ordinal, freq=_short(frequency))

    def read_datetime(self, _: Any, text: str, zone: Any) -> datetime.datetime:
        moment = datetime.datetime.fromisoformat(text)
        return moment.astimezone(_find_zone(zone)) if isinstance(zone, str) else moment

    def read_date(self, _: Any, text: str) -> datetime.date:
        return datetime.date.fromisoformat(text)

    def read_time_of_day(self, _: Any, text: str) -> datetime.time:
        return datetime.time.fromisoformat(text)

    def read_timedelta(self, _: Any, *parts: int) -> datetime.timedelta:
        return datetime.timedelta(*parts)

    def read_dict(self, decode: Any, keys: list[Any], values: list[Any]) -> Any:
        return dict(
            zip(_hashable_quickly(list(map(decode, keys))), map(decode, values), strict=True)
        )

    def read_reference(self, _: Any, key: int, type_name: str) -> Any:
        _require(isinstance(key, int) and isinstance(type_name, str))
        return self.resolve(Reference(key, type_name))

    def read_uncopied(self, decode: Any, key: int, kind_name: str, *parts: Any) -> Uncopied:
        lengths, empty, not_finite = parts
        kind, shape = _UNCOPIED_KINDS[kind_name], None if lengths is None else tuple(lengths)
        _require(len(shape or ()) <= 32)
        numbers = [key, not_finite or 0, *(shape or ())]
        _require(all(type(number) is int and 0 <= number <= sys.maxsize for number in numbers))
        facts: dict[str, Any] = {}
        if shape is not None and hasattr(kind, "shape"):
            facts |= {"shape": shape, "ndim": len(shape), "size": math.prod(shape)}
        if not_finite is not None:
            facts["not_finite"] = not_finite
        if empty is not None:
            without_rows = decode(empty)
            _require(isinstance(without_rows, kind))
            names = ["columns", "dtypes"] if kind is pd.DataFrame else ["dtype"]
            facts |= {name: getattr(without_rows, name) for name in names}
        return Uncopied(key, kind, shape, facts)

    def read_array(self, _: Any, dtype_name: str, shape: list[int]) -> Any:
        dtype = np.dtype(_short(dtype_name))
        _require(dtype.kind in _RAW_KINDS)
        data = self.take(_count(shape) * dtype.itemsize)
        return np.frombuffer(data, dtype).reshape(shape).copy()

    def read_tensor(self, decode: Any, array: Any) -> Any:
        return self.make_tensor(decode(array).view(Tensor))

    def read_masked(self, decode: Any, *parts: Any) -> Any:
        values, mask = map(decode, parts)
        _require(type(values) is type(mask) is np.ndarray and values.shape == mask.shape)
        return np.ma.MaskedArray(values, mask)

    def read_objects(self, decode: Any, shape: list[int], items: list[Any]) -> Any:
        _require(_count(shape) == len(items))
        return np.fromiter(map(decode, items), object, len(items)).reshape(shape)

    def read_strings(self, decode: Any, *parts: Any) -> Any:
        codes, lengths, data = map(decode, parts)
        _require(lengths.dtype == codes.dtype == np.int32 and lengths.min() >= 0)
        _require(lengths.ndim == 1 and len(lengths) <= len(data) + 1)
        self.text_budget -= int(lengths[codes].sum(dtype=np.int64))
        _require(self.text_budget >= 0)
        text = data.decode(errors="surrogatepass")
        bounds = itertools.pairwise([0, *np.cumsum(lengths).tolist()])
        words = np.array([*(text[start:end] for start, end in bounds), None], dtype=object)
        return words[codes.reshape(-1)].reshape(codes.shape)

    def read_nullable(self, decode: Any, name: str, *parts: Any) -> Any:
        _require(name in _NULLABLE_NUMBERS)
        numbers, missing = map(decode, parts)
        array: Any = pd.array(numbers, dtype=name)
        array[missing] = pd.NA
        return array

    def read_text(self, decode: Any, name: str, array: Any) -> Any:
        _require(name in _STRINGS)
        return pd.array(decode(array), dtype=name)

    def read_zoned(self, decode: Any, in_utc: Any, zone: Any) -> Any:
        _require(in_utc[0] == "array")
        return pd.DatetimeIndex(decode(in_utc), tz="UTC").tz_convert(_find_zone(zone)).array

    def read_periods(self, decode: Any, ordinals: Any, frequency: str) -> Any:
        _require(ordinals[0] == "array")
        return pd.PeriodIndex.from_ordinals(decode(ordinals), freq=_short(frequency)).array

    def read_intervals(self, decode: Any, *parts: Any) -> Any:
        return pd.arrays.IntervalArray.from_arrays(*map(decode, parts))

    def read_categories(self, decode: Any, *parts: Any) -> Any:
        codes, labels, ordered = map(decode, parts)
        _require(len(labels) <= MAX_CONTAINERS)
        return pd.Categorical.from_codes(codes, labels, ordered)

    def read_range(self, decode: Any, start: int, stop: int, step: int, name: Any = None) -> Any:
        _require(len(range(start, stop, step)) <= MAX_ROWS)
        return pd.RangeIndex(start, stop, step, name=decode(name))

    def read_index(self, decode: Any, *parts: Any) -> Any:
        values, name = map(decode, parts)
        return pd.Index(values, dtype=values.dtype, name=name, tupleize_cols=False)

    def read_levels(self, decode: Any, frame: Any, names: Any) -> Any:
        return pd.MultiIndex.from_frame(decode(frame), names=decode(names))

    def read_series(self, decode: Any, *parts: Any) -> Any:
        values, name, index = map(decode, parts)
        _require(len(values) == len(index))
        return pd.Series(values, index=index, dtype=values.dtype, name=name, copy=False)

    def read_frame(self, decode: Any, columns: list[Any], *axes: Any) -> Any:
        arrays = list(map(decode, columns))
        names, index = map(decode, axes)
        _require(len(names) == len(arrays) and all(len(array) == len(index) for array in arrays))
        series = {i: pd.Series(a, dtype=a.dtype, copy=False) for i, a in enumerate(arrays)}
        frame = pd.DataFrame(series, index=pd.RangeIndex(len(index)), copy=False)
        frame.columns, frame.index = names, index
        return frame


def _short(name: str) -> str:
    _require(isinstance(name, str) and len(name) < 16)
    return name


def _find_zone(zone: str | float) -> datetime.tzinfo:
    """Not through pandas, which would also take the path of any file."""
    if isinstance(zone, str):
        return zoneinfo.ZoneInfo(zone)
    return datetime.timezone(datetime.timedelta(seconds=zone))


def _hashable_quickly(keys: list[Any]) -> list[Any]:
    """Numbers can be chosen to share a hash, and filing those takes quadratic time."""
    _require(max(Counter(map(hash, keys)).values(), default=0) <= _MOST_EQUAL_HASHES)
    return keys


def _count(shape: list[int]) -> int:
    _require(len(shape) <= 32 and all(type(n) is int and 0 <= n <= MAX_BLOCK_BYTES for n in shape))
    return math.prod(shape)

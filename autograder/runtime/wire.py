"""Values as size-capped, typed bytes. Decoding builds only plain data and never unpickles.

A message is two lengths, a JSON tree and a block of raw bytes. In the tree, None, booleans, numbers
and strings stand for themselves, and everything else is a list that starts with its tag.
"""

import datetime
import itertools
import json
import math
import struct
import sys
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import IO, Any, NoReturn

import numpy as np
import pandas as pd
from numpy.typing import NDArray

MAX_TREE_BYTES = 32 << 20
MAX_BLOCK_BYTES = 256 << 20
MAX_CONTAINERS = 1_000_000
MAX_ROWS = 50_000_000
MAX_DEPTH = 40
_MOST_EQUAL_HASHES = 256
_LENGTHS = struct.Struct("<QQ")
_RAW_KINDS = "biufcmM"
_CONTAINERS: dict[str, type] = {"list": list, "tuple": tuple, "set": set}


class WireError(Exception):
    """A value too large to send, or bytes that are not a message."""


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
    tree = json.dumps(encoder.encode(value, 0), separators=(",", ":")).encode()
    _check_tree(tree)
    return [_LENGTHS.pack(len(tree), encoder.size) + tree, *encoder.blocks]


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
        raise WireError("the value is too large or too deeply nested")


def _check_tree(tree: bytes) -> None:
    _require(len(tree) <= MAX_TREE_BYTES)
    _require(tree.count(b"[") + tree.count(b"{") <= MAX_CONTAINERS)


class _Encoder:
    def __init__(self, refer: Callable[[Any], Reference]) -> None:
        self.refer = refer
        self.blocks: list[Any] = []
        self.size = self.least_tree_bytes = self.containers = 0

    def encode(self, value: Any, depth: int) -> Any:
        if value is None or type(value) in (bool, float, str):
            return value
        _require(depth < MAX_DEPTH)
        if isinstance(value, np.datetime64 | datetime.date) or value is pd.NaT:
            return ["time", str(value)]
        if isinstance(value, np.generic):
            return self.encode(value.item(), depth + 1)
        if isinstance(value, int):
            _require(value.bit_length() < 10_000)
            return value
        if isinstance(value, float | str):
            return value
        if value is pd.NA:
            return None
        if isinstance(value, bytes):
            return ["bytes", self.raw(value, len(value))]
        if isinstance(value, dict):
            return ["dict", *(self.each(part, depth) for part in (value.keys(), value.values()))]
        if isinstance(value, list | tuple | set | frozenset):
            tag = next((t for t, kind in _CONTAINERS.items() if isinstance(value, kind)), "set")
            return [tag, self.each(value, depth)]
        return self.table(value, depth) or self.numeric(value, depth) or self.reference(value)

    def each(self, values: Any, depth: int) -> list[Any]:
        # Shared parts let a small value stand for an enormous tree, so refuse before building it.
        self.least_tree_bytes += sum(len(v) + 2 if type(v) is str else 2 for v in values)
        self.containers += 1
        _require(self.least_tree_bytes <= MAX_TREE_BYTES and self.containers <= MAX_CONTAINERS)
        return [self.encode(value, depth + 1) for value in values]

    def reference(self, value: Any) -> Any:
        reference = self.refer(value)
        return ["reference", reference.key, reference.type_name]

    def raw(self, data: Any, size: int) -> int:
        self.size += size
        _require(self.size <= MAX_BLOCK_BYTES)
        self.blocks.append(data)
        return size

    def table(self, value: Any, depth: int) -> Any:
        if isinstance(value, pd.DataFrame):
            columns = [self.column(column, depth) for _, column in value.items()]
            return ["frame", columns, *self.each([value.columns, value.index], depth)]
        if isinstance(value, pd.Series):
            return [
                "series",
                self.column(value, depth),
                *self.each([value.name, value.index], depth),
            ]
        if isinstance(value, pd.RangeIndex):
            return ["range", value.start, value.stop, value.step]
        if isinstance(value, pd.MultiIndex):
            levels = value.to_frame(index=False, name=list(range(value.nlevels)))
            return ["levels", *self.each([levels, list(value.names)], depth)]
        if isinstance(value, pd.Index):
            return ["index", self.column(value, depth), self.encode(value.name, depth + 1)]
        if isinstance(value, pd.api.extensions.ExtensionArray):
            return self.table(pd.Series(value), depth)
        return None

    def column(self, column: Any, depth: int) -> Any:
        dtype = column.dtype
        if isinstance(dtype, np.dtype):
            return self.array(column.to_numpy(), depth)
        if isinstance(dtype, pd.CategoricalDtype):
            labels = dtype.categories
            labels = labels.astype(str) if isinstance(labels, pd.IntervalIndex) else labels
            return ["categories", *self.each([column.array.codes, labels, dtype.ordered], depth)]
        if isinstance(dtype, pd.SparseDtype):
            return self.array(np.asarray(column), depth)
        name = str(dtype)
        if name in _NULLABLE_DTYPES:
            return ["nullable", name, self.array(column.to_numpy(object, na_value=None), depth)]
        return self.array(column.astype(str).to_numpy(object), depth)

    def numeric(self, value: Any, depth: int) -> Any:
        torch, sparse = sys.modules.get("torch"), sys.modules.get("scipy.sparse")
        if isinstance(value, Tensor):
            return ["tensor", self.array(np.asarray(value), depth)]
        if torch and isinstance(value, torch.Tensor):
            value = value.float() if value.dtype == torch.bfloat16 else value
            return ["tensor", self.array(value.to_dense().numpy(force=True), depth)]
        if sparse and sparse.issparse(value):
            _require(math.prod(value.shape) * value.dtype.itemsize <= MAX_BLOCK_BYTES)
            return self.array(value.toarray(), depth)
        if hasattr(type(value), "__array__"):
            return self.array(np.asarray(value), depth)
        return None

    def array(self, array: NDArray[Any], depth: int) -> Any:
        _require(array.nbytes <= MAX_BLOCK_BYTES)
        flat = np.ascontiguousarray(array).reshape(-1)
        if array.dtype.kind in _RAW_KINDS:
            self.raw(flat.view(np.uint8).data, flat.nbytes)
            return ["array", array.dtype.str, array.shape]
        flat = flat.astype(object, copy=False)
        # pandas compares strings only up to a NUL.
        if pd.api.types.infer_dtype(flat) != "string" or "\0" in "".join(flat[pd.notna(flat)]):
            return ["objects", array.shape, self.each(flat, depth)]
        # Each distinct string crosses once, outside the tree.
        codes, words = pd.factorize(flat)
        text = "".join(words).encode(errors="surrogatepass")
        lengths = np.fromiter(map(len, words), np.int32, len(words))
        parts = [codes.astype(np.int32).reshape(array.shape), lengths, text]
        return ["strings", *self.each(parts, depth)]


_NULLABLE_DTYPES = {"str", "string", "boolean", "Float32", "Float64"} | {
    f"{kind}{bits}" for kind in ("Int", "UInt") for bits in (8, 16, 32, 64)
}


class _Decoder:
    """Has one `read_<tag>` method for each tag. Raw bytes are consumed in the tree's order."""

    def __init__(
        self, block: bytes, resolve: Callable[[Reference], Any], make_tensor: Callable[..., Any]
    ) -> None:
        self.block, self.resolve, self.make_tensor = memoryview(block), resolve, make_tensor
        self.text_budget = 4 * MAX_BLOCK_BYTES

    def decode(self, node: Any, depth: int) -> Any:
        if not isinstance(node, list):
            _require(not isinstance(node, dict))
            return node
        _require(depth < 4 * MAX_DEPTH)
        tag, *parts = node

        def decode(part: Any) -> Any:
            return self.decode(part, depth + 1)

        if tag == "set":
            return set(_hashable_quickly(list(map(decode, parts[0]))))
        if tag in _CONTAINERS:
            return _CONTAINERS[tag](map(decode, parts[0]))
        return getattr(self, f"read_{tag}")(decode, *parts)

    def take(self, size: int) -> memoryview:
        _require(0 <= size <= len(self.block))
        taken, self.block = self.block[:size], self.block[size:]
        return taken

    def read_bytes(self, _: Any, size: int) -> bytes:
        return bytes(self.take(size))

    def read_time(self, _: Any, text: str) -> Any:
        return pd.Timestamp(text[:64])

    def read_dict(self, decode: Any, keys: list[Any], values: list[Any]) -> Any:
        return dict(
            zip(_hashable_quickly(list(map(decode, keys))), map(decode, values), strict=True)
        )

    def read_reference(self, _: Any, key: int, type_name: str) -> Any:
        _require(isinstance(key, int) and isinstance(type_name, str))
        return self.resolve(Reference(key, type_name))

    def read_array(self, _: Any, dtype_name: str, shape: list[int]) -> Any:
        _require(isinstance(dtype_name, str) and len(dtype_name) < 16)
        dtype = np.dtype(dtype_name)
        _require(dtype.kind in _RAW_KINDS)
        data = self.take(_count(shape) * dtype.itemsize)
        return np.frombuffer(data, dtype).reshape(shape).copy()

    def read_tensor(self, decode: Any, array: Any) -> Any:
        return self.make_tensor(decode(array).view(Tensor))

    def read_objects(self, decode: Any, shape: list[int], items: list[Any]) -> Any:
        _require(_count(shape) == len(items))
        return np.fromiter(map(decode, items), object, len(items)).reshape(shape)

    def read_strings(self, decode: Any, *parts: Any) -> Any:
        codes, lengths, data = map(decode, parts)
        _require(lengths.dtype == codes.dtype == np.int32 and lengths.min() >= 0)
        _require(lengths.ndim == 1 and len(lengths) <= len(data) + 1)
        # Some string dtypes store every repeat in full.
        self.text_budget -= int(lengths[codes].sum(dtype=np.int64))
        _require(self.text_budget >= 0)
        text = data.decode(errors="surrogatepass")
        bounds = itertools.pairwise([0, *np.cumsum(lengths).tolist()])
        words = np.array([*(text[start:end] for start, end in bounds), None], dtype=object)
        return words[codes.reshape(-1)].reshape(codes.shape)

    def read_nullable(self, decode: Any, name: str, array: Any) -> Any:
        _require(name in _NULLABLE_DTYPES)
        return pd.array(decode(array), dtype=name)

    def read_categories(self, decode: Any, *parts: Any) -> Any:
        codes, labels, ordered = map(decode, parts)
        _require(len(labels) <= MAX_CONTAINERS)
        return pd.Categorical.from_codes(codes, labels, ordered)

    def read_range(self, _: Any, start: int, stop: int, step: int) -> Any:
        _require(len(range(start, stop, step)) <= MAX_ROWS)
        return pd.RangeIndex(start, stop, step)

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


def _hashable_quickly(keys: list[Any]) -> list[Any]:
    """Numbers can be chosen to share a hash, and filing those takes quadratic time."""
    _require(max(Counter(map(hash, keys)).values(), default=0) <= _MOST_EQUAL_HASHES)
    return keys


def _count(shape: list[int]) -> int:
    _require(len(shape) <= 32 and all(type(n) is int and 0 <= n <= MAX_BLOCK_BYTES for n in shape))
    return math.prod(shape)

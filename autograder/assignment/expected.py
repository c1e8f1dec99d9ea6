"""expected.json: counts, shapes and sample values that checks recorded from the solution."""

import datetime
import json
import math
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from autograder.assignment.model import Assignment
from autograder.errors import AssignmentError

EXPECTED_FILE = "expected.json"
_LONGEST_VALUE = 10_000  # characters; more than this is a solution, not a sample
# Format 1 is plain JSON. Format 2 adds {"$tag": content} for each type that JSON lacks, and a file
# takes it only when it needs one.
_TAGGED_FORMAT = 2
_COLLECTIONS: dict[str, type] = {"$tuple": tuple, "$set": set, "$frozenset": frozenset}
_WRITTEN_AS_TEXT: dict[str, tuple[type, Callable[[str], Any]]] = {
    "$float": (float, float),  # NaN and infinity
    "$complex": (complex, complex),
    "$decimal": (Decimal, Decimal),
    "$fraction": (Fraction, Fraction),
    "$datetime": (datetime.datetime, datetime.datetime.fromisoformat),
    "$date": (datetime.date, datetime.date.fromisoformat),
    "$time": (datetime.time, datetime.time.fromisoformat),
}


class ExpectedValues(Struct, kw_only=True, omit_defaults=True):
    format: int
    checksums: dict[str, str]
    public: dict[str, Any] = {}
    hidden: dict[str, Any] = {}
    recording: bool = False
    compares: bool = False  # a check uses `like_solution`, so grading needs `solution_values`
    # These are left out of expected.json, and come from a run of the solution:
    solution_values: dict[str, bytes] = {}
    copyable: list[str] = []  # checks that pass on values which a student can read

    def look_up(self, hidden: bool, key: str, value: Any) -> Any:
        values = self.hidden if hidden else self.public
        if self.recording:
            self._record(values, key, value)
        if key not in values:
            raise AssignmentError(
                f"{EXPECTED_FILE} has no value for {key!r}, since the check did not ask for it "
                "when it ran on the solution. Ask for the same keys whatever the answer is."
            )
        return _restored(values[key]) if self.format >= _TAGGED_FORMAT else values[key]

    def to_json(self) -> bytes:
        stored = replace(self, compares=bool(self.solution_values), solution_values={}, copyable=[])
        return msgspec.json.format(msgspec.json.encode(stored)) + b"\n"

    def _record(self, values: dict[str, Any], key: str, value: Any) -> None:
        if not isinstance(key, str):
            raise AssignmentError(f"expected({key!r}, ...) needs a string as its key.")
        try:
            stored = _stored(value)
        except TypeError as error:
            raise AssignmentError(
                f"expected({key!r}, ...) cannot record {error}. Give it numbers, strings or times, "
                "alone or in a list, tuple, set, dict, array or Series."
            ) from None
        if (length := len(json.dumps(stored))) > _LONGEST_VALUE:
            raise AssignmentError(
                f"expected({key!r}, ...) was given {length:,} characters of JSON, and records at "
                f"most {_LONGEST_VALUE:,}. Record a few of the values, or a sum or mean."
            )
        if values.setdefault(key, stored) != stored:
            raise AssignmentError(f"Two checks record different values as {key!r}. Rename one.")
        if _has_tags(stored):
            self.format = _TAGGED_FORMAT


def start_recording(assignment: Assignment) -> ExpectedValues:
    return ExpectedValues(format=1, checksums=assignment.checksums(), recording=True)


def read_expected(assignment: Assignment) -> ExpectedValues | None:
    """None if the file is missing, damaged or older than the master, data or checks."""
    try:
        stored = msgspec.json.decode(
            (assignment.root / EXPECTED_FILE).read_bytes(), type=ExpectedValues
        )
    except (FileNotFoundError, msgspec.DecodeError):
        return None
    is_current = stored.format <= _TAGGED_FORMAT and stored.checksums == assignment.checksums()
    return stored if is_current else None


def _stored(value: Any, *, exact: bool = False) -> Any:
    """Keys and the members of a set are looked up, so they are kept `exact`."""
    value = _as_python(value)
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float) and math.isfinite(value):
        # Ten digits are the same on every machine. A whole number needs no rounding.
        return float(value if exact or value.is_integer() else f"{value:.10g}")
    if isinstance(value, list):
        return [_stored(item) for item in value]
    if isinstance(value, dict):
        if all(isinstance(key, str) and not key.startswith("$") for key in value):
            return {str(key): _stored(item) for key, item in value.items()}
        return {"$dict": [[_stored(key, exact=True), _stored(item)] for key, item in value.items()]}
    if isinstance(value, tuple):
        return {"$tuple": [_stored(item, exact=exact) for item in value]}
    if isinstance(value, set | frozenset):
        members = sorted((_stored(item, exact=True) for item in value), key=json.dumps)
        return {"$set" if isinstance(value, set) else "$frozenset": members}
    if isinstance(value, datetime.timedelta):
        return {"$timedelta": [value.days, value.seconds, value.microseconds]}
    for tag, (kind, _) in _WRITTEN_AS_TEXT.items():
        if isinstance(value, kind) and type(value).__name__ != "NaTType":
            return {tag: str(value)}
    raise TypeError(f"a {type(value).__name__}")


def _as_python(value: Any) -> Any:
    """Arrays and Series become lists, and NumPy's scalars become Python's."""
    kind = type(value)
    if not hasattr(kind, "tolist"):
        return value
    if kind.__module__ == "numpy" and value.dtype.kind in "mM":  # nanoseconds would be integers
        value = value.astype(f"{value.dtype.kind}8[us]")
    return value.tolist()


def _has_tags(stored: Any) -> bool:
    if isinstance(stored, dict):
        return any(key.startswith("$") or _has_tags(item) for key, item in stored.items())
    return isinstance(stored, list) and any(map(_has_tags, stored))


def _restored(stored: Any) -> Any:
    if isinstance(stored, list):
        return [_restored(item) for item in stored]
    if not isinstance(stored, dict):
        return stored
    tag = next(iter(stored), "")
    if tag in _COLLECTIONS:
        return _COLLECTIONS[tag](_restored(stored[tag]))
    if tag in _WRITTEN_AS_TEXT:
        _, parse = _WRITTEN_AS_TEXT[tag]
        return parse(stored[tag])
    if tag == "$dict":
        return dict(_restored(stored[tag]))
    if tag == "$timedelta":
        return datetime.timedelta(*stored[tag])
    return {key: _restored(item) for key, item in stored.items()}

"""expected.json: counts, shapes and sample values that checks recorded from the solution."""

import json
from typing import Any

import msgspec
from msgspec import Struct

from autograder.assignment.model import Assignment

EXPECTED_FILE = "expected.json"
_LONGEST_VALUE = 10_000  # characters; more than this is a solution, not a sample


class ExpectedValues(Struct, kw_only=True, omit_defaults=True):
    format: int
    checksums: dict[str, str]
    public: dict[str, Any] = {}
    hidden: dict[str, Any] = {}
    recording: bool = False

    def look_up(self, hidden: bool, key: str, value: Any) -> Any:
        values = self.hidden if hidden else self.public
        if self.recording:
            text = json.dumps(value, default=lambda array: array.tolist(), allow_nan=False)
            if len(text) > _LONGEST_VALUE:
                raise ValueError(f"{key!r} is too large for expected.json. Keep a few values.")
            # Ten digits are the same on every machine.
            plain = json.loads(text, parse_float=lambda digits: float(f"{float(digits):.10g}"))
            if values.setdefault(key, plain) != plain:
                raise ValueError(f"Two checks record different values as {key!r}.")
        return values[key]

    def to_json(self) -> bytes:
        return msgspec.json.format(msgspec.json.encode(self)) + b"\n"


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
    return stored if stored.checksums == assignment.checksums() else None

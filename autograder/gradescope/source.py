"""What `build` leaves in gradescope.zip for the runner."""

from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from autograder.assignment.expected import ExpectedValues
from autograder.assignment.model import Assignment
from autograder.platforms.extensions import Extension

SOURCE_FILE = "source.json"
FOLDER = "assignment"
FORMAT = 1


class Source(Struct, kw_only=True):
    format: int
    assignment: Assignment
    expected: ExpectedValues
    solution_scores: dict[str, float | None]
    timeout_minutes: float
    extensions: list[Extension]


def read_source(folder: Path) -> Source:
    source = msgspec.json.decode((folder / SOURCE_FILE).read_bytes(), type=Source)
    source.assignment = replace(source.assignment, folder=str(folder / FOLDER))
    return source


def last_start_seconds(timeout_minutes: float) -> float:
    """No question is begun after this, so that those before it still get their hidden checks."""
    return timeout_minutes * 60 * 0.65


def stop_seconds(timeout_minutes: float) -> float:
    return timeout_minutes * 60 * 0.92

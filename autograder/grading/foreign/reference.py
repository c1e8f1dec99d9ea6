"""What the run of the solution tells about a course's tests. It is kept as expected values."""

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from autograder.assignment.expected import ExpectedValues
from autograder.assignment.model import Assignment
from autograder.records.limits import Limits

_LEEWAY = 5  # how many times the whole solution's time one cell may take
_STEP_SECONDS = 30  # coarse, so that two builds agree
_SOLUTION_SECONDS = 600


class Reference(Struct, omit_defaults=True):
    cell_seconds: float = 0
    in_sequence: bool = False  # tests rely on what earlier hidden tests leave behind
    not_scores: list[str] = []  # cases that end in a NumPy number that is no partial credit
    failing: list[str] = []  # cases that the solution does not pass

    @classmethod
    def of(cls, expected: ExpectedValues) -> "Reference":
        if expected.recording:
            return cls(cell_seconds=_SOLUTION_SECONDS)
        return msgspec.convert(expected.public | expected.hidden, cls)

    def record(self, expected: ExpectedValues, seconds: float) -> None:
        expected.public["cell_seconds"] = seconds * _LEEWAY // _STEP_SECONDS * _STEP_SECONDS
        expected.public["not_scores"] = self.not_scores
        expected.hidden |= {"in_sequence": self.in_sequence, "failing": self.failing}

    def with_room(self, assignment: Assignment) -> Assignment:
        """A slow solution raises our limits, unless the course has lowered them."""
        limits = assignment.settings.limits
        seconds = self.cell_seconds if limits.cell_seconds >= Limits().cell_seconds else 0
        roomy = replace(
            limits,
            cell_seconds=max(limits.cell_seconds, seconds),
            submission_seconds=max(limits.submission_seconds, 3 * seconds),
            processes=limits.processes + 2 * len(assignment.questions),  # the forks
        )
        return replace(assignment, settings=replace(assignment.settings, limits=roomy))

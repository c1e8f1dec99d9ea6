"""Recorded reasons why a grade is not final yet."""

from typing import Literal

from msgspec import Struct

# What grading itself can find. The scores beside such a hold are what the checks gave.
HoldKind = Literal[
    "other_assignment",  # the work is not an answer to this assignment
    "solution_fails",  # points were lost on a test that the solution fails here too
    "missing_file",  # a file that the student must write was not handed in
    "machine",  # trouble on the grader's machine, so another try can help
]


class Hold(Struct, frozen=True, kw_only=True):
    kind: HoldKind
    cause: str  # a whole sentence, for staff
    question: str = ""  # empty where it concerns the whole submission
    points: float = 0  # how many of the lost points are in doubt, where that is known

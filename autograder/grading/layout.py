"""Where the questions are in a submitted notebook. headings.py and alignment.py find that out."""

from dataclasses import dataclass, field

from autograder.records.results import Cell

OURS = 0  # the number of a cell that the student did not hand in, and is not shown


@dataclass(frozen=True)
class Span:
    start: int
    end: int  # the question's checks run once the cells before this one have
    doubt: str = ""  # why a person should look, unless the question earns full marks anyway
    other_end: int | None = None  # it is checked here too, and keeps the better score
    test_cells: int = 0  # how many of its last cells are tests, which hidden checks replace


@dataclass
class Layout:
    cells: list[Cell]  # with any that had to be added
    spans: dict[str, Span] = field(default_factory=dict)
    origins: dict[str, int] = field(default_factory=dict)  # id of a template's cell -> its index
    blank_answers: set[int] = field(default_factory=set)  # beyond those equal to the template's
    adaptations: list[str] = field(default_factory=list)

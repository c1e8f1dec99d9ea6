"""Searching what students receive for the files and rows of holdout/."""

import re
from collections import Counter
from collections.abc import Mapping

from autograder.assignment.model import Assignment
from autograder.authoring.archives import text_of, unpacked
from autograder.errors import AssignmentError
from autograder.files import read_files

_SHORTEST_FILE = 12  # bytes
_TABLES = (".csv", ".tsv", ".jsonl")
_ZEROS_AFTER_POINT = re.compile(r"\.0+\b")
_SAME_SPELLING = str.maketrans(";\t|", ",,,", "\"' \r")


def require_rows_unseen(assignment: Assignment, received: Mapping[str, bytes]) -> None:
    """`received` has every file that students get, those inside archives included."""
    # A cut keeps equal rows together, except where they are separate cases.
    cut = [entry.split.name for entry in assignment.settings.data if entry.split]
    other_half = {f"holdout/{name}": f"data/{name}" for name in cut}
    rows, names_by_content = {}, {}
    for file, whole in read_files(assignment.files("holdout")).items():
        if len(whole) >= _SHORTEST_FILE:
            names_by_content[whole] = file
        for name, content in unpacked(file, whole):
            if name.endswith(_TABLES):
                rows[name] = _rows(content)
    for other, content in received.items():
        if content in names_by_content:
            raise _refusal(other, f"a copy of {names_by_content[content]}")
        tables = [name for name in rows if rows[name] and other != other_half.get(name)]
        lines = Counter(_lines(other, content) if tables else ())
        # Tables of few distinct values repeat rows by chance, within one file as across two.
        repeated = sum(count for line, count in lines.items() if count > 1 and "," in line)
        for name in tables:
            by_chance = 3 * len(rows[name]) * repeated / max(lines.total(), 1)
            if (shared := len(rows[name] & lines.keys())) > by_chance + (5 if repeated else 0):
                raise _refusal(other, f"{shared} of the rows of {name}")


def _rows(table: bytes) -> set[str]:
    # A single column of labels identifies nothing.
    return {row for row in _lines("", table)[1:] if "," in row.strip(",")}


def _lines(name: str, content: bytes) -> list[str]:
    """Spelt alike, whichever separator and quotes they have, and whether 5 is written 5.0."""
    text = text_of(name, content).translate(_SAME_SPELLING)
    return _ZEROS_AFTER_POINT.sub("", text).split("\n")


def _refusal(other: str, what: str) -> AssignmentError:
    return AssignmentError(
        f"{other}, which students receive, holds {what}. Remove it from one of the two."
    )

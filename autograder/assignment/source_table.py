"""Reading a table as people save it, so that it can be written again as plain CSV."""

import csv
import gzip
import io
import re
import zlib
from collections import Counter
from itertools import compress
from pathlib import Path

from autograder.errors import AssignmentError
from autograder.tables import SEPARATORS, NumberedRow, Row, TableError, decoded, numbered_rows

_SPACES = " \xa0\u202f"
_DIGIT = re.compile(r"\d")
_PLAIN_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_LOOKS_NUMERIC = re.compile(rf"[-+\u2212($€£{_SPACES}]*\d[\d.,'{_SPACES}]*([eE][+-]?\d+)?[%$€£)]?")
_SPELLINGS = {  # by decimal mark
    mark: re.compile(
        rf"[-+\u2212]?([1-9]\d{{0,2}}([{other}'{_SPACES}]\d{{3}})+|\d*)([{mark}]\d*)?([eE][+-]?\d+)?"
    )
    for mark, other in (".,", ",.")
}


def read_source_table(path: Path) -> list[Row]:
    """The header and the rows as text, with numbers spelt as pandas reads them."""
    content = path.read_bytes()
    try:
        text = decoded(
            path, gzip.decompress(content) if path.suffix == ".gz" else content, "utf-8-sig"
        )
        lines = text[:100_000].splitlines()
        separator = max(SEPARATORS, key=lambda mark: _consistency(lines, mark))
        rows = list(numbered_rows(path, io.StringIO(text, newline=None), separator))
    except (OSError, EOFError, zlib.error) as error:
        raise AssignmentError(f"{path} is not a whole gzip file. Compress it again.") from error
    except TableError as error:
        raise AssignmentError(str(error)) from error
    header, body = _header_and_body(path, rows)
    return [header, *_with_plain_numbers(path, header, body, separator)]


def _consistency(lines: list[str], separator: str) -> tuple[int, bool]:
    """How many lines it cuts into the same number of cells. Decimal commas can tie with it."""
    widths = Counter(len(row) for row in csv.reader(lines, delimiter=separator) if len(row) > 1)
    # In a tie, a comma wins only if nothing cuts any line.
    wins_a_tie = not widths if separator == "," else bool(widths)
    return max(widths.values(), default=0), wins_a_tie


def _header_and_body(path: Path, rows: list[NumberedRow]) -> tuple[Row, list[NumberedRow]]:
    """Leaves out a title above the header, repeats of the header, and columns that are empty."""
    filled = max((len(row) - row.count("") for _, row in rows), default=0)
    start = next((i for i, (_, row) in enumerate(rows) if 2 * sum(map(bool, row)) > filled), 0)
    if len(rows) - start < 3:
        raise AssignmentError(f"{path} needs a header and at least two rows.")
    line, header = rows[start]
    if all(_PLAIN_NUMBER.fullmatch(name) for name in header) and header[:2] != ("0", "1"):
        raise AssignmentError(f"{path}, line {line} holds numbers. Add a header above it.")
    body = [numbered for numbered in rows[start + 1 :] if numbered[1] != header]
    width = max(place for place, name in enumerate(header, 1) if name)
    for line, row in body:
        if len(row) < width or any(row[width:]):
            raise AssignmentError(
                f"{path}, line {line} has {len(row)} values, but the header has {width}. "
                "Remove any note or total, and put quotes around a value that holds a separator."
            )
    kept = [bool(header[i]) or any(row[i] for _, row in body) for i in range(width)]
    if not all(kept) or any(len(row) > width for _, row in body):
        body = [(line, tuple(compress(row, kept))) for line, row in body]
    return tuple(compress(header, kept)), body


def _with_plain_numbers(
    path: Path, header: Row, body: list[NumberedRow], separator: str
) -> list[Row]:
    """The whole file has one decimal mark, so any cell can settle what 1,234 or 1.234 means."""
    numbers = {}
    for place in range(len(header)):
        cells = set(filter(_DIGIT.search, {row[place] for _, row in body}))
        if all(map(_LOOKS_NUMERIC.fullmatch, cells)) and not all(map(_is_other_code, cells)):
            numbers[place] = {cell for cell in cells if not cell.isdigit()}
    marked = {cell for cells in numbers.values() for cell in cells}
    fitting = [mark for mark, form in _SPELLINGS.items() if all(map(form.fullmatch, marked))]
    if "." in fitting and separator != ";" and all(map(_PLAIN_NUMBER.fullmatch, marked)):
        return [row for _, row in body]

    def refuse(cells: set[str], problem: str) -> AssignmentError:
        line, place, cell = next(
            (line, i, row[i]) for line, row in body for i in numbers if row[i] in cells
        )
        return AssignmentError(
            f"{path}, line {line}: {cell!r} in column {header[place]} {problem}. Save the file "
            "with commas between values and plain numbers, such as 1234.5."
        )

    if not fitting:
        misfits = [{c for c in marked if not form.fullmatch(c)} for form in _SPELLINGS.values()]
        raise refuse(min(misfits, key=len), "is not written like the other numbers")
    plain = {cell: _plain(cell, fitting[0]) for cell in marked}
    if unclear := {cell for cell in marked if _plain(cell, fitting[-1]) != plain[cell]}:
        raise refuse(unclear, "could have a decimal mark or a thousands separator")
    respelt = [plain if place in numbers else {} for place in range(len(header))]
    return [tuple(map(dict.get, respelt, row, row)) for _, row in body]


def _is_other_code(cell: str) -> bool:
    """Such as a date with dots, an address on a network or a telephone number."""
    is_spelt = any(form.fullmatch(cell) for form in _SPELLINGS.values())
    return not is_spelt and not re.search(r"[%$€£]", cell)


def _plain(cell: str, mark: str) -> str:
    grouping = f"[{',' if mark == '.' else '.'}'{_SPACES}]"
    return re.sub(grouping, "", cell).replace(mark, ".").replace("\u2212", "-")

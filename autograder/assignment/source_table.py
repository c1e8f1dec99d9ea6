"""Reading a table as people save it, so that it can be written again as plain CSV."""

import csv
import gzip
import io
import re
import zlib
from collections import Counter
from pathlib import Path

from autograder.errors import AssignmentError

_SEPARATORS = ",;\t|"
_SPACES = " \xa0\u202f"
_PLAIN_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_LOOKS_NUMERIC = re.compile(rf"[-+\u2212($€£{_SPACES}]*\d[\d.,'{_SPACES}]*([eE][+-]?\d+)?[%$€£)]?")
_SPELLINGS = {  # by decimal mark
    mark: re.compile(
        rf"[-+\u2212]?([1-9]\d{{0,2}}([{other}'{_SPACES}]\d{{3}})+|\d*)([{mark}]\d*)?([eE][+-]?\d+)?"
    )
    for mark, other in (".,", ",.")
}
_Row = tuple[int, list[str]]  # with its line number


def read_source_table(path: Path) -> list[list[str]]:
    """The header and the rows as text, with numbers spelt as pandas reads them."""
    text = _read_text(path)
    lines = text[:100_000].splitlines()
    separator = max(_SEPARATORS, key=lambda mark: _consistency(lines, mark))
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
    try:
        rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
    except csv.Error as error:
        raise AssignmentError(f"{path}, line {reader.line_num} is not CSV: {error}.") from error
    header, body = _header_and_body(path, [(line, row) for line, row in rows if any(row)])
    _respell_numbers(path, header, body, separator)
    return [header, *(row for _, row in body)]


def _read_text(path: Path) -> str:
    content = path.read_bytes()
    try:
        content = gzip.decompress(content) if path.suffix == ".gz" else content
        return content.decode("utf-8-sig").rstrip("\x1a")
    except (OSError, EOFError, zlib.error) as error:
        raise AssignmentError(f"{path} is not a whole gzip file. Compress it again.") from error
    except UnicodeDecodeError as error:
        raise AssignmentError(f"{path} is not UTF-8 text. Save it again as CSV UTF-8.") from error


def _consistency(lines: list[str], separator: str) -> tuple[int, bool]:
    """How many lines it cuts into the same number of cells. Decimal commas can tie with it."""
    widths = Counter(len(row) for row in csv.reader(lines, delimiter=separator) if len(row) > 1)
    return max(widths.values(), default=0), bool(widths) == (separator != ",")


def _header_and_body(path: Path, rows: list[_Row]) -> tuple[list[str], list[_Row]]:
    """Leaves out a title above the header, repeats of the header, and columns that are empty."""
    filled = max((sum(map(bool, row)) for _, row in rows), default=0)
    start = next((i for i, (_, row) in enumerate(rows) if 2 * sum(map(bool, row)) > filled), 0)
    if len(rows) - start < 3:
        raise AssignmentError(f"{path} needs a header and at least two rows.")
    line, header = rows[start]
    if all(_PLAIN_NUMBER.fullmatch(name) for name in header) and header[:2] != ["0", "1"]:
        raise AssignmentError(f"{path}, line {line} holds numbers. Add a header above it.")
    body = [(line, row) for line, row in rows[start + 1 :] if row != header]
    width = max(place for place, name in enumerate(header, 1) if name)
    for line, row in body:
        if len(row) < width or any(row[width:]):
            raise AssignmentError(
                f"{path}, line {line} has {len(row)} values, but the header has {width}. "
                "Remove any note or total, and put quotes around a value that holds a separator."
            )
    kept = [i for i in range(width) if header[i] or any(row[i] for _, row in body)]
    return [header[i] for i in kept], [(line, [row[i] for i in kept]) for line, row in body]


def _respell_numbers(path: Path, header: list[str], body: list[_Row], separator: str) -> None:
    """The whole file has one decimal mark, so any cell can settle what 1,234 or 1.234 means."""
    numbers = {}
    for place, column in enumerate(zip(*(row for _, row in body), strict=True)):
        cells = {cell for cell in set(column) if re.search(r"\d", cell)}
        if all(map(_LOOKS_NUMERIC.fullmatch, cells)) and not all(map(_is_other_code, cells)):
            numbers[place] = {cell for cell in cells if not cell.isdigit()}
    marked = {cell for cells in numbers.values() for cell in cells}
    fitting = [mark for mark, form in _SPELLINGS.items() if all(map(form.fullmatch, marked))]
    if "." in fitting and separator != ";" and all(map(_PLAIN_NUMBER.fullmatch, marked)):
        return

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
    for _, row in body:
        for place in numbers:
            row[place] = plain.get(row[place], row[place])


def _is_other_code(cell: str) -> bool:
    """Such as a date with dots, an address on a network or a telephone number."""
    is_spelt = any(form.fullmatch(cell) for form in _SPELLINGS.values())
    return not is_spelt and not re.search(r"[%$€£]", cell)


def _plain(cell: str, mark: str) -> str:
    grouping = f"[{',' if mark == '.' else '.'}'{_SPACES}]"
    return re.sub(grouping, "", cell).replace(mark, ".").replace("\u2212", "-")

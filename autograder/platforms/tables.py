"""Tables as spreadsheets save them, and as they can safely open them."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from autograder.errors import AutograderError
from autograder.tables import SEPARATORS, NumberedRow, Row, decoded, not_utf8, numbered_rows

MAX_TABLE_BYTES = 50 * 2**20
HEADER_WITHIN_ROWS = 30
HARMLESS = re.compile(r"-|[+-]?\d+(?:[.,]\d+)?")


@dataclass
class Table:
    source: str
    header: list[str]
    rows: list[list[str]]  # each as long as the header
    lines: list[int]  # where each row ends in the file

    def column(self, *names: str) -> int | None:
        """The first of `names` that the header has, in any case or spacing."""
        keys = [key(title) for title in self.header]
        return next((keys.index(key(name)) for name in names if key(name) in keys), None)

    def cells(self, row: Sequence[str], *names: str) -> list[str]:
        """The row's values under those of `names` that the header has."""
        return [row[index] for name in names if (index := self.column(name)) is not None]


def key(text: str) -> str:
    """Only the letters and digits, in lower case."""
    folded = unicodedata.normalize("NFKC", text).casefold()
    return "".join(c for c in folded if unicodedata.category(c)[0] in "LMN")


def read_table(path: Path, is_header: Callable[[set[str]], bool], wanted: str) -> Table:
    """`is_header` sees the keys of a row's cells. `wanted` describes such a row."""
    text = _read_text(path)
    csv.field_size_limit(MAX_TABLE_BYTES)
    for separator in SEPARATORS:
        rows = numbered_rows(path, io.StringIO(text, newline=""), separator)
        for _, header in islice(rows, HEADER_WITHIN_ROWS):
            if sum(map(bool, header)) > 1 and is_header({key(cell) for cell in header}):
                return _squared(str(path), header, [each for each in rows if each[1] != header])
    raise AutograderError(f"{path} has no header row with {wanted}.")


def _read_text(path: Path) -> str:
    """UTF-8, or what a byte-order mark declares: Blackboard's own download is UTF-16."""
    from bs4.dammit import EncodingDetector

    if not path.is_file():
        raise AutograderError(f"{path} does not exist.")
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise AutograderError(f"{path} is larger than {MAX_TABLE_BYTES // 2**20} MB.")
    data, declared = EncodingDetector.strip_byte_order_mark(path.read_bytes())
    text = decoded(path, data, declared or "utf-8")
    if "\0" in text:
        raise not_utf8(path)
    return text


def _squared(source: str, header: Row, body: list[NumberedRow]) -> Table:
    named = [index for index, title in enumerate(header) if title]
    for line, row in body:
        if any(row[len(header) :]):
            raise AutograderError(
                f"{source}, line {line}, has more cells than the header. "
                "Put quotes around any value that holds a comma."
            )
    rows = [[row[index] if index < len(row) else "" for index in named] for _, row in body]
    return Table(source, [header[index] for index in named], rows, [line for line, _ in body])


def number(text: str) -> float | None:
    """A score or a count. As in Canvas, the last point or comma is the decimal mark."""
    if not re.fullmatch(r"[+-]?(\d{1,3}([., ]\d{3})+(?=[.,])|\d*)[.,]?\d+", text):
        return None
    return float(re.sub(r"[., ](?=.*[.,])", "", text).replace(",", "."))


def inert(cell: str) -> str:
    """A cell that no spreadsheet will run as a formula."""
    runs = cell.lstrip().startswith(("=", "+", "-", "@")) or cell.startswith(("\t", "\r"))
    return f"'{cell}" if runs and not HARMLESS.fullmatch(cell) else cell


def to_csv(rows: Iterable[Sequence[str]], delimiter: str = ",", quote_all: bool = False) -> str:
    text = io.StringIO()
    quoting = csv.QUOTE_ALL if quote_all else csv.QUOTE_MINIMAL
    writer = csv.writer(text, delimiter=delimiter, quoting=quoting)  # type: ignore[arg-type]
    writer.writerows([inert(cell) for cell in row] for row in rows)
    return text.getvalue()

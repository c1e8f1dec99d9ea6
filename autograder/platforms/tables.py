"""Tables as spreadsheets save them, and as they can safely open them."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from autograder.errors import AutograderError

MAX_TABLE_BYTES = 50 * 2**20
HEADER_WITHIN_ROWS = 30
WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # .xlsx or .ods, and .xls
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
    decoded = _read_text(path)
    csv.field_size_limit(MAX_TABLE_BYTES)
    for delimiter in ",;\t|":
        text = io.StringIO(decoded.rstrip("\x1a"), newline="")
        reader = csv.reader(text, delimiter=delimiter, skipinitialspace=True)
        rows = ([cell.strip() for cell in row] for row in reader)
        for _, header in zip(range(HEADER_WITHIN_ROWS), rows, strict=False):
            if sum(map(bool, header)) > 1 and is_header({key(cell) for cell in header}):
                body = [(reader.line_num, row) for row in rows if any(row) and row != header]
                return _squared(str(path), header, body)
    raise AutograderError(f"{path} has no header row with {wanted}.")


def _read_text(path: Path) -> str:
    """UTF-8, or what a byte-order mark declares: Blackboard's own download is UTF-16."""
    from bs4.dammit import EncodingDetector

    if not path.is_file():
        raise AutograderError(f"{path} does not exist.")
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise AutograderError(f"{path} is larger than {MAX_TABLE_BYTES // 2**20} MB.")
    data, declared = EncodingDetector.strip_byte_order_mark(path.read_bytes())
    if data.startswith(WORKBOOK_SIGNATURES):
        raise AutograderError(f'{path} is a workbook, not a text table. Save it as "CSV UTF-8".')
    not_utf8 = AutograderError(
        f"{path} is not UTF-8 text, so the names in it could be misread. "
        'Use the file as you downloaded it, or save it as "CSV UTF-8".'
    )
    try:
        text = data.decode(declared or "utf-8")
    except UnicodeDecodeError:
        raise not_utf8 from None
    if "\0" in text:
        raise not_utf8
    return text


def _squared(source: str, header: list[str], body: list[tuple[int, list[str]]]) -> Table:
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

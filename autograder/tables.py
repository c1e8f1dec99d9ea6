"""The text and rows of a CSV file as people save it. What its cells mean is up to the caller."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from autograder.errors import AutograderError

SEPARATORS = ",;\t|"
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # .xlsx or .ods, and .xls

Row = tuple[str, ...]  # the garbage collector skips tuples, and walks a million lists many times
NumberedRow = tuple[int, Row]  # with the line where it ends


class TableError(AutograderError):
    """The file is not a table of text."""


def not_utf8(path: Path) -> TableError:
    return TableError(
        f"{path} is not UTF-8 text, so it could be misread. Save it again as CSV UTF-8: in a "
        'spreadsheet, choose the type "CSV UTF-8". Or use the file as you downloaded it.'
    )


def decoded(path: Path, content: bytes, encoding: str) -> str:
    if content.startswith(_WORKBOOK_SIGNATURES):
        raise TableError(f'{path} is a workbook, not a text table. Save it as "CSV UTF-8".')
    try:
        return content.decode(encoding).rstrip("\x1a")
    except UnicodeDecodeError:
        raise not_utf8(path) from None


def numbered_rows(path: Path, lines: Iterable[str], separator: str) -> Iterator[NumberedRow]:
    """Without empty rows, and without the spaces around each cell."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            if any(row := tuple(map(str.strip, cells))):
                yield reader.line_num, row
    except csv.Error as error:
        raise TableError(f"{path}, line {reader.line_num} is not CSV: {error}.") from error


def plain_csv(header: Row, rows: Iterable[Sequence[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([header, *rows])
    return text.getvalue().encode()

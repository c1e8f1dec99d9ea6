"""Data files: their checksums, and cutting a table into the students' rows and the holdout."""

import csv
import gzip
import io
import random
from collections import Counter, defaultdict
from pathlib import Path

from autograder.assignment.model import file_checksum
from autograder.assignment.settings import SETTINGS_FILE, DataFile, Settings, Split
from autograder.errors import AssignmentError

_SEPARATORS = ",;\t|"


def verify_data(root: Path, settings: Settings) -> None:
    for entry in settings.data:
        if _has_changed(root, entry):
            raise AssignmentError(
                f"{root / entry.path} does not have the checksum that {SETTINGS_FILE} gives. "
                f"If you meant to change it, run: autograder build {root}"
            )
        if entry.split and not all(path.exists() for path in _halves(root, entry.split)):
            _cut(root, entry.path, entry.split)


def refresh_data(root: Path, settings: Settings) -> list[str]:
    """Cut the tables again and record the checksums of swapped files, which are returned."""
    swapped = [entry for entry in settings.data if _has_changed(root, entry)]
    for entry in settings.data:
        if entry.split:
            _cut(root, entry.path, entry.split)
    for entry in swapped:
        checksum, toml = file_checksum(root / entry.path), root / SETTINGS_FILE
        toml.write_bytes(toml.read_bytes().replace(entry.sha256.encode(), checksum.encode(), 1))
    return [entry.path for entry in swapped]


def write_if_changed(path: Path, content: bytes) -> None:
    if not path.exists() or path.read_bytes() != content:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)


def _has_changed(root: Path, entry: DataFile) -> bool:
    if not (root / entry.path).is_file():
        raise AssignmentError(f"{root / SETTINGS_FILE} lists {entry.path}, which is not there.")
    if entry.split and Path(entry.path).parts[0] in ("data", "holdout"):
        raise AssignmentError(f"{entry.path} is cut into data/ and holdout/. Move it to source/.")
    return bool(entry.sha256) and entry.sha256.lower() != file_checksum(root / entry.path)


def _halves(root: Path, split: Split) -> tuple[Path, Path]:
    return root / "data" / split.name, root / "holdout" / split.name


def _cut(root: Path, source: str, split: Split) -> None:
    header, *rows = _read_rows(root / source)
    if split.group and split.group not in header:
        raise AssignmentError(f"{source} has no column {split.group}. It has: {', '.join(header)}.")
    groups = defaultdict(list)
    for number, row in enumerate(rows):
        groups[row[header.index(split.group)] if split.group else str(number)].append(number)
    draw = random.Random(split.seed).random  # the one method whose results Python keeps stable
    held: set[int] = set()
    for members in sorted(groups.values(), key=lambda _: draw()):
        if len(held) < round(split.holdout * len(rows)):
            held.update(members)
    for path, is_held in zip(_halves(root, split), (False, True), strict=True):
        text = io.StringIO()
        kept = (row for number, row in enumerate(rows) if (number in held) == is_held)
        csv.writer(text, lineterminator="\n").writerows([header, *kept])
        write_if_changed(path, text.getvalue().encode())


def _read_rows(path: Path) -> list[list[str]]:
    """The header and the rows, as text, without empty rows or a title above the header."""
    content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise AssignmentError(f"{path} is not UTF-8 text. Save it again as CSV UTF-8.") from error
    lines = text[:100_000].splitlines()
    separator = max(_SEPARATORS, key=lambda mark: sum(mark in line for line in lines))
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
    numbered = [(reader.line_num, row) for row in reader if any(map(str.strip, row))]
    width = Counter(len(row) for _, row in numbered).most_common(1)[0][0] if numbered else 0
    start = next((i for i, (_, r) in enumerate(numbered) if 2 * sum(map(bool, r)) > width), 0)
    if len(numbered) - start < 3:
        raise AssignmentError(f"{path} needs a header and at least two rows.")
    for number, row in numbered[start:]:
        if len(row) != width:
            raise AssignmentError(f"{path}, line {number} has {len(row)} values, not {width}.")
    return [row for _, row in numbered[start:]]

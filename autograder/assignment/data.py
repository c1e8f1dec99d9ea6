"""Data files: their checksums, and cutting a table into the students' rows and the holdout."""

import csv
import io
import random
from collections import defaultdict
from pathlib import Path

from autograder.assignment.model import file_checksum
from autograder.assignment.settings import SETTINGS_FILE, DataFile, Settings, Split
from autograder.assignment.source_table import read_source_table
from autograder.errors import AssignmentError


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
            _cut(root, entry.path, entry.split, is_swapped=entry in swapped)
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


def _cut(root: Path, source: str, split: Split, *, is_swapped: bool = False) -> None:
    header, *rows = read_source_table(root / source)
    if is_swapped and (earlier := _halves(root, split)[0]).exists():
        _require_numbers_stay_numbers(earlier, source, _as_csv([header, *rows]))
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
    if not 0 < len(held) < len(rows):
        raise AssignmentError(f"{source} has too few rows or groups to leave some on each side.")
    for path, is_held in zip(_halves(root, split), (False, True), strict=True):
        kept = (row for number, row in enumerate(rows) if (number in held) == is_held)
        write_if_changed(path, _as_csv([header, *kept]))


def _as_csv(rows: list[list[str]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue().encode()


def _require_numbers_stay_numbers(earlier: Path, source: str, table: bytes) -> None:
    """One stray word would make pandas read a whole column as text."""
    import pandas as pd

    before, now = pd.read_csv(earlier, low_memory=False), pd.read_csv(io.BytesIO(table), dtype=str)
    for name in before.select_dtypes("number").dropna(axis=1, how="all").columns:
        cells = now[name].dropna() if name in now else pd.Series()
        if len(stray := cells[pd.to_numeric(cells, errors="coerce").isna()]):
            raise AssignmentError(
                f"{source}: column {name} held numbers and now holds {stray.iloc[0]!r}. Write a "
                f"plain number or leave the cell empty. If it is meant, delete {earlier} first."
            )

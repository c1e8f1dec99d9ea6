"""Data files: their checksums, and cutting a table into the students' rows and the holdout."""

import contextlib
import csv
import io
import random
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import msgspec
from msgspec import Struct

from autograder.assignment.model import file_checksum
from autograder.assignment.settings import SETTINGS_FILE, DataFile, Settings, Split
from autograder.assignment.source_table import Row, read_source_table
from autograder.errors import AssignmentError


class _Cut(Struct):
    """How a table was last cut. Comparing checksums is far quicker than cutting it again."""

    format: int
    split: Split
    source: str
    halves: list[str]


def verify_data(root: Path, settings: Settings) -> None:
    """Refuse a swapped file, and bring the halves in line with their source and its split."""
    for entry in settings.data:
        if _has_changed(root, entry):
            raise AssignmentError(
                f"{root / entry.path} does not have the checksum that {SETTINGS_FILE} gives. "
                f"If you meant to change it, run: autograder build {root}"
            )
        if entry.split:
            _update_cut(root, entry, entry.split, undo_edits=False)


def refresh_data(root: Path, settings: Settings) -> list[str]:
    """Cut the tables again and record the checksums of swapped files, which are returned."""
    swapped = [entry for entry in settings.data if _has_changed(root, entry)]
    for entry in settings.data:
        if entry.split:
            _update_cut(root, entry, entry.split, undo_edits=True)
    for entry in swapped:
        toml, checksum = root / SETTINGS_FILE, file_checksum(root / entry.path)
        stated = rb"""(sha256["']?\s*=\s*["']+)""" + re.escape(entry.sha256.encode())
        toml.write_bytes(re.sub(stated, rb"\g<1>" + checksum.encode(), toml.read_bytes(), count=1))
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


def _update_cut(root: Path, entry: DataFile, split: Split, *, undo_edits: bool) -> None:
    halves, record = _halves(root, split), root / "holdout" / f".{split.name}.json"
    source, last = file_checksum(root / entry.path), None
    with contextlib.suppress(OSError, msgspec.DecodeError):
        last = msgspec.json.decode(record.read_bytes(), type=_Cut)
    if (
        last
        and (last.source, last.split) == (source, split)
        and all(map(Path.exists, halves))
        and (not undo_edits or last.halves == list(map(file_checksum, halves)))
    ):
        return
    header, *rows = read_source_table(root / entry.path)
    is_swapped = last.source != source if last else _has_changed(root, entry)
    if is_swapped and halves[0].exists():
        _require_numbers_stay_numbers(halves[0], entry.path, _as_csv(header, rows))
    held = _held_out(header, rows, entry.path, split)
    for path, is_held in zip(halves, (False, True), strict=True):
        kept = (row for number, row in enumerate(rows) if (number in held) == is_held)
        write_if_changed(path, _as_csv(header, kept))
    made = _Cut(format=1, split=split, source=source, halves=list(map(file_checksum, halves)))
    with contextlib.suppress(OSError):  # a read-only folder can still be graded from
        write_if_changed(record, msgspec.json.format(msgspec.json.encode(made)) + b"\n")


def _held_out(header: Row, rows: list[Row], source: str, split: Split) -> set[int]:
    groups: list[tuple[int, ...]] = [(number,) for number in range(len(rows))]
    if split.group:
        if split.group not in header:
            known = ", ".join(header)
            raise AssignmentError(f"{source} has no column {split.group}. It has: {known}.")
        members, column = defaultdict(list), header.index(split.group)
        for number, row in enumerate(rows):
            members[row[column]].append(number)
        groups = list(map(tuple, members.values()))
    draw = random.Random(split.seed).random  # the one method whose results Python keeps stable
    held: set[int] = set()
    wanted = round(split.holdout * len(rows))
    for group in sorted(groups, key=lambda _: draw()):
        if len(held) >= wanted:
            break
        held.update(group)
    if not 0 < len(held) < len(rows):
        raise AssignmentError(f"{source} has too few rows or groups to leave some on each side.")
    return held


def _as_csv(header: Row, rows: Iterable[Row]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([header, *rows])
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

"""Data files: their checksums, and keeping the two halves of a table in line with its source."""

import contextlib
import hashlib
import io
import re
from collections.abc import Iterator
from itertools import compress
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from autograder.assignment.cut_history import (
    HISTORY_FILE,
    Halves,
    from_csv,
    packed,
    read_history,
    with_halves,
)
from autograder.assignment.model import file_checksum
from autograder.assignment.settings import SETTINGS_FILE, DataFile, Settings, Split
from autograder.assignment.source_table import read_source_table
from autograder.errors import AssignmentError
from autograder.files import WriteError, write_together
from autograder.tables import Row, plain_csv

_FORMAT = 2  # 1 drew rows by their position alone
_LEAST_LEFT = 0.25  # of the holdout's share, below which it would no longer measure fairly
_NEW_CUT = "If no student has this assignment, cut it afresh: autograder build {} --new-cut"


class _Record(Struct, omit_defaults=True):
    """How a table was last cut. Comparing checksums is far quicker than cutting it again."""

    format: int
    split: Split
    source: str
    halves: list[str]
    draft: bool = False  # no build has put these halves into a student.zip
    equal_rows_apart: bool = False


class _CutFiles:
    """The two halves of a table, and the record of how they were cut, if it can be read."""

    def __init__(self, root: Path, name: str) -> None:
        self.given, self.held = root / "data" / name, root / "holdout" / name
        self.record_path = root / "holdout" / f".{name}.json"
        self.record: _Record | None = None
        with contextlib.suppress(OSError, msgspec.DecodeError):
            self.record = msgspec.json.decode(self.record_path.read_bytes(), type=_Record)

    def checksums(self) -> list[str]:
        return [file_checksum(path) for path in (self.given, self.held) if path.is_file()]

    def are_cut_from(self, source: Path, split: Split) -> bool:
        if not (self.record and self.given.exists() and self.held.exists()):
            return False
        return (self.record.source, self.record.split) == (file_checksum(source), split)

    def are_untouched(self) -> bool:
        last = self.record
        return last is not None and last.format >= _FORMAT and last.halves == self.checksums()

    def rows_of(self, half: Path) -> list[Row]:
        is_as_written = self.record and file_checksum(half) in self.record.halves
        return from_csv(half.read_bytes()) if is_as_written else read_source_table(half)


def verify_data(root: Path, settings: Settings) -> None:
    """Refuse a swapped file, and bring the halves in line with their source and its split."""
    for entry in settings.data:
        if _has_changed(root, entry):
            raise AssignmentError(
                f"{root / entry.path} does not have the checksum that {SETTINGS_FILE} gives. "
                f"If you meant to change it, run: autograder build {root}"
            )
        if entry.split and not _CutFiles(root, entry.split.name).are_cut_from(
            root / entry.path, entry.split
        ):
            _cut(root, settings, entry, entry.split)


def refresh_data(root: Path, settings: Settings, *, new_cut: bool = False) -> list[str]:
    """Cut the tables again and record the checksums of swapped files. Returns what to report."""
    swapped = [entry for entry in settings.data if _has_changed(root, entry)]
    notices = []
    for entry in settings.data:
        if split := entry.split:
            cut = _CutFiles(root, split.name)
            if new_cut or not (cut.are_cut_from(root / entry.path, split) and cut.are_untouched()):
                notices += _cut(root, settings, entry, split, forget=new_cut)
    for entry in swapped:
        toml, checksum = root / SETTINGS_FILE, file_checksum(root / entry.path)
        stated = rb"""(sha256["']?\s*=\s*["']+)""" + re.escape(entry.sha256.encode())
        updated = re.sub(stated, rb"\g<1>" + checksum.encode(), toml.read_bytes(), count=1)
        write_together({toml: updated})
        notices.append(
            f"{entry.path} has changed. Its checksum is updated: review its origin and licence."
        )
    return notices


def files_to_remember_cuts(root: Path, settings: Settings) -> dict[Path, bytes]:
    """To be written with a student.zip, from when on each row must keep its side."""
    if not _split_names(settings):
        return {}
    files = {}
    history = before = read_history(root)
    for name in sorted(_split_names(settings)):
        cut = _CutFiles(root, name)
        header, *given = from_csv(cut.given.read_bytes())
        _, *held = from_csv(cut.held.read_bytes())
        history = with_halves(history, Halves(name, header, given, held))
        if cut.record:
            files[cut.record_path] = _encoded(replace(cut.record, draft=False))
    return files if history is before else {root / HISTORY_FILE: packed(history), **files}


def tables_with_equal_rows_apart(root: Path, settings: Settings) -> list[str]:
    records = {name: _CutFiles(root, name).record for name in _split_names(settings)}
    return [name for name, record in records.items() if record and record.equal_rows_apart]


def _has_changed(root: Path, entry: DataFile) -> bool:
    if not (root / entry.path).is_file():
        raise AssignmentError(f"{root / SETTINGS_FILE} lists {entry.path}, which is not there.")
    if entry.split and Path(entry.path).parts[0] in ("data", "holdout"):
        raise AssignmentError(f"{entry.path} is cut into data/ and holdout/. Move it to source/.")
    return bool(entry.sha256) and entry.sha256.lower() != file_checksum(root / entry.path)


def _cut(
    root: Path, settings: Settings, entry: DataFile, split: Split, *, forget: bool = False
) -> list[str]:
    # These import pandas, which a command that finds the cut up to date never needs.
    from autograder.assignment.columns import columns_of
    from autograder.assignment.cut import held_out
    from autograder.assignment.row_matching import repeats_by_necessity

    header, *rows = read_source_table(root / entry.path)
    if split.group and split.group not in header:
        known = ", ".join(header)
        raise AssignmentError(f"{entry.path} has no column {split.group}. It has: {known}.")
    cut = _CutFiles(root, split.name)
    last, source = cut.record, file_checksum(root / entry.path)
    is_swapped = last.source != source if last else _has_changed(root, entry)
    if is_swapped and cut.given.exists():
        _require_numbers_stay_numbers(cut.given, entry.path, plain_csv(header, rows))

    # A table may have been renamed, so all that belongs to no other table is its past.
    others = _split_names(settings) - {split.name}
    history = stored = read_history(root)
    if forget:
        history = [halves for halves in history if halves.name in others]
        for renamed in _recorded_names(root) - _split_names(settings):
            _CutFiles(root, renamed).record_path.unlink()
    else:
        for halves in _missing_from(stored, root, others, split.name, source, header, rows):
            history = with_halves(history, halves)
    past = [halves for halves in history if halves.name not in others]

    table = columns_of(header, rows)
    is_held = held_out(header, table, split, past)
    given, held = list(compress(rows, ~is_held)), list(compress(rows, is_held))
    usual_share = min(split.holdout, past[-1].held_share) if past else 0
    if past and len(held) <= len(rows) * usual_share * _LEAST_LEFT:
        raise AssignmentError(
            f"Only {len(held):,} rows of {entry.path} can be held out: the others are too like "
            "rows that students were given. Add new rows, or restore the earlier file. "
            + _NEW_CUT.format(root)
        )
    if not (given and held):
        raise AssignmentError(
            f"{entry.path} has too few rows or groups to leave some on each side."
        )

    contents = [plain_csv(header, given), plain_csv(header, held)]
    checksums = [hashlib.sha256(content).hexdigest() for content in contents]
    record = _Record(_FORMAT, split, source, checksums)
    record.draft = forget or not last or last.draft or last.halves != checksums
    record.equal_rows_apart = not split.group and repeats_by_necessity(table)
    files = {} if history is stored else {root / HISTORY_FILE: packed(history)}
    files |= {cut.given: contents[0], cut.held: contents[1], cut.record_path: _encoded(record)}
    try:
        write_together(files)
    except WriteError:
        if cut.checksums() != checksums:
            raise  # otherwise, a read-only folder can still be graded from

    is_off_share = abs(len(held) / len(rows) - split.holdout) > split.holdout / 10
    if past and (is_off_share or (last and last.split != split)):
        return [
            f"{entry.path}: {len(held):,} of {len(rows):,} rows are held out. Rows that were in an "
            f"earlier build keep their side, whatever the split says. {_NEW_CUT.format(root)}"
        ]
    return []


def _missing_from(
    history: list[Halves],
    root: Path,
    others: set[str],
    name: str,
    source: str,
    header: Row,
    rows: list[Row],
) -> Iterator[Halves]:
    """Halves that students may have and that the history lacks, such as those that 0.2.0 cut."""
    for earlier in sorted({*_recorded_names(root), name} - others):
        cut = _CutFiles(root, earlier)
        record = cut.record
        is_known = any(halves.name == earlier for halves in history)
        if record and (record.draft or (is_known and record.format == _FORMAT)):
            continue
        if record and record.format == 1 and record.source == source:
            yield _cut_by_position(header, rows, record.split)
        elif cut.given.exists():
            old_header, *given_rows = cut.rows_of(cut.given)
            held_half = cut.rows_of(cut.held) if cut.held.exists() else []
            held_rows = held_half[1:] if held_half[:1] == [old_header] else []
            yield Halves(earlier, old_header, given_rows, held_rows)
        elif record and not is_known:
            raise AssignmentError(
                f"{cut.given} is gone, and nothing else says which rows students have. Put it back "
                f"from version control or from their student.zip. {_NEW_CUT.format(root)}"
            )


def _cut_by_position(header: Row, rows: list[Row], split: Split) -> Halves:
    """The halves of a record in format 1, whether or not their files are still there."""
    import numpy as np

    from autograder.assignment.cut import draw

    groups = np.arange(len(rows), dtype=np.uint64)
    if split.group:
        values = [row[header.index(split.group)] for row in rows]
        groups = np.unique(values, return_inverse=True)[1].astype(np.uint64)
    nothing = np.zeros(len(rows), dtype=bool)
    is_held = draw(groups, split, nothing, nothing)
    return Halves(split.name, header, list(compress(rows, ~is_held)), list(compress(rows, is_held)))


def _split_names(settings: Settings) -> set[str]:
    return {entry.split.name for entry in settings.data if entry.split}


def _recorded_names(root: Path) -> set[str]:
    return {path.name[1:].removesuffix(".json") for path in root.glob("holdout/.*.csv.json")}


def _encoded(record: _Record) -> bytes:
    return msgspec.json.format(msgspec.json.encode(record)) + b"\n"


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

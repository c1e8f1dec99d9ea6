"""cuts.zip: every row that a build has handed out or held out, even one that was since deleted."""

import csv
import io
import zipfile
import zlib
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from autograder.errors import AssignmentError
from autograder.tables import Row, plain_csv

HISTORY_FILE = "cuts.zip"


@dataclass(frozen=True)
class Halves:
    name: str
    header: Row
    given: list[Row]
    held: list[Row]

    @property
    def held_share(self) -> float:
        return len(self.held) / (len(self.given) + len(self.held))


def read_history(root: Path) -> list[Halves]:
    """One entry for each table and each header that it has had, the latest last."""
    path = root / HISTORY_FILE
    if not path.exists():
        return []
    history = []
    try:
        with zipfile.ZipFile(path) as archive:
            for member in archive.namelist():
                number, side, name = member.split("/")
                if side == "data":
                    header, *given = from_csv(archive.read(member))
                    _, *held = from_csv(archive.read(f"{number}/holdout/{name}"))
                    history.append(Halves(name, header, given, held))
    except (zipfile.BadZipFile, zlib.error, KeyError, ValueError) as error:
        raise AssignmentError(
            f"{path} is damaged, and it says which rows students have. Restore it from version "
            "control or a backup. If you delete it, only the rows now in data/ are remembered."
        ) from error
    return history


def with_halves(history: list[Halves], new: Halves) -> list[Halves]:
    """The history, which is the same list if it has all of these rows already."""
    for old in history:
        if (old.name, old.header) == (new.name, new.header):
            given, held = _union(old.given, new.given), _union(old.held, new.held)
            others = [other for other in history if other is not old]
            is_latest = all(later.name != new.name for later in history[history.index(old) + 1 :])
            if is_latest and (given, held) == (old.given, old.held):
                return history
            return [*others, Halves(new.name, new.header, given, held)]
    return [*history, new]


def packed(history: list[Halves]) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for number, halves in enumerate(history, 1):
            for side, rows in (("data", halves.given), ("holdout", halves.held)):
                member = zipfile.ZipInfo(f"{number}/{side}/{halves.name}")
                archive.writestr(member, plain_csv(halves.header, rows), zipfile.ZIP_DEFLATED)
    return content.getvalue()


def from_csv(content: bytes) -> list[Row]:
    return list(map(tuple, csv.reader(io.StringIO(content.decode(), newline=""))))


def _union(old: list[Row], new: list[Row]) -> list[Row]:
    """A row stands as often as in the list that has it most."""
    return [*old, *(Counter(new) - Counter(old)).elements()]

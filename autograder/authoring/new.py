"""`autograder new`: a small assignment that builds as it is."""

import random
import shutil
from collections.abc import Iterator
from pathlib import Path

from autograder.assignment.model import file_checksum
from autograder.assignment.settings import SETTINGS_FILE
from autograder.errors import AutograderError
from autograder.files import write_file
from autograder.tables import plain_csv

SCAFFOLD = Path(__file__).with_name("scaffold")
_SLOWDOWN = {"clear": 0, "rain": 6, "snow": 14}


def new(folder: str | Path) -> Path:
    """Scaffold an assignment in `folder`, which must be new or empty."""
    root = Path(folder)
    if root.exists() and (root.is_file() or any(root.iterdir())):
        raise AutograderError(f"{root} already exists. Choose another name.")
    if not SCAFFOLD.is_dir():
        raise AutograderError(
            "This ml-autograder came from a student.zip, which leaves out the example assignment. "
            "Install it from its repository or its own wheel, with pip's --force-reinstall."
        )
    shutil.copytree(
        SCAFFOLD,
        root,
        ignore=shutil.ignore_patterns("__pycache__"),
        copy_function=shutil.copyfile,
        dirs_exist_ok=True,
    )
    table = root / "source" / "trips.csv"
    write_file(table, plain_csv(("distance_km", "stops", "weather", "minutes"), _synthetic_trips()))
    settings = root / SETTINGS_FILE
    settings.write_bytes(settings.read_bytes().replace(b"CHECKSUM", file_checksum(table).encode()))
    return root


def _synthetic_trips() -> Iterator[list[object]]:
    chance = random.Random(0)
    for _ in range(1000):
        distance, stops = round(chance.uniform(1, 30), 2), chance.randrange(8)
        weather = chance.choice(list(_SLOWDOWN))
        minutes = 12 + 2.1 * distance + 1.5 * stops + _SLOWDOWN[weather] + chance.gauss(0, 3)
        recorded = f"{minutes:.1f}" if chance.random() > 0.04 else ""
        yield [distance, stops, weather, recorded]

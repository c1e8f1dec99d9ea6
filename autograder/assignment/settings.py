"""assignment.toml, and strict reading of any table of settings."""

import difflib
import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType

from autograder.errors import AssignmentError
from autograder.records.gradescope import GradescopeSettings
from autograder.records.late import LatePolicy
from autograder.records.limits import Limits

SETTINGS_FILE = "assignment.toml"
T = TypeVar("T")


class Split(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Cuts a table into data/<name> and holdout/<name>."""

    name: Annotated[str, Meta(pattern=r"^[\w.-]+\.csv$")]
    holdout: Annotated[float, Meta(gt=0, lt=1)]  # the share of rows that only checks may read
    seed: int = 0
    group: str = ""  # a column whose equal values stay on one side


class DataFile(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    path: str
    sha256: str = ""
    origin: str = ""
    licence: str = ""
    split: Split | None = None


class Settings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    title: str
    seed: Annotated[int, Meta(ge=0, lt=2**31)] = 0
    # On for our own format, and off for an Otter or nbgrader course.
    follow_through: bool | UnsetType = UNSET
    limits: Limits = Limits()
    late: LatePolicy = LatePolicy()
    data: tuple[DataFile, ...] = ()
    # Libraries that students may use although the master does not import them.
    packages: tuple[Annotated[str, Meta(pattern=r"^[A-Za-z0-9][\w.-]*$")], ...] = ()
    # Where Colab downloads student.zip from, in place of asking for it.
    student_zip_url: Annotated[str, Meta(pattern=r"^(https?://\S+)?$")] = ""
    gradescope: GradescopeSettings = GradescopeSettings()


def read_toml(path: Path, kind: type[T]) -> T:
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError as error:
        raise AssignmentError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        raise AssignmentError(f"{path} is not valid TOML: {error}") from error
    return convert(table, kind, str(path))


def convert(table: Any, kind: type[T], place: str) -> T:
    try:
        return msgspec.convert(table, kind)
    except msgspec.ValidationError as error:
        raise AssignmentError(f"{place}: {_reword(str(error), kind)}") from error


def _reword(message: str, kind: type) -> str:
    problem, _, location = message.partition(" - at `$.")
    where = f" in {location.removesuffix('`')}" if location else ""
    if unknown := re.fullmatch(r"Object contains unknown field `(.*)`", problem):
        tables = msgspec.json.schema(kind)["$defs"].values()
        known = [name for table in tables for name in table.get("properties", ())]
        alike = difflib.get_close_matches(unknown[1].lower(), known, n=1)
        advice = f"Did you mean {alike[0]}?" if alike else "docs/authoring.md lists the settings."
        return f"there is no setting {unknown[1]}{where}. {advice}"
    if missing := re.fullmatch(r"Object missing required field `(.*)`", problem):
        return f"the setting {missing[1]} is missing{where}."
    return f"{problem[0].lower()}{problem[1:]}{where}."

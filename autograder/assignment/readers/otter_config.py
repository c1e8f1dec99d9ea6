"""Otter's assignment config: what changes a grade or a notebook, and what is refused."""

from pathlib import Path
from typing import Any

from msgspec import Struct

from autograder.assignment.readers.base import read_yaml
from autograder.assignment.readers.markers import MarkupError
from autograder.assignment.settings import convert

# These concern PDFs, Otter's log or Otter's own grading image.
_WITHOUT_EFFECT = {
    *("requirements", "overwrite_requirements", "environment", "python_version", "solutions_pdf"),
    *("template_pdf", "save_environment", "ignore_modules", "variables", "runs_on"),
    "channel_priority_strict",
}
_GENERATE_WITHOUT_EFFECT = {"pdf", "token", "course_id", "assignment_id", "show_all_public"}
_ALWAYS_SO = {"run_tests", "strip_solutions_from_all_cells", "suppress_no_tests_warning"}


class _Seed(Struct, frozen=True):
    variable: str | None = None
    autograder_value: int | None = None
    student_value: int | None = None


class _Generate(Struct, frozen=True):
    seed: int | None = None
    seed_variable: str | None = None
    points_possible: float | None = None
    score_threshold: float | None = None
    show_hidden: bool = False


class _Tests(Struct, frozen=True):
    ok_format: bool = True


class OtterConfig(Struct, forbid_unknown_fields=True):
    name: str | int | None = None
    init_cell: bool = True
    check_all_cell: bool = False
    export_cell: Any = None
    show_question_points: bool = False
    files: tuple[str, ...] = ()
    autograder_files: tuple[str, ...] = ()
    student_files: tuple[str, ...] = ()
    seed: _Seed = _Seed()
    generate: _Generate = _Generate()
    tests: _Tests = _Tests()


def read_config(texts: list[str], master: Path, notices: list[str]) -> OtterConfig:
    table: dict[str, Any] = {}
    for written in map(read_yaml, texts):
        if name := written.pop("config_file", None):
            table = _merged(table, read_yaml(_read_file(master.parent / str(name))))
        table = _merged(table, written)
    table = {key: value for key, value in table.items() if value is not None}
    for key in ("generate", "seed", "tests"):
        if isinstance(table.get(key), bool):
            del table[key]
    generate = table["generate"] if isinstance(table.get("generate"), dict) else {}
    if plugins := table.pop("plugins", None) or generate.get("plugins"):
        raise MarkupError(f"Otter plugins are not supported, and this uses {plugins}.")
    if generate.get("grade_from_log"):
        raise MarkupError("grade_from_log is not supported: notebooks are always run.")
    unused = [key for key in table if key in _WITHOUT_EFFECT and table[key]]
    unused += [f"generate.{key}" for key in sorted(_GENERATE_WITHOUT_EFFECT) if generate.get(key)]
    if unused:
        notices.append(f"These Otter settings have no effect here: {', '.join(unused)}.")
    kept = {key: value for key, value in table.items() if key not in _WITHOUT_EFFECT | _ALWAYS_SO}
    return convert(kept, OtterConfig, f"{master}, assignment config")


def _read_file(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        raise MarkupError(f"its config_file cannot be read: {error}") from error


def _merged(earlier: dict[str, Any], later: dict[str, Any]) -> dict[str, Any]:
    both = [key for key in later if isinstance(earlier.get(key), dict)]
    inner = {key: earlier[key] | later[key] for key in both if isinstance(later[key], dict)}
    return earlier | later | inner

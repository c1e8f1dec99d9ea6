"""The starters for files that students of an Otter or nbgrader course complete and hand in."""

import re
from pathlib import Path

from autograder.assignment.markers import MarkupError
from autograder.assignment.model import Assignment
from autograder.assignment.nbgrader.config import Config
from autograder.assignment.nbgrader.regions import cut_regions
from autograder.assignment.solutions import split_code
from autograder.errors import AssignmentError

_REGIONS = ("solution", "test", "mark_scheme")
_UNFINISHED = re.compile(
    r"NotImplementedError|(?i:\bYOUR (?:CODE|ANSWER|SOLUTION)\b)|\bTODO\b"
    r"|(?:^|=|:|\breturn)[ \t]*\.\.\.[ \t]*(?:#.*)?$|^[ \t]*def .*:\s+pass\b",
    re.MULTILINE,
)


def starters(assignment: Assignment) -> dict[str, bytes | None]:
    """For each such file among those that the course releases. None where it looks solved."""
    own = assignment.other_tool.students_own if assignment.other_tool else ()
    names = {Path(name).as_posix() for name in own}
    released = assignment.provided_files.items()
    return {name: _starter(assignment, Path(path)) for name, path in released if name in names}


def nbgrader_delimiters(assignment: Assignment) -> list[str]:
    """Those that open a region. A course may have chosen its own."""
    config = _nbgrader_config(assignment)
    return [config[f"begin_{region}_delimeter"] for region in _REGIONS] if config else []


def _starter(assignment: Assignment, path: Path) -> bytes | None:
    content = path.read_bytes()
    text = content.decode(errors="surrogateescape").replace("\r\n", "\n")
    if config := _nbgrader_config(assignment):
        blanked = text
        for region in _REGIONS:
            stub = config.code_stub if path.suffix == ".py" else config["text_stub"]
            begin, end = (config[f"{edge}_{region}_delimeter"] for edge in ("begin", "end"))
            blanked = cut_regions(blanked, begin, end, stub if region == "solution" else None).shown
    else:
        try:
            _, blanked = split_code(text, blank="...", strict=False)
        except MarkupError as error:
            raise AssignmentError(f"{path}: {error}") from error
    if blanked != text:
        return blanked.encode(errors="surrogateescape")
    return content if _UNFINISHED.search(text) or not text.strip() else None


def _nbgrader_config(assignment: Assignment) -> Config | None:
    if assignment.other_tool and assignment.other_tool.name == "nbgrader":
        return Config(assignment.root / f"{assignment.name}.ipynb")
    return None

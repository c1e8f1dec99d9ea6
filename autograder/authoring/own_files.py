"""The starters for files that students of an Otter or nbgrader course complete and hand in."""

import re
from pathlib import Path

from autograder.assignment.load import reader_for
from autograder.assignment.model import Assignment
from autograder.assignment.readers.markers import MarkupError
from autograder.errors import AssignmentError

_UNFINISHED = re.compile(
    r"NotImplementedError|(?i:\bYOUR (?:CODE|ANSWER|SOLUTION)\b)|\bTODO\b"
    r"|(?:^|=|:|\breturn)[ \t]*\.\.\.[ \t]*(?:#.*)?$|^[ \t]*def .*:\s+pass\b",
    re.MULTILINE,
)


def starters(assignment: Assignment) -> dict[str, bytes | None]:
    """For each such file among those that the course releases. None where it looks solved."""
    own = {Path(file.name).as_posix() for file in assignment.file_table() if file.handed_in}
    released = assignment.located(lambda file: file.received and file.name in own)
    return {name: _starter(assignment, Path(path)) for name, path in released.items()}


def _starter(assignment: Assignment, path: Path) -> bytes | None:
    content = path.read_bytes()
    text = content.decode(errors="surrogateescape").replace("\r\n", "\n")
    try:
        blanked = reader_for(assignment).blanked(text, is_code=path.suffix == ".py")
    except MarkupError as error:
        raise AssignmentError(f"{path}: {error}") from error
    if blanked != text:
        return blanked.encode(errors="surrogateescape")
    return content if _UNFINISHED.search(text) or not text.strip() else None

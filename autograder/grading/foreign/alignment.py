"""Which cell of a submission came from which cell of the template."""

import difflib
import re
from collections.abc import Mapping, Sequence
from typing import Any

from autograder.assignment.model import MasterCell
from autograder.grading.layout import without_spacing
from autograder.grading.reading import SubmittedCell

_ADDED_BY_OTTER = re.compile(r"<!-- (BEGIN|END) QUESTION -->|^_Points:_ [\d.]+$", re.MULTILINE)


def plain(source: str | None) -> str:
    return without_spacing(_ADDED_BY_OTTER.sub("", source or ""))


def setting(metadata: Mapping[str, Any], tool: str, name: str) -> Any:
    table = metadata.get(tool)
    return table.get(name) if isinstance(table, dict) else None


def align(template: Sequence[MasterCell], cells: Sequence[SubmittedCell]) -> dict[int, int]:
    """Index in the template -> index in the submission, by grade id, cell id or else text."""
    by_id = {("id", cell.id): index for index, cell in enumerate(template)}
    by_id |= {_grade_id(cell.metadata or {}): index for index, cell in enumerate(template)}
    by_id.pop(("grade", "None"), None)
    found: dict[int, int] = {}
    for index, cell in enumerate(cells):  # of several copies, nbgrader takes the last
        keys = [_grade_id(cell.metadata), *(("id", cell_id) for cell_id in cell.ids)]
        if (origin := next((by_id[key] for key in keys if key in by_id), None)) is not None:
            found[origin] = index

    ours: list[object] = [plain(cell.template) or object() for cell in template]
    theirs: list[object] = [plain(cell.source) for cell in cells]
    for origin, index in found.items():
        ours[origin] = theirs[index] = origin
    matcher = difflib.SequenceMatcher(None, ours, theirs, autojunk=False)
    for origin, index, size in matcher.get_matching_blocks():
        found |= {origin + step: index + step for step in range(size)}
    return found


def _grade_id(metadata: Mapping[str, Any]) -> tuple[str, str]:
    return "grade", str(setting(metadata, "nbgrader", "grade_id"))

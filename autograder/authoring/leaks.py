"""Searching all that students receive for solutions, hidden checks, holdout rows and outputs."""

import ast
import difflib
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from autograder.assignment.load import reader_for
from autograder.assignment.manifest import MANIFEST_FILE, Manifest
from autograder.assignment.model import HIDDEN_CHECKS, Assignment
from autograder.authoring.archives import as_json, text_of, unpacked, unzipped
from autograder.authoring.holdout_rows import require_rows_unseen
from autograder.authoring.stray_markers import stray_marker_in_cells, stray_marker_in_file
from autograder.authoring.wheel import wheel_name
from autograder.errors import AssignmentError

# Anything shorter, such as `return x`, turns up by chance. In our own wheel, so does `zero_grad`.
_SHORTEST_SECRET, _SHORTEST_IN_WHEEL = 12, 80
_SHORTEST_IN_SUPPORT_FILE = 40  # another tool's course may share a line with its helper modules
_MARKER_LEFT = re.compile(
    r"^\s*#+\s*(BEGIN|START)[ _]+(SOL\w*|HID\w*( \w+)?)\W*$|# ?SOLUTION *$", re.MULTILINE
)
_UNREAD_FORMATS = (
    *(".pdf", ".7z", ".rar", ".zst", ".xls", ".xlsx", ".ods", ".parquet", ".feather", ".h5"),
    *(".hdf5", ".npy", ".npz", ".pkl", ".pickle", ".joblib", ".pt", ".pth", ".db", ".sqlite"),
)


class _Secret(NamedTuple):
    what: str
    text: str
    place: str = ""  # of a solution's cell


def require_no_stray_marker(assignment: Assignment) -> None:
    if found := stray_marker_in_cells(assignment.cells):
        cell, line = found
        needs_raw_cells = cell.kind != "code" and assignment.tool != "nbgrader"
        how = ", each in a raw cell of its own" if needs_raw_cells else ""
        raise AssignmentError(
            f'{cell.place}: "{line}" looks like a marker, but it hides nothing, so students would '
            f'receive what it marks. Put "# BEGIN SOLUTION" and "# END SOLUTION" around it{how}. '
            "If it is meant for students, reword it."
        )


def files_in(student_zip: bytes) -> dict[str, bytes]:
    """By their path in the student's folder."""
    return {name.partition("/")[2]: content for name, content in unzipped(student_zip).items()}


def in_unread_formats(files: Mapping[str, bytes]) -> list[str]:
    """Those whose text or rows only their own tools can read."""
    return [name for name in files if name.lower().endswith(_UNREAD_FORMATS)]


def require_no_leak(assignment: Assignment, files: Mapping[str, bytes]) -> None:
    secrets, shortest = [*_solutions(assignment), *_hidden_tests(assignment)], _SHORTEST_SECRET
    if assignment.other_tool:
        # What the notebook itself repeats, the course's own tool gives students too. That is
        # reported, and does not stop the build.
        shown = _squeeze(text_of(MANIFEST_FILE, files.get(MANIFEST_FILE, b"")))
        secrets = [secret for secret in secrets if _squeeze(secret.text) not in shown]
        shortest = _SHORTEST_IN_SUPPORT_FILE
    reader = reader_for(assignment)
    made_from_cells = {assignment.notebook_name, MANIFEST_FILE}
    everything = dict(_everything_in(files))
    for name, content in reversed(everything.items()):  # a member before the archive around it
        text = text_of(name, content)
        _require_no_outputs(name, content)
        is_ours = name.startswith(f"setup/{wheel_name()}")
        marker = stray_marker_in_file(text, () if is_ours else reader.own_markers())
        if marker and name not in made_from_cells:  # where each cell was read in its context
            raise AssignmentError(
                f'{name}, which students receive, has a solution marker: "{marker[:100]}". '
                f"{reader.how_to_keep_back}. If students may see it all, delete "
                "the markers."
            )
        for secret in _found(secrets, text, _SHORTEST_IN_WHEEL if is_ours else shortest):
            raise AssignmentError(
                f"{secret.what} also stands in {name}, which students receive:\n  "
                f"{secret.text.strip()}\nRemove it from there, or write one of the two in "
                "another way."
            )
    require_rows_unseen(assignment, everything)


def leak_findings(assignment: Assignment, received: Mapping[str, bytes]) -> Iterator[str]:
    """What is left to say once `require_no_leak` has passed."""
    if not assignment.other_tool:
        yield "Students receive no solution, hidden check, holdout row or saved output."
        return
    for cell in assignment.cells:
        if cell.kind == "code" and (left := _MARKER_LEFT.search(cell.template or "")):
            raise AssignmentError(
                f'{cell.place}: "{left[0].strip()}" would reach students with what it marks. '
                "Spell the marker as its tool documents it."
            )
    given = Manifest.unpack(received[MANIFEST_FILE], assignment.root).assignment.other_tool
    if given and given.has_hidden_tests:
        raise AssignmentError(f"{MANIFEST_FILE}, which students receive, holds hidden tests.")
    yield "Students receive no solution region, hidden test or saved output."
    solutions, places = list(_solutions(assignment)), []
    for name, content in _everything_in(received):
        repeated = _found(solutions, text_of(name, content), _SHORTEST_SECRET)
        places += [secret.place for secret in repeated]
    if places:
        yield (
            "These solutions repeat text that students receive in another cell, test or file, as "
            "they do with the course's own tool:"
        )
        yield from (f"  {place}" for place in dict.fromkeys(places))


def _everything_in(files: Mapping[str, bytes]) -> Iterator[tuple[str, bytes]]:
    for name, content in files.items():
        yield from unpacked(name, content)


def _found(secrets: list[_Secret], text: str, shortest: int) -> Iterator[_Secret]:
    squeezed = _squeeze(text)
    for secret in secrets:
        wanted = _squeeze(secret.text)
        if len(wanted) >= shortest and wanted in squeezed:
            yield secret


def _squeeze(text: str) -> str:
    """Without what a copy may differ in: spacing, quotes, and the # of commented text."""
    return "".join(text.replace("'", '"').replace("#", "").split())


def _require_no_outputs(name: str, content: bytes) -> None:
    notebook = as_json(content) or {}
    cells = notebook.get("cells") if "nbformat" in notebook else None
    if any(isinstance(cell, dict) and cell.get("outputs") for cell in cells or ()):
        raise AssignmentError(f"{name}, which students receive, has saved outputs. Clear them.")


def _solutions(assignment: Assignment) -> Iterator[_Secret]:
    for cell in assignment.cells:
        if cell.role == "answer" and cell.solution:
            given = (cell.template or "").splitlines()
            for lines in _added(given, cell.solution.splitlines()):
                # Where lines were blanked one by one, each is a secret by itself.
                one_by_one = [line for line in lines if line.partition("= ")[0] + "= ?" in given]
                for text in ["\n".join(lines), *one_by_one]:
                    yield _Secret(f"{cell.place}: the solution", text, cell.place)


def _hidden_tests(assignment: Assignment) -> Iterator[_Secret]:
    for question, cases in assignment.kernel_tests.items():
        yield from (_Secret(f"A hidden test of {question}", c.code) for c in cases if c.hidden)
    if (hidden := assignment.root / HIDDEN_CHECKS) in assignment.check_files:
        source = hidden.read_text(encoding="utf-8-sig")
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.FunctionDef) and node.name.startswith("test"):
                text = ast.get_source_segment(source, node) or ""
                yield _Secret(f"{hidden}: {node.name}", text)


def _added(before: list[str], after: list[str]) -> Iterator[list[str]]:
    for change, _, _, start, end in difflib.SequenceMatcher(None, before, after).get_opcodes():
        if change in ("replace", "insert"):
            yield after[start:end]

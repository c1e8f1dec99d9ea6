"""Searching all that students receive for solutions, hidden checks, holdout rows and outputs."""

import ast
import difflib
import json
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

from autograder.assignment.model import HIDDEN_CHECKS, Assignment
from autograder.errors import AssignmentError

# Anything shorter, such as `return x`, turns up by chance.
_SHORTEST_SECRET = 12


def require_no_leak(assignment: Assignment, received: Mapping[str, bytes]) -> None:
    """`received` maps the name of each file in the student's bundle to its content."""
    for what, name, secret in repeated_secrets(assignment, received):
        raise AssignmentError(
            f"{what} also stands in {name}, which students receive:\n  {secret.strip()}\n"
            "Remove it from there, or write one of the two in another way."
        )
    # A cut puts each row on one side, so a row on both stands twice in the source, as in iris.
    cut = [entry.split.name for entry in assignment.settings.data if entry.split]
    other_half = {f"holdout/{name}": f"data/{name}" for name in cut}
    for name, path in assignment.files("holdout").items():
        others = {n: content for n, content in received.items() if n != other_half.get(name)}
        _require_rows_unseen(name, Path(path).read_bytes(), others)


def repeated_secrets(
    assignment: Assignment, received: Mapping[str, bytes]
) -> Iterator[tuple[str, str, str]]:
    """What is repeated, the file that repeats it, and its text."""
    squeezed = {name: _squeeze(_text(name, content)) for name, content in received.items()}
    for what, secret in _secrets(assignment):
        wanted = _squeeze(secret)
        for name, text in squeezed.items():
            if len(wanted) >= _SHORTEST_SECRET and wanted in text:
                yield what, name, secret


def _text(name: str, content: bytes) -> str:
    if not name.endswith(".ipynb"):
        return content.decode(errors="replace")
    cells = json.loads(content)["cells"]
    if any(cell.get("outputs") for cell in cells):
        raise AssignmentError(f"{name}, which students receive, has saved outputs. Clear them.")
    return "\n".join("".join(cell["source"]) for cell in cells)


def _squeeze(text: str) -> str:
    return "".join(text.replace("'", '"').split())


def _secrets(assignment: Assignment) -> Iterator[tuple[str, str]]:
    for cell in assignment.cells:
        if cell.role == "answer" and cell.solution:
            solved, given = cell.solution.splitlines(), (cell.template or "").splitlines()
            for change, _, _, start, end in difflib.SequenceMatcher(
                None, given, solved
            ).get_opcodes():
                if change in ("replace", "insert"):
                    # Where lines were blanked one by one, each is a secret by itself.
                    lines = solved[start:end]
                    one_by_one = [
                        line for line in lines if line.partition("= ")[0] + "= ?" in given
                    ]
                    for secret in ["\n".join(lines), *one_by_one]:
                        yield f"{cell.place}: the solution", secret
    if (hidden := assignment.root / HIDDEN_CHECKS) in assignment.check_files:
        source = hidden.read_text(encoding="utf-8-sig")
        for node in ast.parse(source).body:
            if isinstance(node, ast.FunctionDef) and node.name.startswith("test"):
                yield f"{hidden}: {node.name}", ast.get_source_segment(source, node) or ""


def _require_rows_unseen(name: str, holdout: bytes, received: Mapping[str, bytes]) -> None:
    rows = (
        set(holdout.decode(errors="replace").splitlines()[1:]) if name.endswith(".csv") else set()
    )
    rows = {row for row in rows if "," in row}  # a single column of labels identifies nothing
    for other, content in received.items():
        lines = Counter(_text(other, content).splitlines() if rows else ())
        shared = len(rows & lines.keys())
        # Tables of few distinct values repeat rows by chance, within one file as across two.
        repeated = sum(count for line, count in lines.items() if count > 1 and "," in line)
        by_chance = 3 * len(rows) * repeated / max(lines.total(), 1) + (5 if repeated else 0)
        if content == holdout or shared > by_chance:
            raise AssignmentError(
                f"{other}, which students receive, holds {shared or 'all'} of the rows of {name}. "
                "Remove them from one of the two."
            )

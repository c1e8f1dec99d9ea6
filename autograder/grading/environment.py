"""The software that grades, and the part of it that an assignment's kernels import."""

import ast
import hashlib
import re
import sys
from pathlib import Path

import autograder
from autograder.assignment.model import Assignment

_IMPORT = re.compile(r"^[ \t]*((?:import|from) [\w., ]+)", re.MULTILINE)


def environment_fingerprint() -> str:
    """Changes with Python, any installed package, or our own code."""
    installed = sorted(info.name for entry in sys.path for info in Path(entry).glob("*.dist-info"))
    digest = hashlib.sha256(repr([sys.version, sorted(set(installed))]).encode())
    for package in ("assignment", "checks", "grading", "notebook", "runtime"):
        for path in sorted(Path(autograder.__path__[0], package).rglob("*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()


def modules_to_preload(assignment: Assignment) -> list[str]:
    """What the template imports. Of the solution's imports, only top packages: more is a hint."""
    code = [cell for cell in assignment.cells if cell.kind == "code" and cell.id != "setup"]
    provided = _imports("\n".join(cell.template or "" for cell in code))
    solved = _imports("\n".join(cell.solution or "" for cell in code))
    if assignment.foreign:
        cases = [case for cases in assignment.foreign.tests.values() for case in cases]
        solved += _imports("\n".join(case.code for case in cases))
    names = dict.fromkeys([*provided, *(name.partition(".")[0] for name in solved)])
    # A support file takes the place of an installed module of the same name.
    local = {path.removesuffix(".py") for path in assignment.provided_files if path.endswith(".py")}
    return [name for name in names if name.partition(".")[0] not in local]


def imported_packages(assignment: Assignment) -> tuple[str, ...]:
    return tuple(sorted({name.partition(".")[0] for name in modules_to_preload(assignment)}))


def _imports(source: str) -> list[str]:
    names = []
    for line in _IMPORT.findall(source):
        try:
            statement = ast.parse(line + " _" if line.rstrip().endswith("import") else line).body[0]
        except SyntaxError:
            continue
        if isinstance(statement, ast.Import):
            names += [alias.name for alias in statement.names]
        elif isinstance(statement, ast.ImportFrom) and statement.module:
            names += [statement.module, *(f"{statement.module}.{a.name}" for a in statement.names)]
    return names

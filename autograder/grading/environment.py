"""The software that grades, and the part of it that an assignment's kernels import."""

import ast
import contextlib
import hashlib
import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

import autograder
from autograder.assignment.model import Assignment
from autograder.runtime.spawning import KernelSource

_IMPORT = re.compile(r"^[ \t]*((?:import|from) [\w., ]+)", re.MULTILINE)


def environment_fingerprint() -> str:
    """Changes with Python, any installed package, or our own code."""
    installed = sorted(info.name for entry in sys.path for info in Path(entry).glob("*.dist-info"))
    digest = hashlib.sha256(repr([sys.version, sorted(set(installed))]).encode())
    for package in ("assignment", "checks", "grading", "notebook", "runtime"):
        for path in sorted(Path(autograder.__path__[0], package).rglob("*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()


@contextlib.contextmanager
def warm_kernels(assignment: Assignment, protect: Sequence[Path] = ()) -> Iterator[KernelSource]:
    """They are not isolated until the caller says how."""
    modules = _modules_to_preload(assignment)
    kernels = KernelSource(
        isolation="none",
        protected=tuple(str(path.resolve()) for path in (assignment.root, *protect)),
        libraries=tuple(sorted({name.partition(".")[0] for name in modules})),
    )
    with contextlib.closing(kernels.spawner(modules)) as parent:
        parent.warm_up()
        yield replace(kernels, parent_fd=parent.parent_fd)


def _modules_to_preload(assignment: Assignment) -> list[str]:
    """What the template imports. Of the solution's imports, only top packages: more is a hint."""
    code = [cell for cell in assignment.cells if cell.kind == "code" and cell.id != "setup"]
    provided = _imports("\n".join(cell.template or "" for cell in code))
    solved = _imports("\n".join(cell.solution or "" for cell in code))
    cases = [case for cases in assignment.kernel_tests.values() for case in cases]
    solved += _imports("\n".join(case.code for case in cases))
    names = dict.fromkeys([*provided, *(name.partition(".")[0] for name in solved)])
    # A support file takes the place of an installed module of the same name.
    files = assignment.file_table()
    local = {file.name.removesuffix(".py") for file in files if file.name.endswith(".py")}
    return [name for name in names if name.partition(".")[0] not in local]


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

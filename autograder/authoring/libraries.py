"""The libraries that an assignment needs, and the versions of them that it was proved with."""

import re
import sys
from collections.abc import Iterable
from functools import cache
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from autograder.assignment.model import HIDDEN_CHECKS, Assignment
from autograder.authoring.wheel import DISTRIBUTION
from autograder.errors import AssignmentError

PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"
# `grade` always has these, so an answer that uses one must work everywhere else too.
_ALWAYS = ("matplotlib", "numpy", "pandas", "scikit-learn")
_IMPORT = re.compile(r"^[ \t]*(?:from (\w+)[\w.]* import |import ([\w., ]+))", re.MULTILINE)
_NOT_LIBRARIES = {"autograder", "google", "nbgrader", "otter", "pytest", *sys.stdlib_module_names}
_GRADESCOPE = {
    "os_name": "posix",
    "sys_platform": "linux",
    "platform_system": "Linux",
    "platform_machine": "x86_64",
}
_FOR_GPUS = re.compile(r"nvidia-|cuda-|(pytorch-)?triton")
# Linux needs these, and an instructor on another system has no version of them to pin.
_LINUX_ONLY = {"py-landlock": "0.1.1", "pyseccomp": "0.1.2", "pexpect": "4.9.0"}
_LINUX_ONLY |= {"ptyprocess": "0.7.0"}


def libraries(assignment: Assignment, *, for_students: bool) -> list[str]:
    """Names of distributions. Students are not told of what only hidden checks import."""
    assignment = assignment.without_hidden_tests() if for_students else assignment
    code = [c.solution or c.template or "" for c in assignment.cells if c.kind == "code"]
    code += [case.code for cases in assignment.kernel_tests.values() for case in cases]
    sources = [
        Path(path)
        for name, path in assignment.located().items()
        if name.endswith(".py") and not (for_students and name == HIDDEN_CHECKS.as_posix())
    ]
    code += [path.read_text(encoding="utf-8", errors="replace") for path in sources]
    modules = _imported("\n".join(code)) - _NOT_LIBRARIES - {path.stem for path in sources}
    found = {name for module in modules if (name := _provider(module))}
    return sorted(set(map(canonicalize_name, [*_ALWAYS, *assignment.settings.packages, *found])))


def pinned_for_linux(names: Iterable[str]) -> dict[str, str]:
    """The version here of each of `names`, of our own needs, and of all that those depend on."""
    pins: dict[str, str] = {}
    pending = [Requirement(f"{DISTRIBUTION}[sandbox]"), *map(Requirement, names)]
    seen: set[tuple[str, str]] = set()
    if "py-landlock" not in _installed():
        pending += map(Requirement, _LINUX_ONLY)
    while pending:
        wanted = pending.pop()
        name = canonicalize_name(wanted.name)
        extras = {extra for extra in ["", *wanted.extras] if (name, extra) not in seen}
        if not extras or _FOR_GPUS.match(name):
            continue
        seen.update((name, extra) for extra in extras)
        if name not in _installed():
            pins[name] = _LINUX_ONLY.get(name) or _refuse_missing(name)
            continue
        described = _installed()[name].metadata
        pins[name] = described["Version"].partition("+")[0]
        for needed in map(Requirement, described.get_all("Requires-Dist") or ()):
            marker = needed.marker
            if not marker or any(marker.evaluate(_GRADESCOPE | {"extra": e}) for e in extras):
                pending.append(needed)
    del pins[DISTRIBUTION]
    return dict(sorted(pins.items()))


def requirements(pins: dict[str, str]) -> bytes:
    return "".join(f"{name}=={version}\n" for name, version in pins.items()).encode()


def _refuse_missing(name: str) -> str:
    raise AssignmentError(
        f"Gradescope needs {name}, which is not installed here, so its version cannot be pinned. "
        f"Install it and build again: pip install {name}"
    )


def _imported(code: str) -> set[str]:
    names = (name for one, several in _IMPORT.findall(code) for name in (one or several).split(","))
    return {re.split(r"[. ]", name.strip())[0] for name in names} - {""}


@cache
def _installed() -> dict[str, metadata.Distribution]:
    # Names come from the folders, since parsing every package's metadata takes half a second.
    folders = (info for entry in reversed(sys.path) for info in Path(entry).glob("*.*-info"))
    return {
        canonicalize_name(info.stem.partition("-")[0]): metadata.PathDistribution(info)
        for info in folders
    }


@cache
def _provider(module: str) -> str | None:
    """As `metadata.packages_distributions` would say, in a twentieth of its time."""
    if canonicalize_name(module) in _installed():
        return module
    for name, installed in _installed().items():
        record = "\n" + (installed.read_text("RECORD") or "")
        if f"\n{module}/__init__." in record or f"\n{module}.py," in record:
            return name
    return None

"""What a notebook may read: the system, Python and its libraries, and nothing else."""

import os
import site
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from pathlib import Path
from typing import Self

import autograder
from autograder.runtime.protocol import Launch

_SYSTEM = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store", "/sys/devices/system"]
_SETTINGS = [
    *("alternatives", "fonts", "group", "ld.so.cache", "localtime", "matplotlibrc", "mime.types"),
    "passwd",
]
_FOR_GPUS = ["/sys/bus", "/sys/class", "/sys/devices", "/sys/module"]
_DEVICES = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"]


@dataclass
class VisibleFiles:
    secrets: list[Path]
    readable: list[Path]
    devices: list[Path]
    python: list[Path]  # without these, no kernel can run
    libraries: list[Path]
    _specs: dict[str, ModuleSpec]

    @classmethod
    def of(cls, launch: Launch) -> Self:
        protected = [Path(path) for path in launch.protected]
        secrets = [*protected, *(found for path in protected for found in _copies_of(path))]
        if (home := Path.home().resolve()) != home.parent:
            secrets.append(home)
        specs = _installed_elsewhere(launch.libraries, protected)
        libraries = [*_library_roots(), *(path for spec in specs.values() for path in _files(spec))]
        for_gpus = [Path(path) for path in _FOR_GPUS if launch.gpu and Path(path).exists()]
        roots = [*installed_roots(), *libraries, *for_gpus]
        found = {path for root in roots for path in _without(root, secrets)}
        return cls(
            secrets=secrets,
            readable=sorted(path for path in found if found.isdisjoint(path.parents)),
            devices=[*map(Path, _DEVICES), *(Path("/dev").glob("nvidia*") if launch.gpu else ())],
            python=_python_roots(),
            libraries=[path.resolve() for path in libraries],
            _specs=specs,
        )

    def keep_libraries_importable(self) -> None:
        """The folder above such a library is not readable, so a search would not find it."""
        if self._specs:
            sys.meta_path.append(self)

    def find_spec(self, name: str, *_: object, **__: object) -> ModuleSpec | None:
        return self._specs.get(name)


@cache
def installed_roots() -> list[Path]:
    names = [*_SYSTEM, *(f"/etc/{name}" for name in _SETTINGS), sys.prefix, sys.base_prefix]
    return [*_existing(names), *_python_roots(), *_library_roots()]


@cache
def _python_roots() -> list[Path]:
    """Listed apart from the prefix, which may be a course's own folder."""
    parts: list[str | Path] = [
        Path(sys.executable).parent,
        Path(sys.prefix, "pyvenv.cfg"),
        sys.executable,
    ]
    parts += [Path(sys.prefix, "lib"), Path(sys.base_prefix, "lib"), *autograder.__path__]
    parts += [sysconfig.get_path("stdlib"), sysconfig.get_path("purelib")]
    return sorted({path.resolve() for path in _existing(parts)})


@cache
def _library_roots() -> list[Path]:
    """Not all of sys.path: an editable install puts a whole checkout there."""
    filled_by_pip = [path for path in sys.path if any(Path(path).glob("*.dist-info"))]
    named = [path for path in sys.path if Path(path).name in ("site-packages", "dist-packages")]
    linked = filter(None, os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep))
    shared = [path for path in linked if Path(path).is_absolute() and any(Path(path).glob("*.so*"))]
    return _existing([*site.getsitepackages(), *filled_by_pip, *named, *shared])


def _existing(names: Sequence[str | Path]) -> list[Path]:
    found = {Path(name) for name in names if os.access(name, os.F_OK)}
    return sorted(found | {path.resolve() for path in found})


def _installed_elsewhere(names: Sequence[str], protected: Sequence[Path]) -> dict[str, ModuleSpec]:
    """Packages that the assignment imports from PYTHONPATH or an editable install."""
    taken = tuple(f"{path}/" for path in (*installed_roots(), *protected))
    specs = (find_spec(name) for name in names if name.isidentifier() and name != "__main__")
    return {
        spec.name: spec
        for spec in specs
        if spec and spec.has_location and not str(spec.origin).startswith(taken)
    }


def _files(spec: ModuleSpec) -> list[Path]:
    return _existing(spec.submodule_search_locations or [str(spec.origin)])


def _copies_of(path: Path) -> Iterator[Path]:
    """Where else a course keeps its solutions: generated files, other assignments and history."""
    if path.parent.name == "assignments":
        yield from (path.parent.parent / name for name in ("assignments", "solutions", "dist"))
    yield from (folder / "dist" / path.name for folder in (Path.cwd(), path.parent))
    yield from (up / ".git" for up in path.parents if os.access(up / ".git", os.F_OK))


def _without(root: Path, secrets: Sequence[Path]) -> Iterator[Path]:
    """`root`, or those parts of it that hold no secret."""
    real = os.path.realpath(root)
    if not any(f"{secret}/".startswith(f"{real}/") for secret in secrets):
        yield root
    elif Path(real) not in secrets:
        for child in root.iterdir():
            if not child.is_symlink() or _leads_to_no_secret(child, secrets):
                yield from _without(child, secrets)


def _leads_to_no_secret(link: Path, secrets: Sequence[Path]) -> bool:
    return link.exists() and not any(link.resolve().is_relative_to(secret) for secret in secrets)

"""What a notebook may read: the system, Python and its libraries, and nothing else."""

import site
import sys
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

import autograder

_SYSTEM = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store", "/sys/devices/system"]
_SETTINGS = ["alternatives", "fonts", "group", "ld.so.cache", "localtime", "matplotlibrc", "passwd"]
_FOR_GPUS = ["/sys/bus", "/sys/class", "/sys/devices", "/sys/module"]
_DEVICES = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"]


def readable_paths(protected: Sequence[str], gpu: bool) -> list[Path]:
    secrets = [Path(path) for path in protected]
    roots = [*_roots(), *(Path(path) for path in _FOR_GPUS if gpu and Path(path).exists())]
    return [path for root in roots for path in _without(root, secrets)]


def device_paths(gpu: bool) -> list[Path]:
    return [*map(Path, _DEVICES), *(Path("/dev").glob("nvidia*") if gpu else ())]


@cache
def _roots() -> list[Path]:
    # Not all of sys.path: an editable install puts a whole checkout there.
    libraries = [path for path in sys.path if Path(path).name in ("site-packages", "dist-packages")]
    python = [sys.prefix, sys.base_prefix, *site.getsitepackages(), *libraries]
    names = [*_SYSTEM, *(f"/etc/{name}" for name in _SETTINGS), *python, *autograder.__path__]
    found = {Path(name) for name in names if Path(name).exists()}
    found |= {path.resolve() for path in found}
    return sorted(path for path in found if found.isdisjoint(path.parents))


def _without(root: Path, secrets: Sequence[Path]) -> Iterator[Path]:
    """`root`, or those parts of it that hold no secret."""
    real = root.resolve()
    if not any(secret.is_relative_to(real) for secret in secrets):
        yield root
    elif real not in secrets:
        for child in root.iterdir():
            if child.exists():
                yield from _without(child, secrets)

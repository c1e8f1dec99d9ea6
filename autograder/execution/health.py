"""What `doctor` reports: the protections that a kernel really gets here, devices and versions."""

import contextlib
import platform
from dataclasses import dataclass
from importlib import metadata

import psutil

from autograder.execution.isolation import STRONGEST_FIRST, why_unavailable
from autograder.execution.kernel import Kernel
from autograder.execution.launcher import KernelSource
from autograder.kernel.launch import Isolation
from autograder.records.limits import Limits
from autograder.spawning import CAN_FORK

_PACKAGES = ["ml-autograder", "ipykernel", "nbclient", "numpy", "pandas", "scikit-learn", "torch"]
_ALWAYS = [
    "is scored outside its own process, from plain values",
    "is held to limits on time, memory, processes, disk and output",
    "gets none of your environment's secrets",
]
_SANDBOXED = ["cannot use the network", "cannot signal other programs or leave a process behind"]
_CONFINED = ["reads only the system, Python and its own folder", "writes only to its own folder"]
_PROTECTIONS: dict[Isolation, list[str]] = {
    "namespaces": [*_CONFINED, *_SANDBOXED, "sees no other process or file"],
    "landlock": [*_CONFINED, *_SANDBOXED],
    "user": ["cannot read the course, the submissions, the grades or your home", *_SANDBOXED],
    "none": [],
}
_GAPS: dict[Isolation, list[str]] = {
    "namespaces": [],
    "landlock": ["It can learn whether a file exists, and its size."],
    "user": [
        "It can read any other file that all users may read, and list the running commands.",
        "It can write where all users may. Its files in /tmp and /dev/shm are counted and removed.",
    ],
    "none": ["It has all of your rights, so `grade` refuses to run without --no-sandbox."],
}
_FIND_DEVICE = "def find():\n    from autograder import pick_device\n    return pick_device()"


@dataclass
class Health:
    isolation: Isolation
    protections: list[str]
    gaps: list[str]
    unavailable: dict[str, str]  # stronger kinds of isolation, and why not
    machine: list[str]
    versions: dict[str, str]


def examine_machine() -> Health:
    isolation, unavailable = _find_isolation()
    memory = psutil.virtual_memory().total / 2**30
    return Health(
        isolation=isolation,
        protections=[*_PROTECTIONS[isolation], *_ALWAYS],
        gaps=_GAPS[isolation],
        unavailable=unavailable,
        machine=[
            f"{platform.system()} {platform.release()}",
            f"{psutil.cpu_count()} cores, {memory:.0f} GB of memory",
            f"Notebooks compute on: {_device(isolation)}",
            f"Kernels start {'warm' if CAN_FORK else 'cold'}",
        ],
        versions={"Python": platform.python_version(), **{n: _version(n) for n in _PACKAGES}},
    )


def _find_isolation() -> tuple[Isolation, dict[str, str]]:
    unavailable: dict[str, str] = {}
    for isolation in STRONGEST_FIRST:
        cause = why_unavailable(KernelSource(isolation=isolation)) if CAN_FORK else "it needs Linux"
        if not cause:
            return isolation, unavailable
        unavailable[isolation] = cause
    return "none", unavailable


def _device(isolation: Isolation) -> str:
    """Asked of a kernel, since the sandbox decides what it can reach."""
    with contextlib.closing(Kernel(KernelSource(isolation=isolation), {}, Limits())) as kernel:
        reply = kernel.door(120).ask(["apply", _FIND_DEVICE, "find", [], {}])
    return str(reply.get("value") or f"unknown ({reply.get('detail')})")


def _version(package: str) -> str:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return "is not installed"

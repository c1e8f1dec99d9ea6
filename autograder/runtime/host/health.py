"""What `doctor` reports: the protections that a kernel really gets here, devices and versions."""

import platform
from dataclasses import dataclass
from importlib import metadata

import psutil

from autograder.runtime.host.devices import settle_device
from autograder.runtime.host.isolation import STRONGEST_FIRST, why_unavailable
from autograder.runtime.host.launcher import KernelSource
from autograder.runtime.protocol import Isolation
from autograder.runtime.spawning import CAN_FORK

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
    device, _ = settle_device(KernelSource(isolation=isolation, libraries=("torch",)))
    memory = psutil.virtual_memory().total / 2**30
    return Health(
        isolation=isolation,
        protections=[*_PROTECTIONS[isolation], *_ALWAYS],
        gaps=_GAPS[isolation],
        unavailable=unavailable,
        machine=[
            f"{platform.system()} {platform.release()}",
            f"{psutil.cpu_count()} cores, {memory:.0f} GB of memory",
            f"Notebooks compute on: {device}",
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


def _version(package: str) -> str:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return "is not installed"

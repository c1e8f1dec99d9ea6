import platform
from importlib import metadata

import click

_PACKAGES = ["ml-autograder", "ipykernel", "nbclient", "numpy", "pandas", "scikit-learn", "torch"]
_ALWAYS = [
    "is scored outside its own process, from plain values",
    "is held to limits on time, memory, processes, disk and output",
    "gets none of your environment's secrets",
]
_SANDBOXED = ["cannot use the network", "cannot signal other programs or leave a process behind"]
_CONFINED = ["reads only the system, Python and its own folder", "writes only to its own folder"]
_PROTECTIONS: dict[str, list[str]] = {
    "namespaces": [*_CONFINED, *_SANDBOXED, "sees no other process or file"],
    "landlock": [*_CONFINED, *_SANDBOXED],
    "user": [
        "cannot read the course, the submissions, the grades or your home",
        "has a temporary folder of its own, and cannot write to the machine's",
        *_SANDBOXED,
    ],
    "none": [],
}
_GAPS: dict[str, list[str]] = {
    "namespaces": [],
    "landlock": ["It can learn whether a file exists, and its size."],
    "user": [
        "It can read any other file that all users may read, and list the running commands.",
        "It can write to a folder that you have opened to all users.",
    ],
    "none": ["It has all of your rights, so `grade` refuses to run without --no-sandbox."],
}


@click.command("doctor")
def command() -> None:
    """Show the isolation in force, the devices and the versions. Exits with 1 if no sandbox."""
    import psutil

    from autograder.cli._terminal import say, section
    from autograder.runtime.host.machine import find_isolation, settle_device
    from autograder.runtime.spawning import CAN_FORK, KernelSource

    isolation, unavailable = find_isolation(KernelSource(isolation="none"))
    device, _ = settle_device(KernelSource(isolation=isolation, libraries=("torch",)))
    memory_gb = psutil.virtual_memory().total / 2**30
    machine = [
        f"{platform.system()} {platform.release()}",
        f"{psutil.cpu_count()} cores, {memory_gb:.0f} GB of memory",
        f"Notebooks compute on: {device}",
        f"Kernels start {'warm' if CAN_FORK else 'cold'}",
    ]
    say(f"Isolation: {isolation}")
    say()
    section("Students' code", [*_PROTECTIONS[isolation], *_ALWAYS])
    section("Not in force", _GAPS[isolation])
    section("Unavailable here", [f"{name}: {cause}" for name, cause in unavailable.items()])
    section("Machine", machine)
    section("Versions", [f"Python {platform.python_version()}", *map(_version, _PACKAGES)])
    raise SystemExit(1 if isolation == "none" else 0)


def _version(package: str) -> str:
    try:
        return f"{package} {metadata.version(package)}"
    except metadata.PackageNotFoundError:
        return f"{package} is not installed"

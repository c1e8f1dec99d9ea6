"""Prints the lower bounds in pyproject.toml as a constraints file for pip."""

import re
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]
LOWER_BOUND = re.compile(r"([\w.-]+)>=([\w.]+)")


def main() -> None:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    requirements = project["dependencies"]
    for extra in project["optional-dependencies"].values():
        requirements += extra
    versions = dict(found.groups() for found in map(LOWER_BOUND.match, requirements) if found)

    # Another torch can be a download of several gigabytes, so it stays at its usual version.
    usual = (ROOT / "constraints.txt").read_text(encoding="utf-8").split()
    versions["torch"] = dict(pin.split("==") for pin in usual)["torch"]
    for name, version in versions.items():
        print(f"{name}=={version}")


if __name__ == "__main__":
    main()

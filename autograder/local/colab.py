"""Installs an assignment on Google Colab. The notebook's first cell runs this file.

It runs before anything is installed, so it imports only the standard library.
"""

import importlib
import re
import shutil
import subprocess
import sys
import tempfile
from importlib import metadata
from pathlib import Path

# Colab's runtime breaks under other versions of the first four, and its torch suits its GPU.
_KEPT = ("ipykernel", "ipython", "jupyter-client", "tornado", "numpy", "pandas", "torch")


def install(bundle: Path) -> None:
    """Installs what is missing, then moves the bundle's files to the working folder."""
    wheel, *libraries = (bundle / "requirements.txt").read_text(encoding="utf-8").split()
    print("Installing the assignment...")
    _pip("--no-deps", "--force-reinstall", str(bundle / wheel))
    own = [line for line in metadata.requires("ml-autograder") or () if "extra ==" not in line]
    kept = {name: found.version for name in _KEPT for found in metadata.distributions(name=name)}
    needed = [line for line in own + libraries if re.split(r"[^\w.-]", line)[0] not in kept]
    with tempfile.TemporaryDirectory() as scratch:
        constraints = Path(scratch, "constraints.txt")
        constraints.write_text("".join(f"{name}=={version}\n" for name, version in kept.items()))
        _pip("--constraint", str(constraints), *needed)
    # The notebook is the one that is open. A blank copy beside it could be handed in by mistake.
    blank = shutil.ignore_patterns(f"{bundle.name}.ipynb")
    shutil.copytree(bundle, Path.cwd(), ignore=blank, dirs_exist_ok=True)
    shutil.rmtree(bundle)
    print("Ready.")


def _pip(*arguments: str) -> None:
    command = [sys.executable, "-m", "pip", "install", "--quiet", *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"The installation failed. Run this cell again.\n{done.stderr}")
    importlib.invalidate_caches()


if __name__ == "__main__":
    install(Path(__file__).resolve().parents[1])

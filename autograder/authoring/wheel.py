"""Our own wheel, packed again from the installed files, so that it needs no network or source."""

import base64
import hashlib
import re
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

import autograder
from autograder.authoring.archives import zipped
from autograder.authoring.new import SCAFFOLD

DISTRIBUTION = "ml-autograder"
_WHEEL = "Wheel-Version: 1.0\nGenerator: ml-autograder\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
# An installer could look these up on an index, where the name is not ours.
_REQUIRES_ITSELF = re.compile(r"^Requires-Dist: ml[-_]autograder\b.*\n", re.MULTILINE)


def wheel_name() -> str:
    return f"{_stem()}-py3-none-any.whl"


@cache
def wheel() -> bytes:
    installed, package = distribution(DISTRIBUTION), Path(autograder.__path__[0])
    files = {}
    for path in sorted(package.rglob("*")):
        name = path.relative_to(package.parent)
        is_clutter = any(part.startswith(".") or part == "__pycache__" for part in name.parts)
        # The scaffold has a master and a hidden check.
        if path.is_file() and not is_clutter and not path.is_relative_to(SCAFFOLD):
            files[name.as_posix()] = path.read_bytes()
    described = {
        "METADATA": _REQUIRES_ITSELF.sub("", installed.read_text("METADATA") or ""),
        "WHEEL": _WHEEL,
        "entry_points.txt": installed.read_text("entry_points.txt"),
        "licenses/LICENSE": installed.read_text("licenses/LICENSE"),
    }
    info = f"{_stem()}.dist-info"
    files |= {f"{info}/{name}": text.encode() for name, text in described.items() if text}
    record = [f"{name},sha256={_digest(content)},{len(content)}" for name, content in files.items()]
    files[f"{info}/RECORD"] = "\n".join([*record, f"{info}/RECORD,,\n"]).encode()
    return zipped(files)


@cache
def _stem() -> str:
    return f"ml_autograder-{distribution(DISTRIBUTION).version}"


def _digest(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()

"""A stand-in for google.colab."""

import importlib
import sys
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from pathlib import PurePosixPath
from typing import Any

from autograder.runtime.guest.adaptations.notes import note
from autograder.runtime.guest.adaptations.paths import Paths

_PARTS = ["auth", "data_table", "drive", "files", "output", "patches", "runtime", "userdata"]


def install(paths: Paths) -> None:
    note("colab")
    if "google.colab" in sys.modules:
        return
    try:
        importlib.import_module("google")
    except ModuleNotFoundError:
        _add_module("google")
    package = _add_module("google.colab")
    for part in _PARTS:
        _add_module(f"google.colab.{part}").__getattr__ = _any_function

    def upload(*_: Any, **__: Any) -> dict[str, bytes]:
        data_first = sorted(paths.files, key=lambda name: not name.startswith("data/"))
        return {PurePosixPath(name).name: (paths.work / name).read_bytes() for name in data_first}

    def mount(mountpoint: str = "/content/drive", *_: Any, **__: Any) -> None:
        for name in ("MyDrive", "My Drive"):
            if folder := paths.stand_in(f"{mountpoint}/{name}"):
                folder.mkdir(parents=True, exist_ok=True)

    package.files.upload, package.drive.mount = upload, mount


def _add_module(name: str) -> Any:
    module = sys.modules[name] = module_from_spec(ModuleSpec(name, None, is_package=True))
    parent, _, child = name.rpartition(".")
    if parent:
        setattr(sys.modules[parent], child, module)
    return module


def _any_function(name: str) -> Any:
    if name.startswith("_"):
        raise AttributeError(name)
    return lambda *_, **__: None

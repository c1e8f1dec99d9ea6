"""Paths from another machine. Each is tried as written, and redirected only if that fails."""

import builtins
import contextlib
import functools
import io
import itertools
import operator
import os
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

import wrapt
from IPython.core import interactiveshell
from numpy.lib import _datasource

from autograder.runtime.guest.adaptations.notes import note

_COLAB_FOLDER = "/content/"
_SYSTEM = ("/usr/", "/etc/", "/proc/", "/sys/", "/dev/", "/lib", "/bin/", "/run/")
_DRIVE_LETTER = re.compile(r"([A-Za-z]):[\\/]")


class Paths:
    def __init__(self, box: Path, files: Sequence[str]) -> None:
        self.work, self.files = box / "work", files
        folders = (box, box.resolve(), Path(sys.prefix), Path(sys.base_prefix))
        self._ours = (*(f"{folder.as_posix()}/" for folder in folders), *_SYSTEM)

    def install(self) -> None:
        def for_open(path: str, mode: str = "r", *_: Any, **__: Any) -> Path | None:
            return self.to_read(path) if "r" in mode else self.to_write(path)

        opener = _redirecting(io.open, for_open)
        builtins.open = io.open = interactiveshell.io_open = opener  # type: ignore[attr-defined]
        with contextlib.suppress(AttributeError):  # loadtxt took its `open` when it was imported
            _datasource._file_openers._file_openers[None] = opener  # type: ignore[attr-defined]
        for name in ("stat", "listdir", "scandir"):
            setattr(os, name, _redirecting(getattr(os, name), lambda p, *_, **__: self.to_list(p)))
        os.mkdir = _redirecting(os.mkdir, lambda path, *_, **__: self.to_write(path))
        os.chdir = _redirecting(os.chdir, self._to_enter)
        for known in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
            known |= {getattr(os, function.__name__) for function in known}
        with contextlib.suppress(AttributeError):  # pandas looks for the folder before it writes
            common: Any = sys.modules["pandas.io.common"]
            common.check_parent_directory = _redirecting(
                common.check_parent_directory, self.to_write
            )
        wrapt.register_post_import_hook(self._adapt_torch, "torch")

    def provided(self, path: str) -> Path | None:
        """The file or folder, of those there at the start, whose path ends most like `path`."""
        wanted = path.replace("\\", "/").lower().rstrip("/").split("/")[::-1]
        alike = self._by_name.get(wanted[0], [])

        def shared(name: PurePosixPath) -> int:
            same = map(operator.eq, str(name).lower().split("/")[::-1], wanted)
            return sum(itertools.takewhile(bool, same))

        best = max(map(shared, alike), default=0)
        found = [name for name in alike if shared(name) == best]
        return self.work / found[0] if len(found) == 1 else None

    def to_read(self, path: str) -> Path | None:
        if self.stand_in(path):
            return self.to_list(path)
        return None if Path(path).is_absolute() and not self._in_box(path) else self._provided(path)

    def to_list(self, path: str) -> Path | None:
        if not (stand_in := self.stand_in(path)):
            return None
        if os.access(stand_in, os.F_OK) and not stand_in.is_dir():
            return stand_in
        return self._provided(path) or (stand_in if os.access(stand_in, os.F_OK) else None)

    def to_write(self, path: str) -> Path | None:
        if stand_in := self.stand_in(path):
            note("write", path)
            stand_in.parent.mkdir(parents=True, exist_ok=True)
        return stand_in

    def _to_enter(self, path: str) -> Path | None:
        if self.stand_in(path) or not os.access(path, os.F_OK):
            note("folder", path)
            return self.provided(path) or Path()
        return None

    def _provided(self, path: str) -> Path | None:
        if found := self.provided(path):
            note("read", path)
        return found

    def _in_box(self, path: str) -> bool:
        return Path(path).is_relative_to(self.work.parent)

    def stand_in(self, path: str) -> Path | None:
        """Where a path outside the box is kept. On Colab, the notebook's folder is /content."""
        if os.sep == "/" and _DRIVE_LETTER.match(path):
            path = "/" + path.replace(":", "", 1).replace("\\", "/")
        full = os.path.normpath(Path(path).absolute()).replace(os.sep, "/") + "/"
        if full.startswith(_COLAB_FOLDER):
            return self.work / full.removeprefix(_COLAB_FOLDER)
        if full.startswith(self._ours):
            return None
        return self.work / ".elsewhere" / full.replace(":", "").lstrip("/")

    @functools.cached_property
    def _by_name(self) -> dict[str, list[PurePosixPath]]:
        files = set(map(PurePosixPath, self.files))
        index = defaultdict(list)
        for name in files | {folder for file in files for folder in file.parents[:-1]}:
            index[name.name.lower()].append(name)
        return index

    def _adapt_torch(self, torch: Any) -> None:
        """torch.save opens its file in C++."""
        save = torch.save

        @functools.wraps(save)
        def save_anywhere(obj: Any, f: Any, *arguments: Any, **named: Any) -> Any:
            try:
                return save(obj, f, *arguments, **named)
            except RuntimeError:
                if not isinstance(f, str | Path) or not (stand_in := self.to_write(str(f))):
                    raise
            return save(obj, stand_in, *arguments, **named)

        torch.save = save_anywhere


def _redirecting(function: Any, redirect: Callable[..., Path | None]) -> Any:
    @functools.wraps(function)
    def attempt(*arguments: Any, **named: Any) -> Any:
        __tracebackhide__ = True
        try:
            return function(*arguments, **named)
        except FileExistsError:
            raise
        except OSError:
            path = arguments[0] if arguments and named.get("dir_fd") is None else None
            if not isinstance(path, str | Path):
                raise
            if not (other := redirect(str(path), *arguments[1:], **named)):
                raise
        return function(other, *arguments[1:], **named)

    return attempt

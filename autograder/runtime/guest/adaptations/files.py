"""Files that a notebook seeks elsewhere: on its author's machine, on the web or through Colab."""

import builtins
import errno
import functools
import importlib
import io
import itertools
import operator
import os
import re
import socket
import sys
import urllib.error
import urllib.parse
import urllib.request
from collections import defaultdict
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from pathlib import Path, PurePosixPath
from typing import Any, NoReturn

import numpy as np
import wrapt

from autograder.runtime.guest import private_names
from autograder.runtime.guest.adaptations import note

NO_NETWORK = "The grader has no network. Use the files that came with the assignment."
_THIS_MACHINE = (None, "", "localhost", "127.0.0.1", "::1")  # event loops on Windows need these
_COLAB_PARTS = ["auth", "data_table", "drive", "files", "output", "patches", "runtime", "userdata"]
_COLAB_FOLDER = "/content/"
_SYSTEM = ("/usr/", "/etc/", "/proc/", "/sys/", "/dev/", "/lib", "/bin/", "/run/")
_DRIVE_LETTER = re.compile(r"([A-Za-z]):[\\/]")


class PathRedirector:
    """Each path is tried as written, and redirected only if that fails."""

    def __init__(self, own_folder: Path, files: Sequence[str]) -> None:
        self.work, self.files = own_folder / "work", files
        folders = (own_folder, own_folder.resolve(), Path(sys.prefix), Path(sys.base_prefix))
        self._ours = (*(f"{folder.as_posix()}/" for folder in folders), *_SYSTEM)

    def install(self) -> None:
        def for_open(path: str, mode: str = "r", *_: Any, **__: Any) -> Path | None:
            return self.to_read(path) if "r" in mode else self.to_write(path)

        opener = _redirecting(io.open, for_open)
        builtins.open = io.open = opener
        private_names.replace_ipythons_open(opener)
        private_names.wrap_pandas_folder_check(lambda check: _redirecting(check, self.to_write))
        # These took their `open` when NumPy was imported.
        np.loadtxt = _redirecting(np.loadtxt, self.to_read, "fname")
        np.genfromtxt = _redirecting(np.genfromtxt, self.to_read, "fname")
        np.fromregex = _redirecting(np.fromregex, self.to_read, "file")
        np.savetxt = _redirecting(np.savetxt, self.to_write, "fname")
        for name in ("stat", "listdir", "scandir"):
            setattr(os, name, _redirecting(getattr(os, name), self.to_list))
        os.mkdir = _redirecting(os.mkdir, self.to_write)
        for name in ("chmod", "utime", "remove", "unlink", "rmdir"):
            setattr(os, name, _redirecting(getattr(os, name), self.to_change))
        os.chdir = _redirecting(os.chdir, self._to_enter)
        for known in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
            known |= {getattr(os, function.__name__) for function in known}
        wrapt.register_post_import_hook(self._adapt_torch, "torch")

    def provided(self, path: str) -> Path | None:
        """The file or folder, of those there at the start, whose path ends most like `path`."""
        plain = path.replace("\\", "/").lower().rstrip("/")
        wanted = plain.split("/")[::-1]  # from the file's name upwards
        alike = self._by_name.get(wanted[0], [])

        def shared_parts(name: PurePosixPath) -> int:
            same = map(operator.eq, str(name).lower().split("/")[::-1], wanted)
            return sum(itertools.takewhile(bool, same))

        best = max(map(shared_parts, alike), default=0)
        found = [name for name in alike if shared_parts(name) == best]
        return self.work / found[0] if len(found) == 1 else None

    def for_url(self, url: str) -> Path | None:
        """The provided file that the address seems to name."""
        found = self.provided(urllib.parse.unquote(urllib.parse.urlsplit(url).path))
        if found is None or not found.is_file():
            return None
        note("url", url)
        return found

    def to_read(self, path: str, *_: Any, **__: Any) -> Path | None:
        if self.stand_in(path):
            return self.to_list(path)
        if Path(path).is_absolute() and not Path(path).is_relative_to(self.work.parent):
            return None
        return self._provided(path)

    def to_list(self, path: str, *_: Any, **__: Any) -> Path | None:
        if not (stand_in := self.stand_in(path)):
            return None
        if os.access(stand_in, os.F_OK) and not stand_in.is_dir():
            return stand_in
        return self._provided(path) or (stand_in if os.access(stand_in, os.F_OK) else None)

    def to_write(self, path: str, *_: Any, **__: Any) -> Path | None:
        if stand_in := self.stand_in(path):
            note("write", path)
            stand_in.parent.mkdir(parents=True, exist_ok=True)
        return stand_in

    def to_change(self, path: str, *_: Any, **__: Any) -> Path | None:
        """Only what the notebook itself wrote there, and never a provided file of a like name."""
        stand_in = self.stand_in(path)
        return stand_in if stand_in and os.access(stand_in, os.F_OK) else None

    def _to_enter(self, path: str) -> Path | None:
        if self.stand_in(path) or not os.access(path, os.F_OK):
            note("folder", path)
            return self.provided(path) or Path()
        return None

    def _provided(self, path: str) -> Path | None:
        if found := self.provided(path):
            note("read", path)
        return found

    def stand_in(self, path: str) -> Path | None:
        """Where a path from elsewhere is kept. On Colab, the notebook's folder is /content."""
        if os.sep == "/" and _DRIVE_LETTER.match(path):
            path = "/" + path.replace(":", "", 1).replace("\\", "/")
        full = os.path.normpath(Path(path).absolute()).replace(os.sep, "/") + "/"
        if full.startswith(_COLAB_FOLDER):
            return self.work / full.removeprefix(_COLAB_FOLDER)
        if full.startswith(self._ours) and not full.startswith("/dev/shm/"):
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


def _redirecting(function: Any, redirect: Callable[..., Path | None], keyword: str = "") -> Any:
    """The path is the first argument, whose name is `keyword`. `redirect` is given them all."""

    @functools.wraps(function)
    def attempt(*arguments: Any, **named: Any) -> Any:
        __tracebackhide__ = True
        if keyword in named:
            arguments = (named.pop(keyword), *arguments)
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


def refuse_network(paths: PathRedirector) -> None:
    """Also without a sandbox, so that a local check fails where grading would."""
    look_up, connect = socket.getaddrinfo, socket.socket.connect
    open_url = urllib.request.OpenerDirector.open

    def getaddrinfo(host: Any, *arguments: Any, **named: Any) -> Any:
        return look_up(host, *arguments, **named) if host in _THIS_MACHINE else _refuse()

    def connect_locally(connection: socket.socket, address: Any) -> None:
        if isinstance(address, tuple) and address[0] not in _THIS_MACHINE:
            _refuse()
        connect(connection, address)

    def open_provided(opener: Any, fullurl: Any, *arguments: Any, **named: Any) -> Any:
        url = getattr(fullurl, "full_url", fullurl)
        if url.startswith(("file:", "data:")):
            return open_url(opener, fullurl, *arguments, **named)
        return open_url(opener, (paths.for_url(url) or _refuse()).as_uri())

    def adapt_requests(requests: Any) -> None:
        def send(_: Any, request: Any, **__: Any) -> Any:
            if not (file := paths.for_url(request.url)):
                raise requests.ConnectionError(NO_NETWORK)
            response = requests.Response()
            response.status_code, response.url, response.raw = 200, request.url, file.open("rb")
            return response

        requests.adapters.HTTPAdapter.send = send

    socket.getaddrinfo = getaddrinfo
    socket.socket.connect = connect_locally  # type: ignore[method-assign,assignment]
    urllib.request.OpenerDirector.open = open_provided  # type: ignore[method-assign,assignment]
    wrapt.register_post_import_hook(adapt_requests, "requests")


def _refuse() -> NoReturn:
    raise urllib.error.URLError(OSError(errno.ENETUNREACH, NO_NETWORK))


def stand_in_for_colab(paths: PathRedirector) -> None:
    note("colab")
    if "google.colab" in sys.modules:
        return
    try:
        importlib.import_module("google")
    except ModuleNotFoundError:
        _add_module("google")
    package = _add_module("google.colab")
    for part in _COLAB_PARTS:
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

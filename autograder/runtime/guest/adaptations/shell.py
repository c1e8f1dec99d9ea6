"""Shell escapes, magics, input() and exit(), where there is no terminal and no person."""

import builtins
import contextlib
import getpass
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any, NoReturn

from autograder.runtime.guest.adaptations.network import NO_NETWORK, provided_file
from autograder.runtime.guest.adaptations.notes import note
from autograder.runtime.guest.adaptations.paths import Paths

_INSTALL = re.compile(
    r"\s*(?:sudo |\S*python[\d.]* -m |uv )?(?:pip[\d.]*|conda|mamba|apt|apt-get) "
    r"(?:-\S+ )*(?:install|uninstall|update|upgrade)\b"
)
_DOWNLOAD = re.compile(r"\s*(?:wget|curl|gdown|kaggle|git (?:clone|pull))\b")
_URL = re.compile(r"""https?://[^\s"']+""")
_SAVED_AS = re.compile(
    r"""(?:\s-[a-zA-Z]*[Oo]|--output(?:-document)?|>)[= ]*["']?(?!http)(\w[^\s"']*|[./][^\s"']+)"""
)
_INSTALLING_MAGICS = ["pip", "conda", "mamba", "micromamba", "uv"]


def install(shell: Any, paths: Paths) -> None:
    shell.system = lambda command: _run(shell, paths, shell.var_expand(command, depth=1))
    shell.ask_exit = sys.exit  # ends the cell, not the kernel
    shell.kernel.raw_input = shell.kernel.getpass = _refuse_input
    builtins.input = getpass.getpass = _refuse_input
    _adapt_magics(shell)


def _refuse_input(*_: Any, **__: Any) -> NoReturn:
    raise EOFError("Nobody can answer input() during grading. Write the value in the cell.")


def _run(shell: Any, paths: Paths, command: str) -> None:
    """IPython's own way needs a pseudo-terminal."""
    shell.user_ns["_exit_code"] = 0
    if _INSTALL.match(command):
        note("install", command)
    elif _DOWNLOAD.match(command):
        _download(paths, command)
    elif command.rstrip().endswith("&"):
        subprocess.run(command, shell=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    else:
        with subprocess.Popen(
            command, shell=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace"
        ) as process:
            assert process.stdout
            shutil.copyfileobj(process.stdout, sys.stdout)
        shell.user_ns["_exit_code"] = process.returncode


def _download(paths: Paths, command: str) -> None:
    url, saved_as = _URL.search(command), _SAVED_AS.search(command)
    if not (url and (file := provided_file(paths, url[0]))):
        note("download", command)
        print(NO_NETWORK, file=sys.stderr)
        return
    with contextlib.suppress(OSError):  # as a failed download would not stop the cell either
        Path(saved_as[1] if saved_as else file.name).write_bytes(file.read_bytes())


def _adapt_magics(shell: Any) -> None:
    load_extension = shell.extension_manager.load_extension
    enable_matplotlib = shell.enable_matplotlib

    def find_magic(kind: str, name: str) -> Any:
        if kind == "line" and name in _INSTALLING_MAGICS:
            return lambda line: note("install", f"%{name} {line}")
        if found := find_lazily(kind, name):
            return found
        note("magic", f"%{name}" if kind == "line" else f"%%{name}")
        return (lambda _: None) if kind == "line" else (lambda _, body: _run_body(shell, body))

    def load_if_there(name: str) -> Any:
        try:
            return load_extension(name)
        except ImportError:
            note("magic", f"the extension {name}")

    def draw_inline(gui: str | None = None) -> Any:
        if gui not in (None, "inline"):
            note("magic", f"%matplotlib {gui}")
        return enable_matplotlib("inline")

    find_lazily = shell._find_with_lazy_load
    shell._find_with_lazy_load = find_magic
    shell.extension_manager.load_extension = load_if_there
    shell.enable_matplotlib = draw_inline


def _run_body(shell: Any, body: str) -> None:
    exec(shell.transform_cell(body), shell.user_ns)

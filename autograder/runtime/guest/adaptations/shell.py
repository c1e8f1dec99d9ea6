"""Shell escapes, magics, input() and imports, without a terminal, a person or every library."""

import ast
import builtins
import contextlib
import getpass
import re
import shutil
import subprocess
import sys
from pathlib import Path
from types import TracebackType
from typing import Any, NoReturn

from autograder.runtime.guest.adaptations import note
from autograder.runtime.guest.adaptations.files import (
    NO_NETWORK,
    PathRedirector,
    stand_in_for_colab,
)

_GUARD = "__import_guard__"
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
# IPython rewrites each magic as such a call.
_MAGIC_CALL = re.compile(r"""\.run_(line|cell)_magic\(\s*["']([^"']+)""")


def install(shell: Any, paths: PathRedirector) -> None:
    shell.system = lambda command: _run(shell, paths, shell.var_expand(command, depth=1))
    shell.ask_exit = sys.exit  # ends the cell, not the kernel
    shell.kernel.raw_input = shell.kernel.getpass = _refuse_input
    builtins.input = getpass.getpass = _refuse_input
    _adapt_magics(shell)


def _refuse_input(*_: Any, **__: Any) -> NoReturn:
    raise EOFError("Nobody can answer input() during grading. Write the value in the cell.")


def _run(shell: Any, paths: PathRedirector, command: str) -> None:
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


def _download(paths: PathRedirector, command: str) -> None:
    url, saved_as = _URL.search(command), _SAVED_AS.search(command)
    if not (url and (file := paths.for_url(url[0]))):
        note("download", command)
        print(NO_NETWORK, file=sys.stderr)
        return
    with contextlib.suppress(OSError):  # as a failed download would not stop the cell either
        Path(saved_as[1] if saved_as else file.name).write_bytes(file.read_bytes())


def _adapt_magics(shell: Any) -> None:
    load_extension = shell.extension_manager.load_extension
    enable_matplotlib = shell.enable_matplotlib

    def provide_magics(lines: list[str]) -> list[str]:
        for kind, name in _MAGIC_CALL.findall("".join(lines)):
            _provide_magic(shell, kind, name)
        return lines

    def load_if_there(name: str) -> Any:
        try:
            return load_extension(name)
        except ImportError:
            note("magic", f"the extension {name}")

    def draw_inline(gui: str | None = None) -> Any:
        if gui not in (None, "inline"):
            note("magic", f"%matplotlib {gui}")
        return enable_matplotlib("inline")

    shell.input_transformers_post.append(provide_magics)
    shell.extension_manager.load_extension = load_if_there
    shell.enable_matplotlib = draw_inline


def _provide_magic(shell: Any, kind: str, name: str) -> None:
    """An extension that is loaded later puts its real magic in place of ours."""

    def skip_install(line: str) -> None:
        note("install", f"%{name} {line}")

    def skip_line(line: str) -> None:
        note("magic", f"%{name}")

    def run_body(line: str, body: str) -> None:
        note("magic", f"%%{name}")
        exec(shell.transform_cell(body), shell.user_ns)

    if kind == "line" and name in _INSTALLING_MAGICS:
        shell.register_magic_function(skip_install, kind, name)
    elif name not in shell.magics_manager.magics[kind]:
        shell.register_magic_function(skip_line if kind == "line" else run_body, kind, name)


def skip_failing_imports(shell: Any, paths: PathRedirector, skipped: dict[str, str]) -> None:
    """An import that cannot work here does not take the rest of its cell with it.

    `skipped` is told each name that such an import did not set, with the module that is lacking.
    """

    class Guard:
        def __init__(self, needs_colab: bool, *names: str) -> None:
            self._names = names
            if needs_colab:
                stand_in_for_colab(paths)

        def __enter__(self) -> None:
            pass

        def __exit__(self, _: Any, error: BaseException | None, __: TracebackType | None) -> bool:
            if not isinstance(error, ModuleNotFoundError):
                return False
            note("import", error.name)
            skipped.update(dict.fromkeys(self._names, str(error.name)))
            print(f"{error}. This import was skipped.", file=sys.stderr)
            return True

    setattr(builtins, _GUARD, Guard)
    shell.ast_transformers.append(_GuardImports())


class _GuardImports:
    """Leaves alone what is inside `try`, which is how notebooks tell Colab from a laptop."""

    def visit(self, cell: Any) -> Any:
        cell.body = [self._guarded(statement) for statement in cell.body]
        return cell

    def _guarded(self, statement: ast.stmt) -> ast.stmt:
        if isinstance(statement, ast.If | ast.FunctionDef):
            return self.visit(statement)  # type: ignore[no-any-return]
        if not isinstance(statement, ast.Import | ast.ImportFrom):
            return statement
        package = f"{statement.module}." if isinstance(statement, ast.ImportFrom) else ""
        if package == "__future__.":
            return statement
        needs_colab = any(f"{package}{a.name}".startswith("google.colab") for a in statement.names)
        names = [alias.asname or alias.name.partition(".")[0] for alias in statement.names]
        arguments: list[ast.expr] = [ast.Constant(needs_colab), *map(ast.Constant, names)]
        guard = ast.Call(ast.Name(_GUARD, ast.Load()), arguments, [])
        return ast.copy_location(ast.With([ast.withitem(guard)], [statement]), statement)

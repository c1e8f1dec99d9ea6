"""An import that cannot work here does not take the rest of its cell with it."""

import ast
import builtins
import sys
from types import TracebackType
from typing import Any

from autograder.runtime.guest.adaptations.files import PathRedirector, stand_in_for_colab
from autograder.runtime.guest.adaptations.notes import note

_GUARD = "__import_guard__"


def install(shell: Any, paths: PathRedirector, skipped: dict[str, str]) -> None:
    """`skipped` is told each name that an import did not set, with the module that is lacking."""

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

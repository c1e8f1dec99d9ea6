"""Which global names a cell assigns, and on which line."""

import ast
import contextlib
import re
import warnings
from collections.abc import Iterator
from typing import NamedTuple

from autograder.kernel.blanks import make_runnable

_MAGIC_LINE = re.compile(r"^([ \t]*)(?:%%?time\b[ \t]*(?=\w)|([!%].*))", re.MULTILINE)
_LOOKS_BOUND = re.compile(r"^(?:(?:def|class)\s+(\w+)|(\w+)\s*=(?!=))", re.MULTILINE)
_LONGEST_PARSED = 200_000  # a tree takes a hundred times the memory of its source
_UNPARSABLE = (SyntaxError, ValueError, RecursionError, MemoryError)
_OWN_SCOPE = ast.Lambda | ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp


class Binding(NamedTuple):
    name: str
    line: int  # the last line of the statement
    in_place: bool = False  # `name[...] = ` or `name.x = `


def find_bindings(source: str) -> list[Binding]:
    if len(source) <= _LONGEST_PARSED:
        plain = _MAGIC_LINE.sub(lambda magic: magic[1] + ("pass" if magic[2] else ""), source)
        with contextlib.suppress(*_UNPARSABLE), warnings.catch_warnings(action="ignore"):
            return list(_walk(ast.parse(make_runnable(plain)), 0))
    return [Binding(found[1] or found[2], 1) for found in _LOOKS_BOUND.finditer(source)]


def bound_names(source: str) -> set[str]:
    return {binding.name for binding in find_bindings(source) if not binding.in_place}


def _walk(node: ast.AST, line: int) -> Iterator[Binding]:
    if isinstance(node, ast.stmt):
        line = node.end_lineno or node.lineno
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        yield Binding(node.name, line)
    elif isinstance(node, ast.alias):
        yield Binding(node.asname or node.name.partition(".")[0], line)
    elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
        yield Binding(node.id, line)
    elif isinstance(node, ast.Subscript | ast.Attribute) and isinstance(node.ctx, ast.Store):
        owner: ast.expr = node
        while isinstance(owner, ast.Subscript | ast.Attribute):
            owner = owner.value
        if isinstance(owner, ast.Name):
            yield Binding(owner.id, line, in_place=True)
    elif not isinstance(node, _OWN_SCOPE):
        for child in ast.iter_child_nodes(node):
            yield from _walk(child, line)

"""What a cell's code says without being run: its `?` blanks, and the names that it assigns."""

import ast
import contextlib
import itertools
import re
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple, NoReturn

BLANK_FUNCTION = "__blank__"

# `tokenize` gives up on cells with magics or syntax errors, and those hold blanks too.
_LEXEME = re.compile(
    r"""
      \#[^\n]*
    | \"\"\"(?:\\.|[^\\])*?(?:\"\"\"|\Z) | '''(?:\\.|[^\\])*?(?:'''|\Z)
    | "(?:\\.|[^"\\\n])*"? | '(?:\\.|[^'\\\n])*'?
    | (?:^[ \t]*|=[ \t]*)(?:!(?!=)|%(?=[%\w]))[^\n]*                # shell escape or magic
    | ^[ \t]*(?:\?{1,2}[\w.*%]+|[\w.*]+\?{1,2})[ \t]*$              # IPython's help
    | (?P<blank>\?)
    """,
    re.VERBOSE | re.MULTILINE | re.DOTALL,
)
_ASSIGNED = re.compile(r"\s*([\w.]+(?:\[[^=]*\])?(?:, ?\w+)*)(?:: [^=]+?)? ?[-+*/]?= ?")
_KEYWORD = re.compile(r"[(,] ?(\w+)=$")
_DEFINITION = re.compile(r"(\s*)(?:def|class) (\w+)")
_LONGEST_LOOK_BACK = 4000
_LONGEST_NAMED_LINE = 200
_MOST_BLANKS = 200  # in one cell; any others stay syntax errors


class Blank(NamedTuple):
    offset: int
    label: str  # what a student would call it


class UnfilledBlank(BaseException):
    """Not an `Exception`, so that a provided `except Exception` cannot swallow it."""

    def __init__(self, label: str) -> None:
        super().__init__(f"{label} is still ?")
        self.label = label

    def _render_traceback_(self) -> list[str]:
        return [f"{self} Replace the ? with your code and run the cell again."]


def reach_blank(label: str) -> NoReturn:
    raise UnfilledBlank(label)


def find_blanks(source: str) -> list[Blank]:
    if "?" not in source:
        return []
    blanks = (found.start() for found in _LEXEME.finditer(source) if found["blank"])
    offsets = itertools.islice(blanks, _MOST_BLANKS)
    return [Blank(at, _label(source[max(0, at - _LONGEST_LOOK_BACK) : at])) for at in offsets]


def _label(before: str) -> str:
    *earlier, line = before.split("\n")
    if named := _KEYWORD.search(line) or _ASSIGNED.match(line[:_LONGEST_NAMED_LINE]):
        return named[1]
    indent = len(line) - len(line.lstrip())
    for above in reversed(earlier):
        if above.strip() and len(above) - len(above.lstrip()) < indent:
            if definition := _DEFINITION.match(above):
                return f"part of {definition[2]}"
            indent = len(above) - len(above.lstrip())
    return "a line of code"


def make_runnable(source: str) -> str:
    """Turn each blank into a call that raises `UnfilledBlank`."""
    pieces, done = [], 0
    for offset, label in find_blanks(source):
        pieces += [source[done:offset], f"{BLANK_FUNCTION}({label!r})"]
        done = offset + 1
    return "".join([*pieces, source[done:]])


_MAGIC_LINE = re.compile(r"^([ \t]*)(?:%%?time\b[ \t]*(?=\w)|([!%].*))", re.MULTILINE)
_LOOKS_BOUND = re.compile(r"^(?:(?:def|class)\s+(\w+)|(\w+)\s*=(?!=))", re.MULTILINE)
_ADDED_BY_OTTER = re.compile(r"<!-- (BEGIN|END) QUESTION -->|^_Points:_ [\d.]+$", re.MULTILINE)
_LONGEST_PARSED = 200_000  # a tree takes a hundred times the memory of its source
_UNPARSABLE = (SyntaxError, ValueError, RecursionError, MemoryError)
_OWN_SCOPE = ast.Lambda | ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp


class Binding(NamedTuple):
    name: str
    line: int  # the last line of the statement
    in_place: bool = False  # `name[...] = ` or `name.x = `
    is_import: bool = False


def find_bindings(source: str) -> list[Binding]:
    if tree := _parsed(source):
        return list(_walk(tree, 0))
    return [Binding(found[1] or found[2], 1) for found in _LOOKS_BOUND.finditer(source)]


def bound_names(source: str) -> set[str]:
    return {binding.name for binding in find_bindings(source) if not binding.in_place}


def added_statements(original: str, edited: str) -> list[str]:
    """What was added to `original`, less anything that changes or replaces a part of it."""
    before, after = _parsed(original), _parsed(edited)
    if not (before and after):
        return []
    known = {ast.dump(statement) for statement in before.body}
    is_whole = known <= {ast.dump(statement) for statement in after.body}
    own_names = {binding.name for binding in _walk(before, 0)}
    added = []
    for statement in after.body:
        names = {binding.name for binding in _walk(statement, 0)}
        # A bare call may be an edited form of one that is gone.
        is_new = names.isdisjoint(own_names) if names else is_whole
        if is_new and ast.dump(statement) not in known and not isinstance(statement, ast.Pass):
            added.append(ast.unparse(statement))
    return added


def builds_on(cells: Iterable[tuple[str | None, str]]) -> dict[str, set[str]]:
    """For each question, the earlier ones whose variables it uses, also by way of others.

    `cells` are the question and the code of each cell, in order.
    """
    origins: dict[str, set[str]] = defaultdict(set)  # a variable -> the questions behind it
    found: dict[str, set[str]] = defaultdict(set)
    for question, source in cells:
        tree = _parsed(source)
        for statement in tree.body if tree else []:
            behind = {origin for name in _outer_names(statement) for origin in origins[name]}
            if question:
                found[question] |= behind - {question}
                behind.add(question)
            for binding in _walk(statement, 0):
                kept = origins[binding.name] if binding.in_place else set()
                origins[binding.name] = set() if binding.is_import else kept | behind
    return found


def _outer_names(statement: ast.stmt) -> set[str]:
    """Those that it reads, less its parameters, loop variables and local variables."""
    read, own = set(), set()
    for node in ast.walk(statement):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
            read.add(node.id)
        elif isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name):
            read.add(node.target.id)
        elif isinstance(node, ast.arg):
            own.add(node.arg)
        elif isinstance(node, ast.For | ast.comprehension):
            own |= {binding.name for binding in _walk(node.target, 0)}
        elif isinstance(node, ast.FunctionDef):
            own |= {b.name for line in node.body for b in _walk(line, 0) if not b.in_place}
    return read - own


def words_in(source: str) -> set[str]:
    return set(re.findall(r"(?<![\w.])[^\W\d]\w*", re.sub(r"#.*", "", source)))


def bare_text(source: str | None) -> str:
    """What is left to compare once editors, formatters and `otter assign` have had their way."""
    return "".join(_ADDED_BY_OTTER.sub("", source or "").split())


def _parsed(source: str) -> ast.Module | None:
    if len(source) <= _LONGEST_PARSED:
        plain = _MAGIC_LINE.sub(lambda magic: magic[1] + ("pass" if magic[2] else ""), source)
        with contextlib.suppress(*_UNPARSABLE), warnings.catch_warnings(action="ignore"):
            return ast.parse(make_runnable(plain))
    return None


def _walk(node: ast.AST, line: int) -> Iterator[Binding]:
    if isinstance(node, ast.stmt):
        line = node.end_lineno or node.lineno
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        yield Binding(node.name, line)
    elif isinstance(node, ast.alias):
        yield Binding(node.asname or node.name.partition(".")[0], line, is_import=True)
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

"""Finding the `?` blanks in a cell, and making them fail with a clear message when reached."""

import itertools
import re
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

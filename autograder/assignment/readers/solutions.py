"""Splitting a code cell of the master into its solution and its template."""

import ast
import io
import re
import tokenize
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field

from autograder.assignment.readers.markers import MarkupError, find_loose_marker, read_marker

_MAGIC = re.compile(r"^([ \t]*(?:\w+ *= *)?)(?:!(?!=)|%(?=[%\w]))[^#\n]*", re.MULTILINE)
_ASSIGNMENTS = {"=", "+=", "-=", "*=", "/=", "//=", "%=", "**=", "@=", "|=", "&="}
_CONDITIONS = ("if", "elif", "while", "with")
_LAYOUT = {tokenize.NL, tokenize.INDENT, tokenize.DEDENT, tokenize.ENDMARKER}
_BLOCKS = {
    "BEGIN SOLUTION": "END SOLUTION",
    "BEGIN SOLUTION NO PROMPT": "END SOLUTION",
    "BEGIN IGNORE": "END IGNORE",
}
_Token = tokenize.TokenInfo


@dataclass
class _Forms:
    """The cell's lines, by number from 1. None removes a line."""

    solution: dict[int, str | None]
    template: dict[int, str | None]
    statements: list[list[_Token]] = field(default_factory=list)


def split_code(source: str, *, blank: str = "?", strict: bool = True) -> tuple[str, str]:
    """Returns the solution and the template, both without markers.

    Without `strict`, any cell that Otter takes is taken: markers count inside strings too, and
    the code need not be Python.
    """
    if "#" not in source:
        return source, source
    lines = dict(enumerate(source.split("\n"), 1))
    forms = _Forms(dict(lines), dict(lines))
    markers = {}
    find = _exact_markers if strict else _loose_markers
    for row, column, marker in find(source, forms.statements):
        markers[row] = marker
        forms.solution[row] = forms.template[row] = lines[row][:column].rstrip("# \t") or None

    block: tuple[int, str] | None = None
    for row, marker in markers.items():
        if block and marker == _BLOCKS[block[1]]:
            _hide_block(forms, block[0], row, block[1], _indent(lines[block[0]]) + blank)
            block = None
        elif block and marker in _BLOCKS:
            raise MarkupError(f'line {row}: "# {marker}" is inside "# {block[1]}".')
        elif marker in _BLOCKS:
            block = row, marker
        elif marker in _BLOCKS.values():
            raise MarkupError(f'line {row}: "# {marker}" has no BEGIN before it.')
        elif block or (marker == "SOLUTION" and forms.solution[row] and not forms.template[row]):
            continue  # hidden already, with its block or its whole statement
        elif not strict and row == max(markers) and lines[row].strip("# \t") == "SOLUTION":
            # It heads the solution. Otter would blank this line alone.
            _hide_block(forms, row, len(lines), "BEGIN SOLUTION", _indent(lines[row]) + blank)
        elif not strict and _is_partial(forms, row):
            kept = _blank_line(forms.solution[row] or lines[row], blank)
            forms.template[row] = kept if marker == "SOLUTION" else None
        else:
            _apply_line_marker(forms, row, marker, blank)
    if block:
        raise MarkupError(f'line {block[0]}: "# {block[1]}" has no "# {_BLOCKS[block[1]]}".')
    _open_prompts(forms, lines)
    return _join(forms.solution), _join(forms.template)


def _exact_markers(source: str, statements: list[list[_Token]]) -> Iterator[tuple[int, int, str]]:
    for comment in _read(source, statements):
        if marker := read_marker(comment.string):
            row, column = comment.start
            yield row, column + comment.string.rindex("#"), marker


def _loose_markers(source: str, statements: list[list[_Token]]) -> Iterator[tuple[int, int, str]]:
    try:
        list(_read(source, statements))
    except MarkupError:
        statements.clear()
    for row, line in enumerate(source.split("\n"), 1):
        if found := find_loose_marker(line):
            yield row, found[1], found[0]


def _is_partial(forms: _Forms, row: int) -> bool:
    """Whether Otter's way, which blanks the line alone, is the only one that makes sense."""
    tokens = _statement_at(forms, row)
    if not tokens or tokens[0].start[0] < row < tokens[-1].end[0]:
        return True
    return tokens[-1].string == ":" and tokens[0].string not in (*_CONDITIONS, "for")


def _blank_line(line: str, blank: str) -> str:
    assigned = re.match(r"\s*[\w.]+ ?= ?(?!=)", line)
    kept = assigned[0] if assigned else _indent(line)
    return kept + blank + ("," if line.endswith(",") else "")


def _statement_at(forms: _Forms, row: int) -> list[_Token]:
    return next((s for s in forms.statements if s and s[0].start[0] <= row <= s[-1].end[0]), [])


def _read(source: str, statements: list[list[_Token]]) -> Iterator[_Token]:
    """Yields the comments, and fills `statements` with the tokens of each logical line."""
    plain = source if _is_python(source) else _MAGIC.sub(_mask_magic, source)
    current: list[_Token] = []
    try:
        for token in tokenize.generate_tokens(io.StringIO(plain + "\n").readline):
            if token.type == tokenize.COMMENT:
                yield token
            elif token.type == tokenize.NEWLINE:
                statements.append(current)
                current = []
            elif token.type not in _LAYOUT and token.string.strip():
                current.append(token)
    except (tokenize.TokenError, SyntaxError) as error:
        raise MarkupError(f"the code cannot be read as Python: {error.args[0]}") from error


def _is_python(source: str) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(source)
    except (SyntaxError, ValueError):
        return False
    return True


def _mask_magic(found: re.Match[str]) -> str:
    """Shell text need not tokenize. A line that only looks like it may be ending a string."""
    if '"""' in found[0] or "'''" in found[0]:
        return found[0]
    return found[1] + "_".ljust(len(found[0]) - len(found[1]))


def _hide_block(forms: _Forms, first: int, last: int, marker: str, prompt: str) -> None:
    for row in range(first, last + 1):
        forms.template[row] = None
        if marker == "BEGIN IGNORE":
            forms.solution[row] = None
    if marker == "BEGIN SOLUTION":
        forms.template[first] = prompt


def _apply_line_marker(forms: _Forms, row: int, marker: str, blank: str) -> None:
    if marker in ("BEGIN PROMPT", "END PROMPT", "LOCKED"):
        return
    if marker.startswith(("BEGIN", "END", "ASSIGNMENT")):
        raise MarkupError(f'line {row}: "# {marker}" belongs in a raw cell of its own.')
    tokens = _statement_at(forms, row)
    if not tokens:
        if marker == "SOLUTION" and forms.solution[row] is None:
            raise MarkupError(f'line {row}: "# SOLUTION" must follow the code that it hides.')
        forms.template[row] = None
        return
    on_row = [token for token in tokens if token.start[0] == row]
    if marker == "SOLUTION" and _is_keyword_argument(on_row, tokens):
        tokens, ending = on_row, "," if on_row[-1].string == "," else ""
    else:
        ending = ":" if tokens[-1].string == ":" else ""
    first, last = tokens[0].start[0], tokens[-1].end[0]
    kept = _kept_prefix(tokens, forms)
    for hidden in range(first, last + 1):
        forms.template[hidden] = None
        if marker == "IGNORE":
            forms.solution[hidden] = None
    if marker == "SOLUTION":
        forms.template[first] = kept + blank + ending


def _depths(tokens: list[_Token]) -> Iterator[tuple[_Token, int]]:
    depth = 0
    for token in tokens:
        if token.type == tokenize.OP and token.string in "([{":
            depth += 1
        elif token.type == tokenize.OP and token.string in ")]}":
            depth -= 1
        yield token, depth


def _is_keyword_argument(on_row: list[_Token], statement: list[_Token]) -> bool:
    """Whether the row is a whole `name=value,` inside a call's brackets."""
    if len(on_row) < 3 or on_row[0] is statement[0] or on_row[1].string != "=":
        return False
    depths = [depth for _, depth in _depths(on_row)]
    following = statement[statement.index(on_row[-1]) + 1 :][:1]
    complete = on_row[-1].string == "," or [token.string for token in following] == [")"]
    return complete and min(depths) == depths[-1] == 0


def _kept_prefix(tokens: list[_Token], forms: _Forms) -> str:
    """What stays before the blank: `name = `, `return `, `for x in ` or just the indent."""
    word, outer = tokens[0].string, [token for token, depth in _depths(tokens) if depth == 0]
    has_block = tokens[-1].string == ":"
    if word == "return" or (has_block and word in _CONDITIONS):
        last_kept = [tokens[0]]
    elif has_block and word == "for":
        last_kept = [token for token in outer if token.string == "in"]
    elif has_block:
        raise MarkupError(f'line {tokens[0].start[0]}: use "# BEGIN SOLUTION" around this block.')
    elif word in ("if", "elif", "else", "for", "while", "with", "def", "lambda"):
        last_kept = []
    else:
        last_kept = [token for token in outer if token.string in _ASSIGNMENTS]
    if not last_kept:
        return _indent(forms.solution[tokens[0].start[0]] or "")
    row, column = last_kept[0].end
    above = [forms.solution[earlier] or "" for earlier in range(tokens[0].start[0], row)]
    line = forms.solution[row] or ""
    spaced = line[column : column + 1] == " " or last_kept[0].type == tokenize.NAME
    return "\n".join([*above, line[:column]]) + (" " if spaced else "")


def _open_prompts(forms: _Forms, lines: dict[int, str]) -> None:
    """A prompt is a string in the master, between marked quotes, and code in the template."""
    inside = False
    for row, line in lines.items():
        edge = re.search(r"# (BEGIN|END) PROMPT\s*$", line)
        if edge or inside:
            forms.solution[row] = None
        if edge:
            forms.template[row], inside = None, edge[1] == "BEGIN"
    if inside:
        raise MarkupError('"# BEGIN PROMPT" has no "# END PROMPT".')


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def _join(lines: dict[int, str | None]) -> str:
    return "\n".join(line for line in lines.values() if line is not None)

"""What is left of code when names, comments, layout and the order of statements are ignored."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple
from zlib import crc32

from autograder.reports.highlight import MAX_CODE_CHARACTERS, shorten
from autograder.reports.tokens import BUILTINS, KEYWORDS, TOKEN

RUN_LENGTH = 6  # tokens in a fingerprint
# Imports say little about who wrote the code, and magics are not code.
IGNORED_OPENINGS = ("import", "from", "%", "!")


class Statement(NamedTuple):
    lines: range  # within the cell, from 0
    fingerprints: frozenset[int]


def statements(source: str) -> tuple[Statement, ...]:
    """Each statement with a hash of every run of its tokens. No run crosses into the next."""
    return _statements(shorten(source, MAX_CODE_CHARACTERS))


@lru_cache(maxsize=256)
def _statements(source: str) -> tuple[Statement, ...]:
    found = []
    for lines, tokens in _split(source):
        is_docstring = len(tokens) == 1
        if is_docstring or tokens[0][1] in IGNORED_OPENINGS:
            continue
        words = ["", *_disguise_proof(tokens), ""]
        starts = range(max(1, len(words) - RUN_LENGTH + 1))
        runs = (" ".join(words[start : start + RUN_LENGTH]) for start in starts)
        found.append(Statement(lines, frozenset(crc32(r.encode(errors="replace")) for r in runs)))
    return tuple(found)


def _split(source: str) -> Iterator[tuple[range, list[tuple[str, str]]]]:
    tokens: list[tuple[str, str]] = []
    depth = first_line = line = 0
    for token in TOKEN.finditer(source):
        kind, text = token.lastgroup or "", token[0]
        if text in ("\n", ";") and depth <= 0:
            if tokens:
                yield range(first_line, line + 1), tokens
            tokens, depth = [], 0
        elif kind not in ("comment", "newline") and text != "\\\n":
            if not tokens:
                first_line = line
            if text in (")", "]", "}"):
                depth -= 1
                if tokens and tokens[-1][1] == ",":  # formatters add these
                    tokens.pop()
            depth += text in ("(", "[", "{")
            tokens.append((kind, text))
        line += text.count("\n")
    if tokens:
        yield range(first_line, line + 1), tokens


def _disguise_proof(tokens: list[tuple[str, str]]) -> Iterator[str]:
    """Names that the author was free to choose become `_`. A library's names stay."""
    texts = ["", "", *(text for _, text in tokens), ""]
    defines, depth = texts[2] in ("def", "class"), 0
    for index, (kind, text) in enumerate(tokens):
        owner, before, _, after = texts[index : index + 4]
        depth += (text == "(") - (text == ")")
        if kind == "name" and text not in KEYWORDS:
            is_attribute = before == "." and owner != "self"
            is_argument_name = after == "=" and depth > 0
            is_known_call = after == "(" and (text in BUILTINS or text[0].isupper())
            fixed = is_attribute or is_argument_name or is_known_call
            yield text if fixed and not defines else "_"
        elif kind == "string":
            prefix = text[: len(text) - len(text.lstrip("rRbBfFuU"))].lower()
            # An f-string holds variable names.
            yield "f''" if "f" in prefix else repr(text[len(prefix) :].strip("'\""))
        elif kind == "number":
            yield str(float(text.replace("_", "")))
        else:
            yield text

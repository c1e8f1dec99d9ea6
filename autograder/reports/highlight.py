"""Colour for Python source and for terminal text."""

import re
from functools import lru_cache
from html import escape

from markupsafe import Markup

from autograder.reports.tokens import KEYWORDS, TOKEN

MAX_CODE_CHARACTERS = 50_000
MAX_TERMINAL_CHARACTERS = 20_000
TOKEN_CLASSES = {"comment": "c", "string": "s", "number": "n"}
ESCAPE_SEQUENCE = re.compile(r"\x1b(?:\[([0-9;?]*)([@-~])|\][^\x07\x1b\n]*(?:\x07|\x1b\\)?)?")
# Only colours that stay readable on both a light and a dark page.
ANSI_CLASSES = {"31": "e", "91": "e", "32": "s", "92": "s", "34": "k", "94": "k", "36": "n"}


def shorten(text: str, limit: int) -> str:
    """Keep the start and the end, since a log's last lines matter as much as its first."""
    if len(text) <= limit:
        return text
    half = limit // 2
    return f"{text[:half]}\n… {len(text) - 2 * half:,} characters left out …\n{text[-half:]}"


def python(source: str) -> Markup:
    """Highlighted source. No tag spans a line break, so the result can be split into lines."""
    return _python(shorten(source, MAX_CODE_CHARACTERS))


@lru_cache(maxsize=512)  # most cells are the same across a class
def _python(source: str) -> Markup:
    parts, done = [], 0
    for token in TOKEN.finditer(source):
        style = "k" if token[0] in KEYWORDS else TOKEN_CLASSES.get(token.lastgroup or "")
        if style:
            parts += [escape(source[done : token.start()], quote=False), _span(style, token[0])]
            done = token.end()
    return Markup("".join(parts) + escape(source[done:], quote=False))


def terminal(text: str) -> Markup:
    """Text as a terminal would leave it: progress bars overwritten, colour codes applied."""
    if "\r" in text:
        text = "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in text.split("\n"))
    text = shorten(text.strip("\n"), MAX_TERMINAL_CHARACTERS).replace("\b", "")
    parts, done, style = [], 0, ""
    for sequence in ESCAPE_SEQUENCE.finditer(text):
        parts.append(_span(style, text[done : sequence.start()]))
        done = sequence.end()
        if sequence[2] == "m":
            style = _style_after(style, sequence[1].split(";"))
    return Markup("".join(parts) + _span(style, text[done:]))


def _style_after(style: str, codes: list[str]) -> str:
    for code in codes:
        if code in ("38", "48"):  # what follows is a palette index or RGB, not more codes
            return ""
        style = "" if code in ("", "0", "00", "39") else ANSI_CLASSES.get(code, style)
    return style


def _span(style: str, text: str) -> str:
    text = escape(text, quote=False)
    if not style or not text:
        return text
    opening = f'<span class="{style}">'
    return opening + text.replace("\n", f"</span>\n{opening}") + "</span>"

"""A forgiving Python tokenizer, for highlighting and for fingerprints.

Notebook cells hold magics, `?` blanks and syntax errors, at which `tokenize` stops, and Pygments
would take most of the time that a feedback page has.
"""

import builtins
import keyword
import re

KEYWORDS = frozenset(keyword.kwlist)
BUILTINS = frozenset(dir(builtins))

# Every character but a space is in some token. A string that is never closed ends with its line
# (or the cell), so nothing is scanned twice.
TOKEN = re.compile(
    r"""
      (?P<comment>\#[^\n]*)
    | (?P<string>[rRbBfFuU]{0,2}(?:
          \"\"\"(?:[^"\\]++|\\.|"(?!""))*+(?:\"\"\")?
        | '''(?:[^'\\]++|\\.|'(?!''))*+(?:''')?
        | "(?:[^"\\\n]++|\\.)*+"?
        | '(?:[^'\\\n]++|\\.)*+'?
      ))
    | (?P<number>(?:\d[\d_]*\.?[\d_]*|\.\d+)(?:[eE][+-]?\d+)?)
    | (?P<name>\w+)
    | (?P<newline>\n)
    | (?P<operator>[=!<>]=|\\\n|\S)
    """,
    re.VERBOSE | re.DOTALL,
)


def has_blank(source: str) -> bool:
    return "?" in source and any(token[0] == "?" for token in TOKEN.finditer(source))

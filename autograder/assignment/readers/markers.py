"""The comments that mark up a master, and the misspellings of them that must stop a build."""

import difflib
import re

_SPELLINGS = [
    *("SOLUTION", "SOLUTION NO PROMPT", "BEGIN SOLUTION", "BEGIN SOLUTION NO PROMPT"),
    *("END SOLUTION", "BEGIN PROMPT", "END PROMPT", "BEGIN QUESTION", "END QUESTION"),
    *("IGNORE", "BEGIN IGNORE", "END IGNORE", "LOCKED", "SEED"),
]
_OTTER_ONLY = ["BEGIN TESTS", "END TESTS", "ASSIGNMENT CONFIG"]
_MEANT_AS_SOLUTION = re.compile(r"\bSOLUTION\b|#\s*[Ss]olution\s*[:(#]")
# Otter looks at lines, strings included, and lets text follow some markers.
_LOOSE_MARKER = re.compile(
    r"#+[ \t]*(?P<block>(?:BEGIN|END)[ _]+(?:SOLUTION(?: NO PROMPT)?|PROMPT))S?\b.*"
    r"|#+[ \t]*(?P<sloppy>(?i:(?:begin|end)[ _]+solution(?: no prompt)?))s?[ \t#]*$"
    r"|^[ \t]*#+[ \t]*SOLUTION[ _]+(?P<reversed>BEGIN|START|END)S?\b.*"
    r"|#+[ \t]*(?P<line>SOLUTION(?: NO PROMPT)?)\b.*"
    r"|# (?P<seed>SEED)[ \t]*$"
)


class MarkupError(Exception):
    """A mistake in one cell. Whoever reads the master adds where it is."""


def read_marker(comment: str) -> str | None:
    """The marker that a comment ends with. A near miss raises."""
    text = " ".join(comment.rpartition("#")[2].split())
    if text in _SPELLINGS or text in _OTTER_ONLY:
        return text
    meant = _resembled(text) if len(text) < 40 else None
    if not meant and _MEANT_AS_SOLUTION.search(comment):
        text, meant = comment.strip("# "), "SOLUTION"
    if meant:
        raise MarkupError(
            f'"# {text}" looks like the marker "# {meant}". Spell it exactly so, or reword it.'
        )
    return None


def find_loose_marker(line: str) -> tuple[str, int] | None:
    """A marker as Otter courses write it, and the column where it starts."""
    found = _LOOSE_MARKER.search(line)
    if not found:
        return None
    if found["reversed"]:
        return "END SOLUTION" if found["reversed"] == "END" else "BEGIN SOLUTION", found.start()
    return " ".join(found[found.lastgroup or 0].upper().replace("_", " ").split()), found.start()


def _resembled(text: str) -> str | None:
    words = " ".join(re.findall("[A-Z]+", text.upper()))
    if words in ("SEED", "IGNORE", "LOCKED") and not text.isupper():
        return None  # ordinary words in a comment, and harmless if they were meant
    if words.endswith(("RESOLUTION", "EVOLUTION", "CONVOLUTION")):
        return None
    # Prose may come near a marker; shouting that comes near one is a marker.
    cutoff = 0.75 if text.isupper() else 0.86
    candidates = [marker for marker in _SPELLINGS if marker != "SEED"]
    alike = difflib.get_close_matches(words, candidates, n=1, cutoff=cutoff)
    if not alike and text.isupper() and "SOLUTION" in words.split():
        return "BEGIN SOLUTION" if words.startswith(("BEGIN", "START")) else "SOLUTION"
    return alike[0] if alike else None

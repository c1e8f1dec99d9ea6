"""The comments that mark up a master, and the misspellings of them that must stop a build."""

import difflib
import re

_SPELLINGS = [
    *("SOLUTION", "SOLUTION NO PROMPT", "BEGIN SOLUTION", "BEGIN SOLUTION NO PROMPT"),
    *("END SOLUTION", "BEGIN PROMPT", "END PROMPT", "BEGIN QUESTION", "END QUESTION"),
    *("IGNORE", "BEGIN IGNORE", "END IGNORE", "LOCKED", "SEED"),
]
_OTTER_ONLY = ["BEGIN TESTS", "END TESTS", "ASSIGNMENT CONFIG"]


class MarkupError(Exception):
    """A mistake in one cell. Whoever reads the master adds where it is."""


def read_marker(comment: str, *, strict: bool = True) -> str | None:
    """The marker that a comment ends with. With `strict`, a near miss raises."""
    text = " ".join(comment.rpartition("#")[2].split())
    if text in _SPELLINGS or text in _OTTER_ONLY:
        return text
    if strict and len(text) < 40 and (meant := _resembled(text)):
        raise MarkupError(
            f'"# {text}" looks like the marker "# {meant}". Spell it exactly so, or reword it.'
        )
    return None


def _resembled(text: str) -> str | None:
    words = " ".join(re.findall("[A-Z]+", text.upper()))
    if words in ("SEED", "IGNORE", "LOCKED") and not text.isupper():
        return None  # ordinary words in a comment, and harmless if they were meant
    # Prose may come near a marker; shouting that comes near one is a marker.
    cutoff = 0.75 if text.isupper() else 0.86
    candidates = [marker for marker in _SPELLINGS if marker != "SEED"]
    alike = difflib.get_close_matches(words, candidates, n=1, cutoff=cutoff)
    if not alike and text.isupper() and "SOLUTION" in words.split():
        return "BEGIN SOLUTION" if words.startswith(("BEGIN", "START")) else "SOLUTION"
    return alike[0] if alike else None

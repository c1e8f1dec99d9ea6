"""Taking solution, hidden-test and mark-scheme regions out of a cell."""

import difflib
import re
from dataclasses import dataclass, field

_SYNONYMS = {"START": "BEGIN", "STOP": "END", "OF": ""}
_DECORATION = re.compile(r"\s*(?:#|={2,}|<!--|//|%|\*\*|-{2,})")


@dataclass
class Cut:
    shown: str  # with the stub in place of each region
    whole: str  # with only the markers gone
    regions: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)  # what nbgrader would not have understood


def cut_regions(source: str, begin: str, end: str, stub: str | None = None) -> Cut:
    """Where a marker lacks its partner, more is hidden and never less."""
    shown: list[str] = []
    whole: list[str] = []
    cut, inside, since = Cut("", ""), False, 0
    for line in source.split("\n"):
        marker = _marker(line, begin, end)
        if marker == end and end not in line and not inside and stub is not None:
            marker = None  # "End of solution" may be meant for students
        if marker and marker not in line:
            cut.faults.append(f'"{line.strip()}" was read as "{marker}"')
        if marker is None:
            whole.append(line)
            if inside:
                cut.regions[-1] += line + "\n"
            else:
                shown.append(line)
            continue
        if not inside:
            cut.regions.append("")
            if marker == end:
                cut.faults.append(f'"{end}" has no "{begin}"')
                cut.regions[-1], shown[since:] = "\n".join(shown[since:]), []
            indent = line[: len(line) - len(line.lstrip())]
            shown += [] if stub is None else [indent + part for part in stub.split("\n")]
        inside, since = marker == begin, len(shown)
    if inside:
        cut.faults.append(f'"{begin}" has no "{end}"')
    cut.shown, cut.whole = "\n".join(shown), "\n".join(whole)
    return cut


def _marker(line: str, begin: str, end: str) -> str | None:
    if exact := next((marker for marker in (begin, end) if marker in line), None):
        return exact
    if len(line) > 100 or not (_DECORATION.match(line) or line.isupper()):
        return None
    words = _words(line)
    likeness = {marker: _likeness(words, _words(marker)) for marker in (begin, end)}
    best = max(likeness, key=likeness.__getitem__)
    return best if likeness[best] >= 0.87 else None


def _words(text: str) -> list[str]:
    return [_SYNONYMS.get(word, word) for word in re.findall("[A-Z]+", text.upper())]


def _likeness(words: list[str], wanted: list[str]) -> float:
    orders = (words, words[-1:] + words[:-1])  # also "HIDDEN TESTS BEGIN"
    return max(
        difflib.SequenceMatcher(None, "".join(order), "".join(wanted)).ratio()
        * ("".join(order)[:1] == "".join(wanted)[:1])
        for order in orders
    )

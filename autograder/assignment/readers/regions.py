"""Taking solution, hidden-test and mark-scheme regions out of a cell."""

import difflib
import re
from dataclasses import dataclass, field

_SYNONYMS = {"START": "BEGIN", "STOP": "END", "OF": ""}
_DECORATION = re.compile(r"\s*(?:#|={2,}|<!--|//|%|\*\*|-{2,})")


@dataclass
class Regions:
    shown: str  # with the stub in place of each region
    whole: str  # with only the markers gone
    hidden: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)  # what nbgrader would not have understood


def cut_regions(source: str, begin: str, end: str, stub: str | None = None) -> Regions:
    """Where a marker lacks its partner, more is hidden and never less."""
    shown: list[str] = []
    whole: list[str] = []
    cut, inside, since = Regions("", ""), False, 0
    for line in source.split("\n"):
        marker = _marker(line, begin, end)
        if marker == end and end not in line and not inside and stub is not None:
            marker = None  # "End of solution" may be meant for students
        if marker and marker not in line:
            cut.faults.append(f'"{line.strip()}" was read as "{marker}"')
        if marker is None:
            whole.append(line)
            if inside:
                cut.hidden[-1] += line + "\n"
            else:
                shown.append(line)
            continue
        if not inside:
            cut.hidden.append("")
            if marker == end:
                cut.faults.append(f'"{end}" has no "{begin}"')
                cut.hidden[-1] = "\n".join(shown[since:])
                del shown[since:]
            indent = line[: len(line) - len(line.lstrip())]
            if stub is not None:
                shown += [indent + part for part in stub.split("\n")]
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
    target = "".join(wanted)
    orders = ["".join(words), "".join(words[-1:] + words[:-1])]  # also "HIDDEN TESTS BEGIN"
    begun_alike = [text for text in orders if text[:1] == target[:1]]
    return max((difflib.SequenceMatcher(None, t, target).ratio() for t in begun_alike), default=0)

"""Lines that were meant to hide something, and that would reach students with what they mark.

The readers act on the markers of their own format. This looks at what is left afterwards, so it
serves all three. A line counts only if it marks something: a prompt above a blank marks nothing.
"""

import difflib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from autograder.assignment.model import MasterCell

_LONGEST_MARKER = 120  # characters, with its decoration
_BEGIN = {"BEGIN", "BEGINS", "BEGINNING", "START", "STARTS"}
_END = {"END", "ENDS", "STOP", "STOPS"}
_FILLERS = {"OF", "THE", "HERE", "NO", "PROMPT", "BLOCK", "REGION", "CELL", "CODE", "TO", "FOR"}
_FILLERS |= {"MODEL", "SAMPLE", "REFERENCE", "INSTRUCTOR", "STAFF", "KEY", "Q", "QUESTION", "PART"}
_SECRETS = {"SOLUTION", "SOLUTIONS", "SOLN", "SOL", "ANSWER", "ANSWERS", "ANS", "HIDDEN", "HIDE"}
_SECRETS |= {"SECRET", "SCHEME"}
_QUALIFIERS = {"TEST", "TESTS", "MARK", "MARKING"}
_VOCABULARY = _BEGIN | _END | _FILLERS | _SECRETS | _QUALIFIERS
_MISSPELT = ["BEGIN", "START", "SOLUTION", "ANSWER", "HIDDEN", "TESTS", "SCHEME"]
_ORDINARY = {"RESOLUTION", "EVOLUTION", "DISSOLUTION", "ANSWERED", "BEING", "BEGAN", "STAR"}

_TAG = re.compile(r"</?(?:b|i|u|p|em|strong|span|div|font|h\d|summary|details)\b[^<>]*>")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_DECORATED = re.compile(r"\s*(?:#|<|={2,}|-{2,}|\*|__|//|/\*|%|\[|\{|\\|~|>)")
_COMMENTED = re.compile(r"\s*(?:#|<!--|={2,}|-{2,}|//|/\*|%)")
_DOCSTRING = re.compile(r"\s*(?:\"{3}|'{3})")
_LABEL = re.compile(
    r"[\W_]*(?P<name>[A-Za-z ]{3,30}?)(?: ?\d{1,2}[a-z]?)?"
    r"(?:[ .*_]*:|\W*$|(?:\*\*|__)(?! [a-z]))(?P<rest>.*)"
)
_WITHIN_A_LINE = re.compile(
    r"(?:\b(?:BEGIN|START)[ _-](?:SOLUTION|ANSWER)\b|\*\*SOLUTION:?\*\*)(.*?)(?:\bEND[ _-].*)?$"
)
_PROMPT = re.compile(
    r"\byour (?:answer|code|solution|response|explanation|work)\b|\byours\b|\bTODO\b"
    r"|^[\W_]*(?:write|type|fill|enter|insert|put|replace this)\s|\b(?:answer|code|goes) here\b"
    r"|^[ *_]*[(\[][^()\[\]]*[a-z]{4}[^()\[\]]*[)\]][ *_.]*$",
    re.IGNORECASE,
)
_BLANK = re.compile(
    r"NotImplementedError|^[_\W]*$|^\s*pass\b"
    r"|(?:=|\breturn|\bin|\bif|\bwhile)\s*(?:\?|\.\.\.)[\s,:)]*(?:#.*)?$"
)
_SAYS_SOMETHING = re.compile(r"[^\W_]|\?|\.\.\.|___")
_JOINED_EDGE = re.compile(r"(?i)\b(BEGIN|START|END)(?=SOL|ANS|HID)")


@dataclass(frozen=True)
class _Reading:
    edge: Literal["begin", "end", ""]
    shouts: bool
    is_answer: bool  # the word that also prompts a student


def stray_marker_in_cells(cells: Sequence[MasterCell]) -> tuple[MasterCell, str] | None:
    shown = [cell for cell in cells if cell.template and cell.template.strip()]
    for number, cell in enumerate(shown):
        # A marker that ends its cell marks the next one, unless students work in that one.
        following = [c for c in shown[number + 1 : number + 2] if c.role == "provided"]
        below = (following[0].template or "").split("\n") if following else []
        lines = (cell.template or "").split("\n")
        # nbgrader's questions have no edges, so there it is enough to lie beside an answer.
        nearby = shown[max(number - 1, 0) : number + 2]
        is_asked = bool(cell.question) or any(each.role == "answer" for each in nearby)
        in_question = is_asked and "example" not in (cell.template or "").lower()
        for line in _stray_lines(lines, below, cell.kind == "code", in_question):
            return cell, line.strip()
    return None


def stray_marker_in_file(text: str, delimiters: Sequence[str] = ()) -> str | None:
    """Data may say anything, so here a marker must be a comment, or a BEGIN in capitals."""
    lines = text.splitlines()
    for number, line in enumerate(lines):
        is_marker = any(delimiter in line for delimiter in delimiters) and "`" not in line
        if "#" in line and _ends_in_marker(line, shouted_only=True):
            return line.strip()
        is_comment = bool(_COMMENTED.match(line))
        is_shouted = line.isupper() and not re.search("[\"',]", line)
        if (is_comment or is_shouted) and (reading := _read(line)):
            is_label = is_comment and reading.shouts and not (reading.edge or reading.is_answer)
            is_marker = is_marker or is_label or reading.edge == "begin"
        if is_marker and _has_content(_region(lines, number + 1), is_code=False):
            return line.strip()
    return None


def _stray_lines(
    lines: list[str], below: list[str], is_code: bool, in_question: bool
) -> Iterator[str]:
    has_begun = False
    for number, line in enumerate(lines):
        if _ends_in_marker(line, shouted_only=not is_code):
            yield line
        if is_code and not (_COMMENTED.match(line) or _DOCSTRING.match(line)):
            continue
        within = None if is_code or "`" in line else _WITHIN_A_LINE.search(line)
        if within and _has_content([within[1]], is_code):
            yield line
        reading = _read(line)
        if reading and reading.edge == "begin":
            has_begun = True
            if _has_content(_marked(lines, number, below), is_code):
                yield line
        elif reading and reading.edge == "end":
            # "End of solution" may be meant for students.
            if reading.shouts and not has_begun and _has_content(lines[:number], is_code):
                yield line
        elif _labels_an_answer(lines, number, below, is_code, in_question):
            yield line


def _labels_an_answer(
    lines: list[str], number: int, below: list[str], is_code: bool, in_question: bool
) -> bool:
    """Such as "**SOLUTION:** 42", as against a "Solution:" below which students write."""
    label = _LABEL.match(_TAG.sub("**", lines[number]))
    reading = _read(label["name"]) if label else None
    if not label or not reading or reading.edge:
        return False
    marked = [
        line for line in [label["rest"], *lines[number + 1 :]] if _SAYS_SOMETHING.search(line)
    ]
    if not reading.shouts:
        # Elsewhere, "Solution:" belongs to a worked example or to ordinary prose.
        stands_out = number == 0 or _DECORATED.match(lines[number])
        if not (in_question and stands_out):
            return False
    elif not marked and not reading.is_answer:
        marked = [line for line in below if _SAYS_SOMETHING.search(line)]
    if is_code and _has_blank(marked):
        return False
    return _has_content(marked[:1], is_code=False)


def _read(line: str) -> _Reading | None:
    """None unless the line consists of the words that markers are made of."""
    if len(line) > _LONGEST_MARKER:
        return None
    text = _JOINED_EDGE.sub(r"\1 ", _TAG.sub("", line).lstrip(":("))
    # A remark may follow a marker, as in "BEGIN SOLUTION: the short way".
    written = _WORD.findall(re.split(r"[:(]|(?<=\w) - |(?<=[A-Z]) (?=[a-z\d])", text)[0])
    if not all(_meant(word.upper()) in _VOCABULARY for word in written):
        return None
    in_order = [_meant(word.upper()) for word in written]
    words = set(in_order)
    if not words & _SECRETS or " ".join(written) == "start hidden":  # of a hidden layer
        return None
    shouts, is_answer = "".join(written).isupper(), words == {"ANSWER"}
    if words & _BEGIN:
        return _Reading("begin", shouts, is_answer)
    if words & _END:
        return _Reading("end", shouts, is_answer)
    # "Answer question 2" and "Solution here" speak to students.
    is_label = words & {"SOLUTION", "SOLN"} or in_order[-1] in ("ANSWER", "KEY")
    return _Reading("", shouts, is_answer) if is_label and "HERE" not in words else None


@lru_cache(maxsize=10_000)
def _meant(word: str) -> str:
    if word in _VOCABULARY or word in _ORDINARY:
        return word
    alike = difflib.get_close_matches(word, _MISSPELT, n=1, cutoff=0.8)
    return alike[0] if alike else word


def _ends_in_marker(line: str, *, shouted_only: bool) -> bool:
    code, *comments = line.split("#")
    is_in_text = any(code.count(quote) % 2 and quote in line[len(code) :] for quote in "'\"`")
    if is_in_text or not code.strip() or _COMMENTED.match(code) or _BLANK.search(code):
        return False
    readings = (reading for reading in map(_read, comments) if reading and not reading.edge)
    return any(reading.shouts or not (shouted_only or reading.is_answer) for reading in readings)


def _marked(lines: list[str], number: int, below: list[str]) -> list[str]:
    has_more = any(line.strip() for line in lines[number + 1 :])
    return _region(lines, number + 1) if has_more else _region(below, 0)


def _region(lines: list[str], start: int) -> list[str]:
    for end in range(start, len(lines)):
        if (reading := _read(lines[end])) and reading.edge == "end":
            return lines[start:end]
    return lines[start:]


def _has_content(lines: list[str], is_code: bool) -> bool:
    if is_code and _has_blank(lines):  # then its comments and its outline are a starter
        lines = [line for line in lines if not re.match(r"\s*#|.*:\s*$", line)]
    return not all(map(_is_for_students, lines))


def _is_for_students(line: str) -> bool:
    code, _, comment = line.partition("#")
    return bool(_BLANK.search(line) or _PROMPT.search(code.strip() or comment))


def _has_blank(lines: list[str]) -> bool:
    return any(line.strip() and _is_for_students(line) for line in lines)

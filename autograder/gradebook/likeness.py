"""Knowing an assignment, its questions and its rubric items again after an edit, by content."""

import re
from collections.abc import Callable, Mapping, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from autograder.records.outline import Outline, Question, RubricItem

ALIKE = 0.5  # the share of words or lines that an edit leaves in place
NEARLY_THE_SAME = 0.8
# Lines that any two assignments can have in common.
BOILERPLATE = re.compile(
    r"#|%|import |from \S+ import |(\w+\.)?check\w*\(|grader = |raise NotImplementedError|\.\.\.$"
)
SETUP_CELL = re.compile(r"^from autograder import check$", re.MULTILINE)


class Counterpart(NamedTuple):
    """What a question or a rubric item was before the edit."""

    key: str
    certain: bool


def similarity(one: str, other: str) -> float:
    first, second = (re.findall(r"\w+", text.casefold()) for text in (one, other))
    return SequenceMatcher(None, first, second, autojunk=False).ratio()


def is_same_assignment(earlier: Outline, later: Outline) -> bool:
    old, new = _own_lines(earlier), _own_lines(later)
    code = 2 * len(old & new) / (len(old) + len(new)) if old or new else 1
    if (earlier.name, earlier.title) == (later.name, later.title) and code >= NEARLY_THE_SAME:
        return True
    fewer, more = sorted((earlier.questions, later.questions), key=len)
    kept = sum(any(_ask_alike(one, other) for other in more) for one in fewer)
    # Next week's assignment is often a copy of this week's, under another title.
    needed = ALIKE if earlier.title == later.title else NEARLY_THE_SAME
    return code >= needed and kept >= needed * len(fewer)


def _own_lines(outline: Outline) -> set[str]:
    cells = [cell for cell in outline.template_code if not _is_generated_setup(cell)]
    lines = {line.strip() for cell in cells for line in cell.splitlines()}
    return {line for line in lines if line and not BOILERPLATE.match(line)}


def _is_generated_setup(cell: str) -> bool:
    return "COLAB_RELEASE_TAG" in cell and bool(SETUP_CELL.search(cell))


def _ask_alike(one: Question, other: Question) -> bool:
    if one.prompt and other.prompt:
        return one.prompt == other.prompt or similarity(one.prompt, other.prompt) >= ALIKE
    return one.name == other.name or one.title == other.title or one.number == other.number


def pair_questions(
    earlier: Sequence[Question], removed: Mapping[str, Question], later: Sequence[Question]
) -> dict[str, Counterpart]:
    """By the name of each later question that is not new. `removed` left in earlier edits."""
    waiting = {question.name: question for question in earlier} | dict(removed)
    pairs: dict[str, Counterpart] = {}

    def pair_those(fit: Callable[[Question, Question], bool], certain: bool) -> None:
        unpaired = [new for new in later if new.name not in pairs]
        for new in unpaired:
            keys = [key for key, old in waiting.items() if fit(old, new)]
            keys = [key for key in keys if key not in removed] or keys
            if len(keys) == 1 and sum(fit(waiting[keys[0]], each) for each in unpaired) == 1:
                pairs[new.name] = Counterpart(keys[0], certain)
                del waiting[keys[0]]

    # Content before names, since inserting a question can hand every name to another one.
    pair_those(lambda old, new: (old.name, old.prompt) == (new.name, new.prompt), True)
    pair_those(lambda old, new: bool(old.prompt) and old.prompt == new.prompt, True)
    pair_those(lambda old, new: old.title == new.title and _prompts_agree(old, new), True)
    pair_those(lambda old, new: old.name == new.name and _prompts_agree(old, new), True)
    pair_those(lambda old, new: old.name == new.name, False)

    guesses = [
        (similarity(_wording(old), _wording(new)), -abs(old.number - new.number), key, new.name)
        for key, old in waiting.items()
        for new in later
        if key not in removed and new.name not in pairs and old.written == new.written
    ]
    for _, _, key, name in sorted(guesses, reverse=True):
        if key in waiting and name not in pairs:
            pairs[name] = Counterpart(key, certain=False)
            del waiting[key]
    return pairs


def _prompts_agree(old: Question, new: Question) -> bool:
    return not (old.prompt and new.prompt) or similarity(old.prompt, new.prompt) >= ALIKE


def _wording(question: Question) -> str:
    return f"{question.name} {question.title} {question.prompt}"


def pair_items(
    earlier: Sequence[RubricItem], later: Sequence[RubricItem]
) -> dict[str, Counterpart]:
    """By the text of each later item that is not new."""
    old, new = [item.text for item in earlier], [item.text for item in later]
    pairs = {text: Counterpart(text, certain=True) for text in new if text in old}
    waiting = set(old) - set(new)
    guesses = [
        (similarity(before, after), old.index(before) == new.index(after), before, after)
        for before in waiting
        for after in new
    ]
    for likeness, same_place, before, after in sorted(guesses, reverse=True):
        if before in waiting and after not in pairs and (likeness >= ALIKE or same_place):
            pairs[after] = Counterpart(before, certain=likeness >= ALIKE)
            waiting.remove(before)
    return pairs

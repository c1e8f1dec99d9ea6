"""The result of `autograder check`, as a terminal shows it."""

import io
import sys

from rich.console import Console
from rich.text import Text

from autograder.records.outline import Outline
from autograder.records.results import SubmissionResult
from autograder.reports import wording
from autograder.reports.inline import inline_result

_COLOURS = {"passed": "green", "partial": "yellow", "failed": "red", "error": "yellow"}


def print_result(outline: Outline, result: SubmissionResult) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # Windows pipes have no ✓
        sys.stdout.reconfigure(errors="replace")
    console = Console(highlight=False, soft_wrap=True)
    for question, found in zip(outline.questions, result.questions, strict=True):
        if question.written:
            state = "answered" if found.answer_cells else "not answered yet"
            text = Text(f"Question {question.number}: {question.title} (written, {state})")
        else:
            text = Text(inline_result(outline, found)["text/plain"])
            text.append("".join(f"\n  Note: {n}" for n in found.notes if n not in text.plain))
        text.highlight_regex(r"\A.*", "bold")
        text.highlight_regex(r"(?m)^  Note:", "yellow")
        for status, colour in _COLOURS.items():
            text.highlight_regex(rf"(?m)^  {wording.SYMBOLS[status]}", colour)
        console.print(text, end="\n\n")
    for remark in wording.remarks(result):
        console.print(Text(remark))
    console.print(Text(wording.total(outline, result), "bold"))

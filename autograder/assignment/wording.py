"""The cells that the build adds to a notebook, and how grading knows them again."""

import re

from autograder.assignment.settings import Settings
from autograder.records.outline import Question

WRITTEN_PLACEHOLDER = "*Write your answer here, in place of this line.*"
HEADING_MARKER = re.compile(r"<!--\s*question:\s*([\w.-]+)\s*-->")
CHECK_CALL = re.compile(r"""^[ \t]*(?:\w+\.)?check\(\s*["']([\w.-]+)["']\s*\)""", re.MULTILINE)


def setup_cell(name: str, settings: Settings) -> str:
    return "from autograder import check"


def heading_text(question: Question) -> str:
    return f"Question {question.number}: {question.title}"


def heading(question: Question) -> str:
    worth = f"{question.points:g} point{'' if question.points == 1 else 's'}"
    notes = [worth, *["extra credit"] * question.extra_credit, *["written"] * question.written]
    return f"### {heading_text(question)} ({', '.join(notes)})\n<!-- question: {question.name} -->"


def check_call(question: str) -> str:
    return f'check("{question}")'


def lock_notice(label: str) -> str:
    return f"# Locked cell ({label}): grading runs the original, whatever you change here."

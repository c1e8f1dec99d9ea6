"""The cells that the build adds to a notebook, and how grading knows them again."""

import json
import re

from autograder.assignment.settings import Settings
from autograder.records.outline import Question

WRITTEN_PLACEHOLDER = "*Write your answer here, in place of this line.*"
OTTER_PLACEHOLDER = "_Type your answer here, replacing this text._"
HEADING_MARKER = re.compile(r"<!--\s*question:\s*([\w.-]+)\s*-->")
CHECK_CALL = re.compile(r"""^[ \t]*(?:\w+\.)?check\(\s*["']([\w.-]+)["']\s*\)""", re.MULTILINE)
COLAB_SCRIPT = "setup/colab.py"

_SETUP_CELL = """\
# Run this cell first. On Google Colab, it {fetches} student.zip and installs it.
import os

if "COLAB_RELEASE_TAG" in os.environ and not os.path.exists("assignment.json"):
    import runpy, shutil
{unpack}
    runpy.run_path({script}, run_name="__main__")

from autograder import check"""
_UPLOAD = """\
    from google.colab import files
    for uploaded in files.upload():
        shutil.unpack_archive(uploaded, format="zip")"""
_DOWNLOAD = """\
    from urllib.request import urlretrieve
    shutil.unpack_archive(urlretrieve({url})[0], format="zip")"""


def setup_cell(name: str, settings: Settings) -> str:
    url = settings.student_zip_url
    return _SETUP_CELL.format(
        fetches="downloads" if url else "asks for",
        unpack=_DOWNLOAD.format(url=json.dumps(url, ensure_ascii=False)) if url else _UPLOAD,
        script=json.dumps(f"{name}/{COLAB_SCRIPT}", ensure_ascii=False),
    )


def heading_text(question: Question) -> str:
    return f"Question {question.number}: {question.title}"


def heading(question: Question) -> str:
    worth = f"{question.points:g} point{'' if question.points == 1 else 's'}"
    notes = [worth]
    if question.extra_credit:
        notes.append("extra credit")
    if question.written:
        notes.append("written")
    return f"### {heading_text(question)} ({', '.join(notes)})\n<!-- question: {question.name} -->"


def check_call(question: str) -> str:
    return f'check("{question}")'


def lock_notice(label: str) -> str:
    return f"# Locked cell ({label}): grading runs the original, whatever you change here."

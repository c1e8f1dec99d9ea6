"""One course and one grader, shared by the fairness and the sandbox tests."""

import atexit
import contextlib
import functools
import tempfile
from pathlib import Path

from autograder.assignment.load import load_assignment
from autograder.grading.grader import Grader
from tests.grading.fairness.suite import WARM, make_course

_cleanup = contextlib.ExitStack()
atexit.register(_cleanup.close)


def open_folder():
    """Any user may enter it, unlike pytest's, so that only the sandbox can keep it secret."""
    folder = Path(_cleanup.enter_context(tempfile.TemporaryDirectory()))
    folder.chmod(0o755)
    return folder


@functools.cache
def course():
    folder = open_folder()
    make_course(folder)
    for name in ("submissions", "graded"):
        (folder / name).mkdir()
    return folder


def new_grader(**options):
    assignment = load_assignment(course() / "assignments" / "line")
    protect = [course() / "submissions", course() / "graded"]
    return Grader(assignment, **{"jobs": 2, "device": "cpu", "protect": protect} | options)


@functools.cache
def grader():
    return _cleanup.enter_context(new_grader(warm=WARM))


def grade(cases, using=None):
    using = using or grader()
    submissions = [case.submission(using.assignment, course() / "submissions") for case in cases]
    return {result.student_id: result for result in using.grade(submissions)}

"""A platform's client is tested through `pull`, `grade` and `push`, so it uses their fixtures."""

from tests.classroom.conftest import (  # noqa: F401
    canvas,
    command,
    course,
    moodle,
    pull_and_grade,
    push,
    tokens,
)

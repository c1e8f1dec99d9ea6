"""What each platform's layout is given, and what it answers: whose each file is."""

from collections.abc import Mapping
from datetime import tzinfo
from typing import NamedTuple

from autograder.platforms.intake.files import File, Reader
from autograder.records.grades import Student


class Listing(NamedTuple):
    """A folder that may be a platform's download, and what we know of the course."""

    files: Mapping[str, File]
    reader: Reader
    folder: str  # its own name
    assignment: str  # the name of the assignment's folder
    zone: tzinfo | None  # the late policy's


class Claim(NamedTuple):
    students: tuple[Student, ...]  # several for a group; none for a file that is not graded
    path: str = ""  # as the student named it; empty for a receipt or a text entry
    notice: str = ""  # what the instructor should know about the file
    ignored_as: str = "left by a program"  # why it has no students


Claims = dict[str, Claim]

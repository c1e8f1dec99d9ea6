"""One student's work, ready to be graded."""

from msgspec import Struct


class Submission(Struct, frozen=True, kw_only=True):
    student_id: str
    notebook: str  # absolute path
    # Other files handed in: where each goes, relative to the notebook -> its absolute path.
    helpers: dict[str, str] = {}

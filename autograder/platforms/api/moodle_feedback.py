"""What a student's grade and feedback on Moodle are, which saving a grade replaces whole."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from autograder.files import write_file
from autograder.platforms.api.moodle_service import files_in
from autograder.platforms.delivery import PAGE_NAME

NEVER_NOTIFIED = 2  # a value of the `mailed` flag


class MoodleFeedback(msgspec.Struct, frozen=True):
    comment: str = ""
    has_other_files: bool = False  # than our page
    may_hide_more: bool = False  # a marker may have saved something that we cannot read


def read_feedback(plugins: list[dict[str, Any]]) -> MoodleFeedback:
    fields = [field for plugin in plugins for field in plugin.get("editorfields", [])]
    comment = "".join(field["text"] or "" for field in fields if field["name"] == "comments")
    paths = {file["filepath"] + file["filename"] for file in files_in(plugins, "feedback_files")}
    return MoodleFeedback(comment, has_other_files=bool(paths - {f"/{PAGE_NAME}"}))


def score_of(grade: dict[str, Any] | None) -> float | None:
    """Moodle writes "no grade" as -1 or as nothing."""
    if not grade or not grade.get("grade"):
        return None
    score = float(grade["grade"])
    return score if score >= 0 else None


class _Receipt(msgspec.Struct):
    saved_at: int  # the grade's `timemodified`
    comment: str


class UnreleasedFeedback:
    """With marking workflow, Moodle shows feedback to no web service until it is released.

    So we keep a receipt for each grade that we save, and can tell whether anyone saved it since.
    """

    def __init__(self, site: str, receipts: Path | None) -> None:
        self._site, self._path = site, receipts
        self._receipts: dict[str, _Receipt] = {}
        if receipts and receipts.is_file():
            with suppress(msgspec.DecodeError):  # without its receipt, a grade is left alone
                saved = receipts.read_bytes()
                self._receipts = msgspec.json.decode(saved, type=dict[str, _Receipt])

    def infer(self, grade: dict[str, Any], flags: dict[str, Any]) -> MoodleFeedback:
        receipt = self._receipts.get(self._key(grade))
        # Merely opening the grading page makes a grade, but one without a grader.
        never_saved = grade["grader"] <= 0
        last_saved_by_us = receipt is not None and receipt.saved_at == grade["timemodified"]
        # Feedback from a zip or a worksheet names no grader, but it queues a notification.
        uploaded_to = flags.get("mailed", NEVER_NOTIFIED) != NEVER_NOTIFIED
        return MoodleFeedback(
            comment=receipt.comment if receipt else "",
            may_hide_more=uploaded_to or not (never_saved or last_saved_by_us),
        )

    def remember(self, saved: list[tuple[dict[str, Any], str]]) -> None:
        """Takes each grade as Moodle lists it after our save, with the comment that we sent."""
        for grade, comment in saved:
            self._receipts[self._key(grade)] = _Receipt(grade["timemodified"], comment)
        if self._path:
            write_file(self._path, msgspec.json.encode(self._receipts))

    def _key(self, grade: dict[str, Any]) -> str:
        return f"{self._site} {grade['id']}"

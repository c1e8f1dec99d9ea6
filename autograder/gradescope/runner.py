"""From the files that Gradescope puts in a container to results.json."""

import contextlib
import hashlib
import tempfile
import time
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path

import msgspec

from autograder.files import write_file
from autograder.gradescope.source import (
    GradescopeSource,
    grade_here,
    last_start_seconds,
    read_source,
)
from autograder.grading.loop import NOT_RUN
from autograder.grading.solution import explain
from autograder.platforms import gradescope_results
from autograder.platforms.gradescope_metadata import EarlierSubmission, Metadata
from autograder.platforms.gradescope_results import Results
from autograder.platforms.intake.files import BadFile, Reader, list_folder
from autograder.platforms.intake.handin import Part, Sorter
from autograder.records.grades import Student
from autograder.records.results import SubmissionResult
from autograder.records.submission import Submission

_WHY_UNFINISHED = (
    "Either the notebook needs more time or memory than Gradescope gives, or the autograder "
    'failed. If "autograder check" runs your notebook quickly, tell the course staff.'
)
_NOT_BEGUN = f"Grading ended before any check had a result. {_WHY_UNFINISHED}"
_UNFINISHED = f"GRADING DID NOT FINISH, so the score counts only the checks run. {_WHY_UNFINISHED}"
_UNDATED = (
    "Gradescope's dates could not be read, so the score has no late penalty yet. "
    "Tell the course staff."
)
_EXTENSION_BY_ID = (
    "The late penalty may not apply: the extensions file lists students by id, which Gradescope "
    "does not give the autograder. Ask the course staff to list them by email and regrade."
)
_GRADED_OVER_THE_LIMIT = (
    "This upload is over the daily limit. It was graded all the same, because your last results "
    "are missing, or the autograder or the due date has changed since."
)
_BELOW_EARLIER = (
    "This upload was over the daily limit, and scores less than the submission before it did. "
    "The course staff can activate that one and rerun the autograder on it."
)


class Runner:
    def __init__(self, root: Path) -> None:
        self._root, self._began = root, time.monotonic()
        self._source: GradescopeSource = read_source(root / "source")
        self._settings = self._source.assignment.settings
        self._notices: list[str] = []
        self._metadata = self._read_metadata()
        self._attempt = ""  # the notice that says which attempt this is
        # The one that would have stood, had its results been current.
        self._not_kept: EarlierSubmission | None = None
        self._basis = self._digest_of_basis()

    def run(self) -> None:
        """At every moment, results.json says what would be true if we were killed then."""
        try:
            self._grade()
        except Exception:
            self._write(gradescope_results.not_graded())
            raise

    def _grade(self) -> None:
        if refusal := self._over_the_limit():
            self._write(refusal)
            return
        last_start = self._began + last_start_seconds(self._source.timeout_minutes)
        with tempfile.TemporaryDirectory() as scratch:
            try:
                submission = self._submission(Path(scratch, "files"))
            except BadFile as error:
                self._write(_unreadable(str(error)))
            else:
                self._write(gradescope_results.not_graded(_NOT_BEGUN))
                self._save(grade_here(self._source, submission, self._root, last_start, self._save))

    def _read_metadata(self) -> Metadata | None:
        if not (self._settings.late.percent_per_day or self._settings.gradescope.attempts_per_day):
            return None
        try:
            text = (self._root / "submission_metadata.json").read_bytes()
            return msgspec.json.decode(text, type=Metadata, strict=False)
        except (OSError, msgspec.DecodeError) as error:
            print(f"submission_metadata.json: {error}")
            return None

    def _digest_of_basis(self) -> str:
        """Changes with the autograder or a due date: with all that a regrade can correct."""
        if not (self._settings.gradescope.attempts_per_day and self._metadata):
            return ""
        digest = hashlib.sha256(msgspec.json.encode(self._metadata.due_dates))
        for path in sorted((self._root / "source").rglob("*")):
            if path.is_file() and "__pycache__" not in path.parts:
                with path.open("rb") as file:
                    digest.update(hashlib.file_digest(file, "sha256").digest())
        return digest.hexdigest()

    def _over_the_limit(self) -> Results | None:
        allowed = self._settings.gradescope.attempts_per_day
        if not (allowed and self._metadata):
            return None
        used, latest = self._metadata.counted_attempts(allowed), self._metadata.latest
        if len(used) < allowed or latest is None:
            self._attempt = f"This is attempt {len(used) + 1} of {allowed} in 24 hours."
            return None
        if latest.score is None or not self._metadata.can_keep(latest, self._basis):
            # The earlier files are not in this container, so only this upload can be regraded.
            self._attempt, self._not_kept = _GRADED_OVER_THE_LIMIT, latest
            return None
        again = (used[0] + timedelta(days=1, minutes=1)).astimezone(
            self._settings.late.zone or used[0].tzinfo
        )
        message = (
            f"You have used {allowed} of {allowed} attempts in 24 hours, so your last results "
            f"stand. To have this work graded, submit it again from {again:%d %B, %H:%M %Z}."
        )
        results = gradescope_results.kept(latest.results, latest.score, message)
        results["extra_data"]["basis"] = latest.notes.get("basis")  # None: it is graded next time
        return results

    def _submission(self, scratch: Path) -> Submission:
        student = Student(student_id="student")
        parts = [Part(student, file.path, file) for file in list_folder(self._root / "submission")]
        if not parts:
            raise BadFile("No file was handed in.")
        with contextlib.closing(Reader()) as reader:
            hand_in = Sorter(parts, reader).sort(
                self._source.assignment.outline.template_code, None
            )
            self._notices += [f"Files: {notice}" for notice in hand_in.notices]
            return hand_in.unpack(reader, scratch)

    def _save(self, result: SubmissionResult) -> None:
        if result.problem:
            self._write(_unreadable(result.problem))
            return
        assignment, late = self._source.assignment, self._settings.late
        days_late = self._metadata.days_late(late, self._source.extensions) if self._metadata else 0
        counted = gradescope_results.uses_an_attempt(result)
        notices = list(self._notices)
        if self._attempt:
            notices.append(self._attempt if counted else "This uses up none of your attempts.")
        rescale = assignment.other_tool.reported_score if assignment.other_tool else None
        settings = self._settings.gradescope
        results = gradescope_results.graded(
            assignment.outline, result, settings, late, days_late, notices, rescale
        )
        for doubt in self._doubts(result):
            gradescope_results.mark_not_final(results, doubt)
        if self._not_kept and results["score"] < self._not_kept.score:
            gradescope_results.mark_not_final(results, _BELOW_EARLIER, settings.hidden_checks)
        if counted:
            results["extra_data"]["basis"] = self._basis
        self._write(results)
        for hold in result.holds:  # only staff see what is printed
            print(f"Not final: {hold.cause}")
        for question in result.questions:
            if result.cells and (told := explain(question)):
                print(f"{question.name}:\n{told}")

    def _doubts(self, result: SubmissionResult) -> Iterator[str]:
        """What keeps the score from being final, apart from the result's own holds."""
        if any(c.feedback == NOT_RUN for found in result.questions for c in found.checks):
            yield _UNFINISHED
        late = self._settings.late
        if late.percent_per_day:
            if self._metadata is None:
                yield _UNDATED
            elif self._metadata.may_have_extension(late, self._source.extensions):
                yield _EXTENSION_BY_ID

    def _write(self, results: Results) -> None:
        results["execution_time"] = round(time.monotonic() - self._began)
        results["extra_data"]["free"] = self._metadata.free_attempts if self._metadata else []
        write_file(self._root / "results" / "results.json", msgspec.json.encode(results))


def _unreadable(cause: str) -> Results:
    advice = 'Hand in one notebook (.ipynb), or the zip that "autograder submit" writes.'
    return gradescope_results.not_graded(f"{cause} {advice}")

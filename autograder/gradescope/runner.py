"""From the files that Gradescope puts in a container to results.json."""

import contextlib
import tempfile
import time
from datetime import timedelta
from pathlib import Path

import msgspec

from autograder.gradescope.source import Source, last_start_seconds, read_source
from autograder.gradescope.timed import grade_in_time
from autograder.grading.shortfalls import explain
from autograder.platforms import gradescope_results
from autograder.platforms.gradescope_metadata import Metadata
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
_KILLED = (
    "A cell was killed, most likely for using more memory than Gradescope gives. If it runs "
    'under "autograder check", tell the course staff.'
)
_UNDATED = "Gradescope's dates could not be read, so no late penalty or attempt limit was applied."


class Runner:
    def __init__(self, root: Path) -> None:
        self._root, self._began = root, time.monotonic()
        self._source: Source = read_source(root / "source")
        self._settings = self._source.assignment.settings
        self._notices: list[str] = []
        self._metadata = self._read_metadata()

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
                grade_in_time(self._source, submission, self._root, last_start, self._save)

    def _read_metadata(self) -> Metadata | None:
        if not (self._settings.late.percent_per_day or self._settings.gradescope.attempts_per_day):
            return None
        try:
            text = (self._root / "submission_metadata.json").read_bytes()
            return msgspec.json.decode(text, type=Metadata, strict=False)
        except (OSError, msgspec.DecodeError) as error:
            print(f"submission_metadata.json: {error}")
            self._notices.append(_UNDATED)
            return None

    def _over_the_limit(self) -> Results | None:
        allowed = self._settings.gradescope.attempts_per_day
        if not (allowed and self._metadata):
            return None
        used, latest = self._metadata.counted_attempts(allowed), self._metadata.latest
        if len(used) < allowed or latest is None:
            self._notices.append(f"This is attempt {len(used) + 1} of {allowed} in 24 hours.")
            return None
        again = (used[0] + timedelta(days=1, minutes=1)).astimezone(
            self._settings.late.zone or used[0].tzinfo
        )
        message = (
            f"You have used {allowed} of {allowed} attempts in 24 hours, so your last results "
            f"stand. To have this work graded, submit it again from {again:%d %B, %H:%M %Z}."
        )
        return gradescope_results.kept(latest.results, latest.score or 0, message)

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

    def _save(self, result: SubmissionResult, finished: bool) -> None:
        if result.problem:
            self._write(_unreadable(result.problem))
            return
        assignment, late = self._source.assignment, self._settings.late
        days_late = self._metadata.days_late(late, self._source.extensions) if self._metadata else 0
        killed = any("(Killed)" in cell.problem for cell in result.cells)
        notices = [*[_UNFINISHED] * (not finished), *[_KILLED] * killed, *self._notices]
        rescale = assignment.foreign.reported_score if assignment.foreign else None
        self._write(
            gradescope_results.graded(
                assignment.outline,
                result,
                self._settings.gradescope,
                late,
                days_late,
                notices,
                rescale,
            )
        )
        for question in result.questions if result.cells else ():  # only staff see what is printed
            if told := explain(question):
                print(f"{question.name}:\n{told}")

    def _write(self, results: Results) -> None:
        results["execution_time"] = round(time.monotonic() - self._began)
        results["extra_data"]["free"] = self._metadata.free_attempts if self._metadata else []
        draft = self._root / "results" / "draft.json"
        draft.write_bytes(msgspec.json.encode(results))
        draft.replace(draft.with_name("results.json"))  # whole, whenever we are killed


def _unreadable(cause: str) -> Results:
    advice = 'Hand in one notebook (.ipynb), or the zip that "autograder submit" writes.'
    return gradescope_results.not_graded(f"{cause} {advice}")

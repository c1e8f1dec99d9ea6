"""The records that the gradebook stores. A change to their fields needs a migration."""

import hashlib
from datetime import datetime
from functools import cached_property
from typing import Self

from msgspec import Struct
from msgspec.structs import replace

from autograder.records.grades import Mark, Student
from autograder.records.results import QuestionResult, SubmissionResult


class Attempt(Struct, frozen=True, kw_only=True):
    """One version of a student's work."""

    id: str  # a repair has the id of the attempt that it stands for
    student: Student  # as the download told, without the extensions file
    fingerprint: str  # of the files that are graded
    upload: str = ""  # a fingerprint of all that was handed in; unknown in a migrated gradebook
    file_names: tuple[str, ...] = ()  # of its notebooks and zips, as the student named them
    problem: str = ""  # why there is nothing to grade
    saved_at: float | None = None  # the date of its newest file, which is weak evidence
    seen_at: datetime | None = None  # when it first reached the gradebook
    given_times: tuple[datetime, ...] = ()  # each `submitted` that was given while it was current
    is_repair: bool = False
    was_unusable: bool = False  # known once it has been replaced


class Attempts(Struct, frozen=True, kw_only=True):
    """All that a student is known to have handed in."""

    current: Attempt
    earlier: tuple[Attempt, ...] = ()
    rivals: tuple[str, ...] = ()  # the uploads of other attempts that may be later than `current`


class Enrolled(Struct, frozen=True, kw_only=True):
    """A member of the class, with what their grade depends on apart from results and marks."""

    student: Student  # with the dates of the extensions file
    submission: str  # the fingerprint of their current attempt
    attempt_id: str = ""
    seen_at: datetime | None = None
    earlier_time: datetime | None = None  # a `submitted` that was given for an earlier attempt
    rivals: tuple[str, ...] = ()


class Fingerprints(Struct, frozen=True):
    """Of all that a result depends on."""

    submission: str
    assignment: str
    environment: str


class AnswerSeen(Struct, frozen=True):
    """What a person has in front of them when they mark a question."""

    submission: str = ""
    digest: str = ""
    auto_score: float | None = None

    @property
    def was_found(self) -> bool:
        return self.auto_score is not None or self.digest not in ("", NO_CELLS)

    def differs_from(self, other: "AnswerSeen") -> bool:
        if self.submission == other.submission:
            return False  # new checks on the same submission leave a person's judgement standing
        if not self.was_found and not other.was_found:
            # The marker read the files themselves, so any change to them counts.
            return bool(self.submission and other.submission)
        return self.digest != other.digest or self.auto_score != other.auto_score


class StoredResult(Struct, frozen=True, dict=True):
    result: SubmissionResult  # without its cells
    inputs: Fingerprints
    digests: dict[str, str]  # of each question's cells

    @classmethod
    def of(cls, result: SubmissionResult, inputs: Fingerprints) -> Self:
        digests = {q.name: _digest_answer(result, q) for q in result.questions}
        return cls(replace(result, cells=()), inputs, digests)

    @cached_property
    def questions(self) -> dict[str, QuestionResult]:
        return {question.name: question for question in self.result.questions}

    def answer(self, name: str) -> AnswerSeen:
        found = self.questions.get(name)
        return AnswerSeen(
            self.inputs.submission, self.digests.get(name, ""), found.score if found else None
        )


class StoredMark(Struct, frozen=True, kw_only=True):
    """A mark, and what it was made under."""

    mark: Mark = Mark()
    answer: AnswerSeen = AnswerSeen()
    out_of: float | None = None  # the question's points; None where they are not known
    counts_down: bool = False  # the rubric had deductions only
    # The rest is noted when the assignment changes.
    earned: float | None = None  # what it gave, out of `out_of`
    made_for: str = ""  # a question that may not be the one that it is now filed under
    changed_items: dict[int, str] = {}  # chosen items that left the master, with their text there

    @property
    def gives_score(self) -> bool:
        return self.mark.override is not None or bool(self.mark.rubric_items)


def short_digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:24]


NO_CELLS = short_digest("")


def _digest_answer(result: SubmissionResult, question: QuestionResult) -> str:
    if question.answer_cells:
        cells = [cell for cell in result.cells if cell.number in question.answer_cells]
    else:
        cells = [c for c in result.cells if c.question == question.name and not c.provided]
    return short_digest("\0".join(cell.source.strip() for cell in cells))

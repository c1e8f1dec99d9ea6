"""Gradescope's submission_metadata.json: when work came, when it was due, and what came before."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

from msgspec import Struct

from autograder.platforms.extensions import Extension, apply_extensions
from autograder.records.grades import Student
from autograder.records.late import LatePolicy

_DAY = timedelta(days=1)
_LONGEST_QUEUE = timedelta(hours=1)


class _Dates(Struct):
    due_date: datetime | None = None


class _User(Struct):
    id: int | str | None = None
    sid: int | str | None = None
    name: str | None = None
    email: str | None = None
    assignment: _Dates | None = None  # with this student's extension


class EarlierSubmission(Struct):
    submission_time: datetime
    score: float | None = None
    autograder_error: bool | None = None
    results: dict[str, Any] | None = None  # only the latest has them

    @property
    def notes(self) -> dict[str, Any]:
        """What its results hand on to the next submission."""
        return (self.results or {}).get("extra_data") or {}


class Metadata(Struct):
    """Decode with `strict=False`, since Gradescope writes some numbers as strings."""

    created_at: datetime
    assignment: _Dates | None = None
    users: list[_User] | None = None
    previous_submissions: list[EarlierSubmission] | None = None

    def days_late(self, policy: LatePolicy, extensions: Sequence[Extension]) -> int:
        """A group is as late as its least late member."""
        usual = self.assignment.due_date if self.assignment else None
        members = [
            Student(
                student_id=str(user.sid or user.email or user.id),
                name=user.name or "",
                email=user.email or "",
                due=(user.assignment and user.assignment.due_date) or usual,
            )
            for user in self.users or [_User()]
        ]
        extended, _ = apply_extensions(members, extensions)
        return min(policy.days_late(self.created_at, one.due) for one in members + extended)

    def may_have_extension(self, policy: LatePolicy, extensions: Sequence[Extension]) -> bool:
        """Whether a row that would lessen the penalty gives an id, where Gradescope gives none."""
        if all(user.sid for user in self.users or [_User()]):
            return False
        days_late = self.days_late(policy, extensions)
        return any(
            policy.days_late(self.created_at, row.due) < days_late
            for row in extensions
            if row.due and not row.email and "@" not in row.who and " " not in row.who
        )

    @property
    def due_dates(self) -> list[datetime | None]:
        """The assignment's, then each member's own."""
        dates = [self.assignment, *(user.assignment for user in self.users or ())]
        return [each.due_date if each else None for each in dates]

    @property
    def latest(self) -> EarlierSubmission | None:
        """The last submission before this one that has a score."""
        return self._earlier[-1] if self._earlier else None

    def can_keep(self, earlier: EarlierSubmission, basis: str) -> bool:
        """Whether its results are what it would earn now. `basis` sums up what decides that."""
        if earlier.notes:
            return earlier.notes.get("basis") == basis
        # Without its notes, a 0 may mean "not graded", and a rerun may be meant to correct it.
        is_rerun = datetime.now(UTC) - self.created_at > _LONGEST_QUEUE
        return bool(earlier.score) and not is_rerun

    @property
    def free_attempts(self) -> list[str]:
        """Times of submissions that were not graded. Each result hands the list to the next."""
        free: set[str] = set()
        for earlier in self._earlier:
            free.update(earlier.notes.get("free", ()))
            if earlier.notes.get("counted") is False:
                free.add(earlier.submission_time.isoformat())
        return sorted(free)

    def counted_attempts(self, per_day: int) -> list[datetime]:
        """Those of the 24 hours before this submission, oldest first."""
        free = set(map(datetime.fromisoformat, self.free_attempts))
        counted: list[datetime] = []
        for time in (earlier.submission_time for earlier in self._earlier):
            if time not in free and len(_within_a_day(counted, time)) < per_day:
                counted.append(time)
        return _within_a_day(counted, self.created_at)

    @property
    def _earlier(self) -> list[EarlierSubmission]:
        # A rerun of an old submission may also list later ones.
        before = [e for e in self.previous_submissions or () if e.submission_time < self.created_at]
        scored = [e for e in before if e.score is not None and not e.autograder_error]
        return sorted(scored, key=lambda earlier: earlier.submission_time)


def _within_a_day(times: Sequence[datetime], now: datetime) -> list[datetime]:
    return [time for time in times if now - time < _DAY]

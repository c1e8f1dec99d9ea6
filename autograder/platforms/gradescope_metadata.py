"""Gradescope's submission_metadata.json: when work came, when it was due, and what came before."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

from msgspec import Struct

from autograder.platforms.extensions import Extension, apply_extensions
from autograder.records.grades import Student
from autograder.records.late import LatePolicy

_DAY = timedelta(days=1)


class _Dates(Struct):
    due_date: datetime | None = None


class _User(Struct):
    id: int | str | None = None
    sid: int | str | None = None
    name: str | None = None
    email: str | None = None
    assignment: _Dates | None = None  # with this student's extension


class Earlier(Struct):
    submission_time: datetime
    score: float | None = None
    autograder_error: bool | None = None
    results: dict[str, Any] | None = None  # only the latest has them


class Metadata(Struct):
    """Decode with `strict=False`, since Gradescope writes some numbers as strings."""

    created_at: datetime
    assignment: _Dates | None = None
    users: list[_User] | None = None
    previous_submissions: list[Earlier] | None = None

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

    @property
    def latest(self) -> Earlier | None:
        return self._earlier[-1] if self._earlier else None

    @property
    def free_attempts(self) -> list[str]:
        """Times of submissions that were not graded. Each result hands the list to the next."""
        free: set[str] = set()
        for earlier in self._earlier:
            noted = (earlier.results or {}).get("extra_data") or {}
            free.update(noted.get("free", ()))
            if noted.get("counted") is False:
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
    def _earlier(self) -> list[Earlier]:
        # A rerun of an old submission may also list later ones.
        listed = self.previous_submissions or ()
        sound = (
            e for e in listed if e.submission_time < self.created_at and not e.autograder_error
        )
        return sorted(sound, key=lambda earlier: earlier.submission_time)


def _within_a_day(times: Sequence[datetime], now: datetime) -> list[datetime]:
    return [time for time in times if now - time < _DAY]

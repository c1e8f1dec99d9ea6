"""The `[late]` table of assignment.toml."""

import math
from datetime import UTC, datetime, timedelta, tzinfo
from zoneinfo import ZoneInfo

from msgspec import Struct


class LatePolicy(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    due: datetime | None = None
    timezone: str = ""  # of `due`, and of every other time that states none
    grace_minutes: float = 0
    percent_per_day: float = 0  # of the points earned, for each day begun
    extensions: str = ""  # a CSV file, relative to the assignment's folder

    def __post_init__(self) -> None:
        if not 0 <= self.percent_per_day <= 100:
            raise ValueError("percent_per_day must be between 0 and 100")
        if not 0 <= self.grace_minutes <= 366 * 24 * 60:
            raise ValueError("grace_minutes must be between 0 and a year")
        try:
            zone = self.zone
        except (KeyError, ValueError, OSError):
            raise ValueError(
                f'unknown timezone "{self.timezone}"; write it like "America/New_York"'
            ) from None
        if self.due and not zone:
            raise ValueError('due has no time zone; add a line like timezone = "America/New_York"')

    @property
    def zone(self) -> tzinfo | None:
        if self.timezone:
            return ZoneInfo(self.timezone)
        return self.due.tzinfo if self.due else None

    def days_late(self, submitted: datetime, due: datetime | None = None) -> int:
        """Days begun since `due` (the policy's by default), or 0 within the grace period."""
        due = due or self.due
        if due is None:
            return 0
        zone = self.zone or due.tzinfo or UTC
        due, submitted = (
            time.astimezone(zone) if time.tzinfo else time.replace(tzinfo=zone)
            for time in (due, submitted)
        )
        if submitted.timestamp() - due.timestamp() <= self.grace_minutes * 60:
            return 0
        # Times in one zone subtract by the wall clock: a change to summer time costs nobody a day.
        return max(1, math.ceil((submitted - due) / timedelta(days=1)))

    def total(self, earned: float, days_late: int) -> float:
        """What is left of `earned` after the penalty."""
        return round(earned - self.penalty(earned, days_late), 4)

    def penalty(self, score: float, days_late: int) -> float:
        """The points to take from `score`."""
        return round(max(score, 0) * min(100, self.percent_per_day * days_late) / 100, 4)

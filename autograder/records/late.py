"""The `[late]` table of assignment.toml."""

from datetime import datetime

from msgspec import Struct


class LatePolicy(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    due: datetime | None = None
    grace_minutes: float = 0
    percent_per_day: float = 0

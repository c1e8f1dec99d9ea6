"""The `[gradescope]` table of assignment.toml."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

Visibility = Literal["after_published", "after_due_date", "hidden", "visible"]


class GradescopeSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    hidden_checks: Visibility = "after_published"
    leaderboard: tuple[str, ...] = ()  # questions whose metrics are ranked
    attempts_per_day: Annotated[int, Meta(gt=0)] | None = None  # in any 24 hours
    # Gradescope's own setting, which the container cannot read. None is what `build` advises.
    timeout_minutes: Annotated[float, Meta(gt=0, le=40)] | None = None

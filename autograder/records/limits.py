"""The `[limits]` table of assignment.toml."""

from typing import Annotated

from msgspec import Meta, Struct

Positive = Annotated[float, Meta(gt=0)]


class Limits(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    cell_seconds: Positive = 30  # CPU time of one cell, or of one call from a check
    submission_seconds: Positive = 600  # CPU time of the whole notebook
    memory_mb: Positive = 4096
    disk_mb: Positive = 1024
    processes: Positive = 64

"""The trusted side's view of the door to a student's namespace."""

from collections.abc import Callable
from typing import Any, Protocol


class Stopped(Exception):
    """The kernel is gone. The text is ours, and completes "The cell ...", as in "crashed"."""


class Door(Protocol):
    def ask(self, request: list[Any], **hooks: Callable[..., Any]) -> dict[str, Any]:
        """Send one request and return the reply. The hooks are wire's `refer` and `resolve`."""

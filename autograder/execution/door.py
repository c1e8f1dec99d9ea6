"""The trusted side's view of the door to a student's namespace."""

from collections.abc import Callable
from typing import Any, Literal, Protocol

# Whose doing a stop was. "step": the cell or call that was running. "unknown": perhaps an earlier
# one's, or our snapshots'. "machine": perhaps nobody's, on an overloaded grader.
Blame = Literal["step", "unknown", "machine"]


class Stopped(Exception):
    """The kernel is gone. The text is ours, and completes "The cell ...", as in "crashed"."""

    def __init__(self, cause: str, blame: Blame = "step") -> None:
        super().__init__(cause)
        self.blame = blame


class Door(Protocol):
    def ask(self, request: list[Any], **hooks: Callable[..., Any]) -> dict[str, Any]:
        """Send one request and return the reply. The hooks are wire's `refer` and `resolve`."""

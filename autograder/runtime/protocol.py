"""What the trusted side and a kernel say to each other. wire.py turns it into bytes."""

from collections.abc import Callable
from typing import Any, Literal, Protocol

from msgspec import Struct

# The first is the strongest. docs/security.md says what each one guarantees.
Isolation = Literal["namespaces", "landlock", "user", "none"]
EXIT_CODE_FILE = "exit-code"


class Launch(Struct, kw_only=True):
    folder: str  # holds `box`, the only part that the kernel may write to
    isolation: Isolation
    protected: list[str]  # never readable, even inside a folder of libraries
    libraries: list[str]  # packages that stay readable wherever they are installed
    files: list[str]  # what the working folder holds at the start
    gpu: bool
    device_variables: dict[str, str]
    disk_bytes: int
    connection: dict[str, Any]  # Jupyter's transport, ports and key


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

"""What the trusted side and a kernel say to each other. wire.py turns it into bytes."""

from collections.abc import Callable
from typing import Any, Literal, Protocol

import msgspec
from msgspec import Struct

from autograder.records.results import Trouble

# The first is the strongest. docs/security.md says what each one guarantees.
Isolation = Literal["namespaces", "landlock", "user", "none"]
EXIT_CODE_FILE = "exit-code"


class Launch(Struct, kw_only=True):
    folder: str  # holds `box`, the only part that the kernel may write to
    isolation: Isolation
    protected: list[str]  # never readable, even inside a folder of libraries
    libraries: list[str]  # packages that stay readable wherever they are installed
    files: list[str]  # what the working folder holds at the start
    alone: bool  # no other submission is graded on this machine
    gpu: bool
    device_variables: dict[str, str]
    disk_bytes: int
    connection: dict[str, Any]  # Jupyter's transport, ports and key


# Whose doing a stop was. "step": the cell or call that was running. "unknown": perhaps an earlier
# one's, or our snapshots'. "killed": as unknown, or else a machine that is short of memory.
# "machine": perhaps nobody's, on an overloaded grader.
Blame = Literal["step", "unknown", "killed", "machine"]


class Stopped(Exception):
    """The kernel is gone. The text is ours, and completes "The cell ...", as in "crashed"."""

    def __init__(self, cause: str, blame: Blame = "step") -> None:
        super().__init__(cause)
        self.blame = blame


class GaveUp(BaseException):
    """Grading cannot go this far, so a person decides. A check's `except` must not swallow it."""


Reply = dict[str, Any]  # has a "value", or else an "error" that `trouble_in` reads


class Namespace(Protocol):
    """A notebook's variables, as the trusted side reaches them."""

    def ask(self, request: list[Any], **hooks: Callable[..., Any]) -> Reply:
        """A request is `[operation, *arguments]`. The hooks are wire's `refer` and `resolve`."""


class TestOutcome(Struct, kw_only=True):
    """The kernel's account of an Otter or nbgrader test. It is a student's word, and no score."""

    printed: str = ""
    stderr: str = ""
    error: str = ""  # as Python words it
    line: int = 0  # of the error, in the test
    is_assertion: bool = False
    undefined: list[str] = []  # names that the test wanted and did not find
    trouble: Trouble | None = None  # what lay behind the error
    number: float | None = None  # the last value of a cell
    from_numpy: bool = False


def reply_with(trouble: Trouble) -> Reply:
    return {"error": msgspec.to_builtins(trouble)}


def trouble_in(reply: Reply) -> Trouble | None:
    """A student's code can make the reply anything."""
    if "error" not in reply:
        return None
    try:
        trouble = msgspec.convert(reply["error"], Trouble)
        msgspec.json.encode(trouble)  # half of a surrogate pair could not be stored
    except (msgspec.ValidationError, UnicodeError):
        return Trouble("raised")
    return Trouble(trouble.kind, trouble.name[:200], trouble.detail[:2000], trouble.in_cell)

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


# The kernel sends a key and a subject for each thing that it adapted, and never the words.
_ADAPTATIONS = {
    "colab": "google.colab was replaced by a stand-in, which mounts and downloads nothing.",
    "read": "{} is not on the grader, so the file of that name beside the notebook was used.",
    "write": "{} is outside the notebook's folder, so it was kept in a folder of the grader's.",
    "folder": "The folder {} is not on the grader, so the notebook stayed where it was.",
    "url": "The grader has no network, so the file beside the notebook was used for {}.",
    "install": "Nothing is installed during grading, so this was skipped: {}",
    "download": "The grader has no network, so this was skipped: {}",
    "magic": "The grader lacks {}, so it was ignored.",
    "import": "The grader lacks the module {}, so its import was skipped.",
    "device": "The grader has no {} device, so its own device was used.",
    "workers": "A DataLoader ran without worker processes.",
    "jobs": "Work that asked for n_jobs ran in one process.",
    "progress": "Progress bars were drawn as text.",
}
MOST_ADAPTATIONS = 30
LONGEST_SUBJECT = 120


def adaptations_in(reply: Reply) -> list[str]:
    sent = reply.get("value")
    pairs = sent[: MOST_ADAPTATIONS + len(_ADAPTATIONS)] if isinstance(sent, list) else []
    texts = [pair for pair in pairs if isinstance(pair, tuple) and [*map(type, pair)] == [str, str]]
    return [
        _ADAPTATIONS[key].format(subject[:LONGEST_SUBJECT])
        for key, subject in texts
        if key in _ADAPTATIONS
    ]

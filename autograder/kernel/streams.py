"""The kernel's stdout and stderr, cut at the source so that a flood costs no memory."""

import os
import sys
from typing import Any

from ipykernel.iostream import OutStream

CHARACTERS_PER_CELL = 200_000
CUT_NOTICE = "\n[The rest of this output was cut.]\n"


class CappedStream(OutStream):
    left = CHARACTERS_PER_CELL

    def write(self, string: str) -> int:
        if not isinstance(string, str):
            raise TypeError(f"write() argument must be str, not {type(string).__name__}")
        if self.left >= 0:
            fits, self.left = string[: self.left], self.left - len(string)
            super().write(fits if self.left >= 0 else fits + CUT_NOTICE)
        return len(string)

    def flush(self) -> None:
        if self._buffers:  # an empty flush would still wait for the output thread
            super().flush()  # type: ignore[no-untyped-call]


def renew_allowance(*_: Any) -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, CappedStream):
            stream.left = CHARACTERS_PER_CELL


def use_plain_streams() -> None:
    """In a forked child, which has no output thread. The kernel relays its descriptors."""
    sys.stdout, sys.stderr = (
        os.fdopen(fd, "w", buffering=1, encoding="utf-8", closefd=False) for fd in (1, 2)
    )

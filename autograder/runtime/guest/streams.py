"""The kernel's output, cut at the source so that a flood costs little time and no memory."""

import json
import os
import sys
from typing import Any

from ipykernel.iostream import OutStream

CHARACTERS_PER_CELL = 200_000
FLUSHES_PER_CELL = 100  # after these, text is sent by the clock
DISPLAYS_PER_CELL = 500
MAX_MESSAGE_BYTES = 4 << 20
CUT_NOTICE = "\n[The rest of this output was cut.]\n"
_TOO_LARGE = "[This output was too large to keep.]"
_BUSY = {"execution_state": "busy"}
_DISPLAYS = ("display_data", "update_display_data", "clear_output")


class CappedStream(OutStream):
    left, flushes_left = CHARACTERS_PER_CELL, FLUSHES_PER_CELL

    def write(self, string: str) -> int:
        if not isinstance(string, str):
            raise TypeError(f"write() argument must be str, not {type(string).__name__}")
        if self.left >= 0:
            fits, self.left = string[: self.left], self.left - len(string)
            super().write(fits if self.left >= 0 else fits + CUT_NOTICE)
        return len(string)

    def flush(self) -> None:
        if self._buffers and self.flushes_left:  # even an empty flush waits for the output thread
            self.flushes_left -= 1
            super().flush()  # type: ignore[no-untyped-call]


class Allowance:
    """Renews each cell's share of output, and holds the kernel's messages to it."""

    def __init__(self, shell: Any, session: Any) -> None:
        self._displays = 0
        self._send, self._pack = session.send, session.pack
        session.send, session.pack = self._send_within, self._pack_within
        shell.events.register("pre_run_cell", self._renew)
        shell.events.register("post_run_cell", self._renew)  # the cell's last text is still to go

    def _renew(self, *_: Any) -> None:
        self._displays = 0
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, CappedStream):
                stream.left, stream.flushes_left = CHARACTERS_PER_CELL, FLUSHES_PER_CELL

    def _send_within(self, stream: Any, msg_or_type: Any, *arguments: Any, **named: Any) -> Any:
        kind = msg_or_type if isinstance(msg_or_type, str) else msg_or_type["header"]["msg_type"]
        if kind.startswith("comm") or kind == "execute_input" or arguments[:1] == (_BUSY,):
            return None  # these are for a front end
        self._displays += kind in _DISPLAYS
        if kind in _DISPLAYS and self._displays > DISPLAYS_PER_CELL:
            if self._displays == DISPLAYS_PER_CELL + 1:
                sys.stderr.write(CUT_NOTICE)
            return None
        return self._send(stream, msg_or_type, *arguments, **named)

    def _pack_within(self, content: dict[str, Any]) -> bytes:
        try:
            packed: bytes = self._pack(content)
        except UnicodeError:  # half of a surrogate pair
            return self._pack_within(json.loads(_without_surrogates(content)))
        if len(packed) <= MAX_MESSAGE_BYTES:
            return packed
        short = {"data": {"text/plain": _TOO_LARGE}, "traceback": [_TOO_LARGE], "metadata": {}}
        short |= {key: str(content.get(key))[:1000] for key in ("code", "evalue", "text")}
        short |= {"payload": []}
        return bytes(self._pack({key: short.get(key, value) for key, value in content.items()}))


def _without_surrogates(content: dict[str, Any]) -> bytes:
    return json.dumps(content, ensure_ascii=False, default=str).encode(errors="replace")


def use_plain_streams() -> None:
    """In a forked child, which has no output thread. The kernel relays its descriptors."""
    sys.stdout, sys.stderr = (
        os.fdopen(fd, "w", buffering=1, encoding="utf-8", closefd=False) for fd in (1, 2)
    )

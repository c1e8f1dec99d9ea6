"""ipykernel, less what only a person at a front end needs, and with a limit on its output."""

import json
import os
import sys
from pathlib import Path
from typing import Any

import zmq
from traitlets.config import Config

from autograder import slow_imports
from autograder.runtime.guest import private_names

with slow_imports.hidden("debugpy"):
    import ipykernel.debugger  # noqa: F401  (or a kernel would import it later, with debugpy)
    from ipykernel.iostream import OutStream
    from ipykernel.kernelapp import IPKernelApp

CHARACTERS_PER_CELL = 200_000
FLUSHES_PER_CELL = 100  # after these, text is sent by the clock
DISPLAYS_PER_CELL = 500
MAX_MESSAGE_BYTES = 4 << 20
CUT_NOTICE = "\n[The rest of this output was cut.]\n"
_TOO_LARGE = "[This output was too large to keep.]"
_BUSY = {"execution_state": "busy"}
_DISPLAYS = ("display_data", "update_display_data", "clear_output")


def make_app() -> IPKernelApp:
    """It has no thread or socket yet, so the warm parent can make it for every kernel."""
    config = Config()
    config.HistoryManager.enabled = False
    config.InteractiveShell.xmode = "Plain"  # the usual kind parses every file that it passes
    return _App.instance(config=config, outstream_class=f"{__name__}.CappedStream")


def start_app(own_folder: Path, connection: dict[str, Any]) -> IPKernelApp:
    app = make_app()
    if connection["transport"] == "ipc":
        connection["ip"] = str(own_folder / "socket")
    app.connection_file = str(own_folder / "connection.json")
    app.load_connection_info(connection)  # type: ignore[arg-type]
    app.log.disabled = True
    app.initialize([])
    private_names.reply_without_pausing(app.kernel)
    OutputLimit(app.shell, app.session)
    sys.path[:0] = ["", str(own_folder / "work")]  # the kernel adds neither under `python -P`
    return app


class _App(IPKernelApp):
    def parse_command_line(self, *_: Any, **__: Any) -> None:
        """There is none."""

    def load_config_file(self, *_: Any, **__: Any) -> None:
        """This machine's IPython settings must not change a grade."""

    def init_control(self, context: Any) -> None:
        super().init_control(context)  # type: ignore[no-untyped-call]
        self.shell_channel_thread = None  # it passes each request on to a subshell

    def init_iopub(self, context: Any) -> None:
        context.setsockopt(zmq.SNDHWM, 0)  # queue output for a busy reader, and drop none
        super().init_iopub(context)  # type: ignore[no-untyped-call]

    def init_heartbeat(self) -> None:
        """The trusted side watches the process itself."""

    def write_connection_file(self, **_: Any) -> None:
        """The trusted side chose the addresses."""


class CappedStream(OutStream):
    """Output is cut at the source, so that a flood costs little time and no memory."""

    characters_left = CHARACTERS_PER_CELL
    flushes_left = FLUSHES_PER_CELL
    _written_since_flush = False

    def write(self, string: str) -> int:
        if not isinstance(string, str):
            raise TypeError(f"write() argument must be str, not {type(string).__name__}")
        if self.characters_left >= 0:
            kept = string[: self.characters_left]
            self.characters_left -= len(string)
            super().write(kept if self.characters_left >= 0 else kept + CUT_NOTICE)
            self._written_since_flush = True
        return len(string)

    def flush(self) -> None:
        # Even an empty flush would wait for the output thread.
        if self._written_since_flush and self.flushes_left:
            self._written_since_flush = False
            self.flushes_left -= 1
            super().flush()  # type: ignore[no-untyped-call]


class OutputLimit:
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
                stream.characters_left = CHARACTERS_PER_CELL
                stream.flushes_left = FLUSHES_PER_CELL

    def _send_within(self, stream: Any, msg_or_type: Any, *arguments: Any, **named: Any) -> Any:
        kind = msg_or_type if isinstance(msg_or_type, str) else msg_or_type["header"]["msg_type"]
        if kind.startswith("comm") or kind == "execute_input" or arguments[:1] == (_BUSY,):
            return None  # these are for a front end
        if kind in _DISPLAYS:
            self._displays += 1
            if self._displays == DISPLAYS_PER_CELL + 1:
                sys.stderr.write(CUT_NOTICE)
            if self._displays > DISPLAYS_PER_CELL:
                return None
        return self._send(stream, msg_or_type, *arguments, **named)

    def _pack_within(self, content: dict[str, Any]) -> bytes:
        try:
            packed: bytes = self._pack(content)
        except UnicodeError:  # half of a surrogate pair
            return self._pack_within(json.loads(_without_surrogates(content)))
        if len(packed) <= MAX_MESSAGE_BYTES:
            return packed
        short = {
            "data": {"text/plain": _TOO_LARGE},
            "traceback": [_TOO_LARGE],
            "metadata": {},
            "payload": [],
            **{key: str(content.get(key))[:1000] for key in ("code", "evalue", "text")},
        }
        return bytes(self._pack({key: short.get(key, value) for key, value in content.items()}))


def _without_surrogates(content: dict[str, Any]) -> bytes:
    return json.dumps(content, ensure_ascii=False, default=str).encode(errors="replace")


def use_plain_streams() -> None:
    """In a forked child, which has no output thread. The kernel relays its descriptors."""
    sys.stdout, sys.stderr = (
        os.fdopen(fd, "w", buffering=1, encoding="utf-8", closefd=False) for fd in (1, 2)
    )

"""ipykernel, less what only a person at a front end needs."""

import importlib
import sys
from pathlib import Path
from typing import Any

import zmq
from ipykernel.kernelapp import IPKernelApp
from traitlets.config import Config

from autograder import slow_imports

with slow_imports.hidden("debugpy"):
    importlib.import_module("ipykernel.debugger")


def make_app() -> IPKernelApp:
    """It has no thread or socket yet, so the warm parent can make it for every kernel."""
    config = Config()
    config.HistoryManager.enabled = False
    config.InteractiveShell.xmode = "Plain"  # the usual kind parses every file that it passes
    config.Kernel._execute_sleep = 0.0  # it orders replies after outputs, and we read only outputs
    return _App.instance(
        config=config, outstream_class="autograder.runtime.guest.streams.CappedStream"
    )


def start_app(box: Path, connection: dict[str, Any]) -> IPKernelApp:
    app = make_app()
    if connection["transport"] == "ipc":
        connection["ip"] = str(box / "socket")
    app.connection_file = str(box / "connection.json")
    app.load_connection_info(connection)  # type: ignore[arg-type]
    app.log.disabled = True
    app.initialize([])
    sys.path[:0] = ["", str(box / "work")]  # the kernel adds neither under `python -P`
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

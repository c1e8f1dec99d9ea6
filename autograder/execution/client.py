"""nbclient, connected to a kernel that is already running and may not be honest."""

import asyncio
import contextlib
import itertools
from queue import Empty
from typing import Any

import nbformat
import zmq
import zmq.asyncio
from jupyter_client.asynchronous.client import AsyncKernelClient
from nbclient import NotebookClient

MAX_MESSAGE_BYTES = 8 << 20  # an honest kernel keeps to half of this
OUTPUT_BYTES_PER_CELL = 6 << 20
OUTPUT_BYTES_PER_NOTEBOOK = 24 << 20
_QUEUED_MESSAGES = 32
_BYTES_PER_MESSAGE = 200
_DEEPEST_OUTPUT = 30
_OUTPUT_MESSAGES = {"stream", "display_data", "update_display_data", "execute_result", "error"}
_CUT_NOTICE = {"output_type": "stream", "name": "stderr", "text": "[Further output was cut.]\n"}


class _Channels(AsyncKernelClient):
    async def is_alive(self) -> bool:
        return True  # the watchdog knows better than a heartbeat


class CellRunner(NotebookClient):
    def __init__(self, connection: Any) -> None:
        notebook = nbformat.NotebookNode(cells=[], metadata={})
        super().__init__(notebook, allow_errors=True, record_timing=False, iopub_timeout=60)
        self._context = zmq.asyncio.Context()
        self._context.setsockopt(zmq.MAXMSGSIZE, MAX_MESSAGE_BYTES)
        self._context.setsockopt(zmq.RCVHWM, _QUEUED_MESSAGES)
        self._context.setsockopt(zmq.RECONNECT_IVL, -1)  # the address is in the student's reach
        self._channels = self.kc = _Channels(context=self._context)
        self._channels.allow_stdin = False
        self._channels.load_connection_info(connection)
        self._notebook_bytes = self._cell_bytes = 0
        self._cut = self._failed = False

    async def connect(self) -> None:
        """Output is lost until the subscription has arrived, which any message on it proves."""
        self._channels.start_channels(hb=False, stdin=False, control=False)
        while True:
            with contextlib.suppress(Empty):
                await self._channels.get_iopub_msg(timeout=0.05)
                return
            self._channels.kernel_info()

    async def run_cell(self, cell: nbformat.NotebookNode) -> None:
        """Outputs are added to `cell` as they arrive, so they outlast a crash."""
        self._cell_bytes, self._cut, self._failed = 0, False, False
        self.nb.cells.append(cell)
        await self.async_execute_cell(cell, len(self.nb.cells) - 1)

    def process_message(self, msg: dict[str, Any], cell: Any, cell_index: int) -> Any:
        kind, content = msg["msg_type"], msg["content"]
        if kind.startswith("comm") or not _is_shallow(content, _DEEPEST_OUTPUT):
            return None
        if kind in _OUTPUT_MESSAGES and not self._admit(len(str(content)) + _BYTES_PER_MESSAGE):
            if not self._cut:
                cell.outputs.append(nbformat.from_dict(_CUT_NOTICE))
            self._cut = True
            if kind != "error" or self._failed:
                return None
            self._failed = True  # a cell's error is kept in short, since feedback names it
            short = {key: str(content.get(key))[:500] for key in ("ename", "evalue")}
            msg["content"] = {**short, "traceback": []}
        with contextlib.suppress(nbformat.ValidationError):  # Jupyter would not show it either
            return super().process_message(msg, cell, cell_index)
        return None

    def _admit(self, size: int) -> bool:
        if (
            self._cut
            or self._cell_bytes + size > OUTPUT_BYTES_PER_CELL
            or self._notebook_bytes + size > OUTPUT_BYTES_PER_NOTEBOOK
        ):
            return False
        self._cell_bytes += size
        self._notebook_bytes += size
        return True

    async def disconnect(self) -> None:
        waiting = asyncio.all_tasks() - {asyncio.current_task()}
        for task in waiting:
            task.cancel()
        await asyncio.gather(*waiting, return_exceptions=True)
        self._context.destroy(linger=0)


def joined_streams(outputs: list[Any]) -> list[Any]:
    """As a front end shows them. nbclient's own version is quadratic in the length of a line."""
    joined: list[Any] = []
    for name, run in itertools.groupby(outputs, lambda output: output.get("name")):
        if name is None:
            joined += run
        else:
            lines = "".join("".join(output["text"]) for output in run).split("\n")
            text = "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in lines)
            joined.append(nbformat.NotebookNode(output_type="stream", name=name, text=text))
    return joined


def _is_shallow(value: Any, depth: int) -> bool:
    parts = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return depth > 0 and all(_is_shallow(part, depth - 1) for part in parts)

"""nbclient, connected to a kernel that is already running and may not be honest."""

import asyncio
import contextlib
from queue import Empty
from typing import Any

import nbformat
import zmq
import zmq.asyncio
from jupyter_client.asynchronous.client import AsyncKernelClient
from nbclient import NotebookClient

MAX_MESSAGE_BYTES = 32 << 20
OUTPUT_BYTES_PER_CELL = 4 << 20
OUTPUT_BYTES_PER_NOTEBOOK = 24 << 20
_BYTES_PER_MESSAGE = 200
_OUTPUT_MESSAGES = {"stream", "display_data", "update_display_data", "execute_result"}
_CUT_NOTICE = {"output_type": "stream", "name": "stderr", "text": "[Further output was cut.]\n"}


class _Channels(AsyncKernelClient):
    async def is_alive(self) -> bool:
        return True  # the watchdog knows better than a heartbeat


class CellRunner(NotebookClient):
    def __init__(self, connection: Any) -> None:
        notebook = nbformat.NotebookNode(cells=[], metadata={})
        super().__init__(notebook, allow_errors=True, record_timing=False, coalesce_streams=True)
        self._context = zmq.asyncio.Context()
        self._context.setsockopt(zmq.MAXMSGSIZE, MAX_MESSAGE_BYTES)
        self._context.setsockopt(zmq.RECONNECT_IVL, -1)  # the address is in the student's reach
        self._channels = self.kc = _Channels(context=self._context, allow_stdin=False)
        self._channels.load_connection_info(connection)
        self._notebook_bytes = self._cell_bytes = 0
        self._cut = False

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
        self._cell_bytes, self._cut = 0, False
        self.nb.cells.append(cell)
        await self.async_execute_cell(cell, len(self.nb.cells) - 1)

    def process_message(self, msg: dict[str, Any], cell: Any, cell_index: int) -> Any:
        kind = msg["msg_type"]
        if kind.startswith("comm"):
            return None  # widgets have no front end here
        if kind in _OUTPUT_MESSAGES or (kind == "error" and len(cell.outputs) > 1000):
            size = len(str(msg["content"])) + _BYTES_PER_MESSAGE
            if self._cut or not self._has_room(size):
                if not self._cut:
                    cell.outputs.append(nbformat.from_dict(_CUT_NOTICE))
                self._cut = True
                return None
            self._cell_bytes += size
            self._notebook_bytes += size
        return super().process_message(msg, cell, cell_index)

    def _has_room(self, size: int) -> bool:
        return (
            self._cell_bytes + size <= OUTPUT_BYTES_PER_CELL
            and self._notebook_bytes + size <= OUTPUT_BYTES_PER_NOTEBOOK
        )

    async def disconnect(self) -> None:
        waiting = asyncio.all_tasks() - {asyncio.current_task()}
        for task in waiting:
            task.cancel()
        await asyncio.gather(*waiting, return_exceptions=True)
        self._context.destroy(linger=0)

"""nbclient, connected to a kernel that is already running and may not be honest."""

import contextlib
import itertools
import socket
from typing import Any

import zmq
from jupyter_client.session import Session

from autograder import slow_imports

with slow_imports.hidden(slow_imports.URL_GRAMMAR):
    import nbformat
    from nbclient import NotebookClient
    from nbclient.exceptions import CellExecutionComplete

MAX_MESSAGE_BYTES = 8 << 20  # an honest kernel keeps to half of this
OUTPUT_BYTES_PER_CELL = 6 << 20
OUTPUT_BYTES_PER_NOTEBOOK = 24 << 20
_QUEUED_MESSAGES = 32
_BYTES_PER_MESSAGE = 200
_DEEPEST_OUTPUT = 30
_OUTPUT_MESSAGES = {"stream", "display_data", "update_display_data", "execute_result", "error"}
_EXECUTE_OPTIONS = {"silent": False, "allow_stdin": False, "stop_on_error": False}
_CUT_NOTICE = {"output_type": "stream", "name": "stderr", "text": "[Further output was cut.]\n"}


class CellRunner(NotebookClient):
    """Waits on the sockets itself: nbclient's event loop costs more than a light cell does."""

    def __init__(self, connection: dict[str, Any]) -> None:
        notebook = nbformat.NotebookNode(cells=[], metadata={})
        super().__init__(notebook, record_timing=False)
        self._session = Session(key=connection["key"].encode(), username="grader")
        self._context = zmq.Context()
        self._context.setsockopt(zmq.MAXMSGSIZE, MAX_MESSAGE_BYTES)
        self._context.setsockopt(zmq.RCVHWM, _QUEUED_MESSAGES)
        self._context.setsockopt(zmq.RECONNECT_IVL, -1)  # the address is in the student's reach
        self._shell = self._context.socket(zmq.DEALER)
        self._outputs = self._context.socket(zmq.SUB)
        self._connection = connection
        self._abandoned, self._abandon = socket.socketpair()
        self._events = zmq.Poller()
        for source in (self._outputs, self._abandoned):
            self._events.register(source, zmq.POLLIN)
        self._notebook_bytes = self._cell_bytes = 0
        self._cut = self._failed = False

    def connect(self) -> None:
        """Output is lost until the subscription has arrived, which any message on it proves."""
        self._outputs.subscribe(b"")
        self._outputs.connect(self._address("iopub"))
        self._shell.connect(self._address("shell"))
        while not self._has_output(milliseconds=50):
            self._request("kernel_info_request", {})

    def run_cell(self, source: str, outputs: list[Any]) -> None:
        """Fills `outputs`, even if the kernel crashes."""
        if not source.strip():
            return
        cell = nbformat.NotebookNode(outputs=[])
        self._cell_bytes, self._cut, self._failed = 0, False, False
        self.clear_before_next_output = False
        self.nb.cells.append(cell)
        request = self._request("execute_request", {"code": source, **_EXECUTE_OPTIONS})
        try:
            while self._has_output():
                message = self._receive()
                if message["parent_header"].get("msg_id") == request:
                    self.process_message(message, cell, len(self.nb.cells) - 1)
        except CellExecutionComplete:
            pass
        finally:  # a copy, since a later cell's update finds a display by its place in the list
            outputs += _joined_streams(cell.outputs)

    def abandon(self) -> None:
        """Ends any wait with EOFError. Another thread may call it."""
        self._abandon.close()

    def close(self) -> None:
        self._context.destroy(linger=0)
        self._abandon.close()
        self._abandoned.close()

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

    def _address(self, channel: str) -> str:
        transport, ip = self._connection["transport"], self._connection["ip"]
        separator = ":" if transport == "tcp" else "-"
        return f"{transport}://{ip}{separator}{self._connection[f'{channel}_port']}"

    def _request(self, kind: str, content: dict[str, Any]) -> str:
        """Returns its id. The reply is never read: the outputs say all that it does."""
        message = self._session.msg(kind, content)
        with contextlib.suppress(zmq.Again):  # the kernel hung up, and the watchdog will end it
            self._shell.send_multipart(self._session.serialize(message), zmq.DONTWAIT)
        return str(message["msg_id"])

    def _has_output(self, milliseconds: int | None = None) -> bool:
        ready = dict(self._events.poll(milliseconds))
        if ready and self._outputs not in ready:
            raise EOFError
        return bool(ready)

    def _receive(self) -> dict[str, Any]:
        """`Session.deserialize` parses dates, and checks a signature that a student could make."""
        _, frames = self._session.feed_identities(self._outputs.recv_multipart())
        header, parent, _, content = map(self._session.unpack, frames[1:5])
        kind = header["msg_type"]
        return {"header": header, "msg_type": kind, "parent_header": parent, "content": content}


def compile_output_schema() -> None:
    """nbclient validates each output, and the first is slow."""
    nbformat.v4.new_output("stream")


def _joined_streams(outputs: list[Any]) -> list[Any]:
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
    if isinstance(value, dict):
        value = list(value.values())
    parts = value if isinstance(value, list) else []
    return depth > 0 and all(_is_shallow(part, depth - 1) for part in parts)

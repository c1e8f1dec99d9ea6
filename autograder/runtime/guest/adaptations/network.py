"""No network, with or without a sandbox, so that a local check fails where grading would."""

import errno
import socket
import urllib.error
import urllib.parse
import urllib.request
from pathlib import Path
from typing import Any, NoReturn

import wrapt

from autograder.runtime.guest.adaptations.notes import note
from autograder.runtime.guest.adaptations.paths import Paths

NO_NETWORK = "The grader has no network. Use the files that came with the assignment."
_THIS_MACHINE = (None, "", "localhost", "127.0.0.1", "::1")  # event loops on Windows need these


def install(paths: Paths) -> None:
    look_up, connect = socket.getaddrinfo, socket.socket.connect
    open_url = urllib.request.OpenerDirector.open

    def getaddrinfo(host: Any, *arguments: Any, **named: Any) -> Any:
        return look_up(host, *arguments, **named) if host in _THIS_MACHINE else _refuse()

    def connect_locally(connection: socket.socket, address: Any) -> None:
        if isinstance(address, tuple) and address[0] not in _THIS_MACHINE:
            _refuse()
        connect(connection, address)

    def open_provided(opener: Any, fullurl: Any, *arguments: Any, **named: Any) -> Any:
        url = getattr(fullurl, "full_url", fullurl)
        if url.startswith(("file:", "data:")):
            return open_url(opener, fullurl, *arguments, **named)
        return open_url(opener, (provided_file(paths, url) or _refuse()).as_uri())

    def adapt_requests(requests: Any) -> None:
        def send(_: Any, request: Any, **__: Any) -> Any:
            if not (file := provided_file(paths, request.url)):
                raise requests.ConnectionError(NO_NETWORK)
            response = requests.Response()
            response.status_code, response.url, response.raw = 200, request.url, file.open("rb")
            return response

        requests.adapters.HTTPAdapter.send = send

    socket.getaddrinfo = getaddrinfo
    socket.socket.connect = connect_locally  # type: ignore[method-assign,assignment]
    urllib.request.OpenerDirector.open = open_provided  # type: ignore[method-assign,assignment]
    wrapt.register_post_import_hook(adapt_requests, "requests")


def provided_file(paths: Paths, url: str) -> Path | None:
    found = paths.provided(urllib.parse.unquote(urllib.parse.urlsplit(url).path))
    if found is None or not found.is_file():
        return None
    note("url", url)
    return found


def _refuse() -> NoReturn:
    raise urllib.error.URLError(OSError(errno.ENETUNREACH, NO_NETWORK))

"""Running the app on the loopback address, for a browser that was given its secret address."""

import hmac
import logging
import secrets
import socket
from collections.abc import Callable, Iterable
from pathlib import Path
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from waitress.server import create_server
from werkzeug.wrappers import Request, Response

from autograder.errors import AutograderError
from autograder.gradebook.store import Gradebook
from autograder.review.app import MAX_REQUEST_BYTES, create_app
from autograder.review.publisher import Publisher
from autograder.review.state import AppState

HOST = "127.0.0.1"
LOOPBACK_NAMES = ("127.0.0.1", "localhost", "[::1]")
REFUSAL = "Open the address that `autograder review` printed. It changes at every start.\n"


class Guard:
    """Serves `app` under `/<token>/` only.

    The token is not a cookie, because browsers send cookies to every port of a host, and with
    requests that other sites start.
    """

    def __init__(self, app: WSGIApplication, token: str) -> None:
        self._app, self._token = app, token

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        given, slash, rest = environ.get("PATH_INFO", "").removeprefix("/").partition("/")
        has_token = hmac.compare_digest(given.encode(), self._token.encode())
        if not has_token or not _is_local(Request(environ)):
            return Response(REFUSAL, status=403)(environ, start_response)
        environ["SCRIPT_NAME"], environ["PATH_INFO"] = f"/{given}", slash + rest
        return self._app(environ, start_response)


def _is_local(request: Request) -> bool:
    host = request.headers.get("Host", "")
    # Any other name that leads here is a site that has pointed its DNS at the loopback address.
    if host.rpartition(":")[0] not in LOOPBACK_NAMES and host not in LOOPBACK_NAMES:
        return False
    return request.method in ("GET", "HEAD") or request.origin in (None, f"http://{host}")


def serve(folder: Path, port: int, on_ready: Callable[[str], None]) -> None:
    """Serve until interrupted. `on_ready` is given the secret address. Port 0 is any free one."""
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    with Gradebook(folder) as book, _listen(port) as listener:
        book.outline()  # refuses an empty gradebook before anything starts
        token, publisher = secrets.token_urlsafe(24), Publisher(folder)
        try:
            publisher.publish()  # in case the last run ended before its files were written
            server = create_server(
                Guard(create_app(AppState(book, publisher)), token),
                sockets=[listener],
                max_request_body_size=MAX_REQUEST_BYTES,
            )
            on_ready(f"http://{HOST}:{listener.getsockname()[1]}/{token}/")
            server.run()
        finally:
            problem = publisher.close()
    if problem:
        raise AutograderError(f"Your marks are saved, but the files are not up to date: {problem}")


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server((HOST, port))
    except OSError as error:
        raise AutograderError(
            f"Cannot listen on port {port}: {error.strerror}. Choose another, or leave out --port."
        ) from error

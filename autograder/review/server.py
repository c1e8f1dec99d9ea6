"""Running the app on the loopback address."""

import logging
import secrets
import socket
from collections.abc import Callable
from pathlib import Path

from waitress.server import create_server

from autograder.errors import AutograderError
from autograder.gradebook.store import Gradebook
from autograder.review.app import MAX_REQUEST_BYTES, create_app
from autograder.review.desk import Desk
from autograder.review.guard import Guard
from autograder.review.publisher import Publisher

HOST = "127.0.0.1"


def serve(folder: Path, port: int, on_ready: Callable[[str], None]) -> None:
    """Serve until interrupted. `on_ready` is given the secret address. Port 0 is any free one."""
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    with Gradebook(folder) as book, _listen(port) as listener:
        book.outline()  # refuses an empty gradebook before anything starts
        token, publisher = secrets.token_urlsafe(24), Publisher(folder)
        try:
            publisher.publish()  # in case the last run ended before its files were written
            server = create_server(
                Guard(create_app(Desk(book, publisher)), token),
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

"""From the address of an assignment's page to a client for it, with the user's token."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

from autograder.errors import AutograderError
from autograder.platforms.api.canvas import CanvasAssignment
from autograder.platforms.api.moodle import MoodleAssignment
from autograder.platforms.api.remote import RemoteAssignment
from autograder.platforms.api.transport import Session

KEYRING_SERVICE = "ml-autograder"
LOOPBACK = ("localhost", "127.0.0.1", "::1")
HOW_TO_ADDRESS = (
    "Give the address of the assignment's page, like\n"
    "  https://canvas.example.edu/courses/12/assignments/345\n"
    "  https://moodle.example.edu/mod/assign/view.php?id=678"
)


@contextmanager
def connect(address: str, receipts: Path | None = None) -> Iterator[RemoteAssignment]:
    """In the file `receipts`, a client notes what it sent and cannot read back."""
    try:
        url = urlsplit(address)
    except ValueError:
        url = urlsplit("")
    if url.scheme == "http" and url.hostname not in LOOPBACK:
        raise AutograderError("Use an https:// address: http would expose your token.")
    if url.scheme not in ("https", "http") or not url.hostname or "@" in url.netloc:
        raise AutograderError(HOW_TO_ADDRESS)
    origin = f"{url.scheme}://{url.netloc.lower()}"
    module = parse_qs(url.query).get("id", [""])[0]
    if match := re.match(r"(.*)/courses/(\d+)/assignments/(\d+)", url.path):
        site = origin + match[1].removesuffix("/api/v1")
        with Session(site, _token("CANVAS_TOKEN", url.hostname)) as session:
            yield CanvasAssignment(session, int(match[2]), int(match[3]))
    elif url.path.endswith("/mod/assign/view.php") and module.isdecimal():
        site = origin + url.path.removesuffix("/mod/assign/view.php")
        with Session(site, _token("MOODLE_TOKEN", url.hostname)) as session:
            yield MoodleAssignment(session, int(module), receipts)
    else:
        raise AutograderError(HOW_TO_ADDRESS)


def _token(variable: str, host: str) -> str:
    token = os.environ.get(variable, "").strip()
    if not token:
        import keyring
        from keyring.errors import KeyringError

        try:
            token = (keyring.get_password(KEYRING_SERVICE, host) or "").strip()
        except KeyringError:  # a server has no keyring
            token = ""
    if not re.fullmatch(r"[!-~]+", token):
        raise AutograderError(
            f"No usable token for {host}. Put it in the environment variable {variable}, "
            f"or store it with: keyring set {KEYRING_SERVICE} {host}"
        )
    return token

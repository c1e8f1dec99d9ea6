"""From the address of an assignment's page to a client for it, with the user's token."""

import os
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

from autograder.errors import AutograderError
from autograder.platforms.api.remote import RemoteAssignment

KEYRING_SERVICE = "ml-autograder"
LOOPBACK = ("localhost", "127.0.0.1", "::1")


@contextmanager
def connect(address: str, receipts: Path | None = None) -> Iterator[RemoteAssignment]:
    """In the file `receipts`, a client notes what it sent and cannot read back."""
    with closing(_client(address, receipts)) as remote:
        yield remote


def _client(address: str, receipts: Path | None) -> RemoteAssignment:
    try:
        url = urlsplit(address)
    except ValueError:
        url = urlsplit("")
    if url.scheme == "http" and url.hostname not in LOOPBACK:
        raise AutograderError("Use an https:// address: http would expose your token.")
    if url.scheme in ("https", "http") and url.hostname and "@" not in url.netloc:
        site = f"{url.scheme}://{url.netloc.lower()}"
        if match := re.match(r"(.*)/courses/(\d+)/assignments/(\d+)", url.path):
            from autograder.platforms.api.canvas import CanvasAssignment

            token = _token("CANVAS_TOKEN", url.hostname)
            base = site + match[1].removesuffix("/api/v1")
            return CanvasAssignment(base, token, int(match[2]), int(match[3]))
        module = parse_qs(url.query).get("id", [""])[0]
        if url.path.endswith("/mod/assign/view.php") and module.isdecimal():
            from autograder.platforms.api.moodle import MoodleAssignment

            base = site + url.path.removesuffix("/mod/assign/view.php")
            token = _token("MOODLE_TOKEN", url.hostname)
            return MoodleAssignment(base, token, int(module), receipts)
    raise AutograderError(
        "Give the address of the assignment's page, like\n"
        "  https://canvas.example.edu/courses/12/assignments/345\n"
        "  https://moodle.example.edu/mod/assign/view.php?id=678"
    )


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

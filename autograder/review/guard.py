"""Who may talk to the app: a browser on this machine that was given the secret address."""

import hmac
from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from werkzeug.wrappers import Request, Response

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

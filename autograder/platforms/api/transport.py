"""HTTP with timeouts, and with retries where repeating a request can do no harm."""

import time
from collections.abc import Callable
from typing import IO, Any, TypeVar
from urllib.parse import urlsplit

import requests
import tenacity

from autograder.errors import AutograderError
from autograder.platforms.intake.files import MAX_STUDENT_BYTES, MEGABYTE

TIMEOUT_SECONDS = (10, 120)  # to connect, and between bytes
ATTEMPTS = 8
FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 1.0, 60.0
T = TypeVar("T")


class Unavailable(AutograderError):
    """The platform cannot be reached, or goes on throttling us. Nothing more can be done now."""


class Refused(AutograderError):
    """The platform said no to one request."""


class Unanswered(AutograderError):
    """A request failed on its way, and may or may not have taken effect."""


class Throttled(AutograderError):
    """A request was turned away before it took effect."""

    def __init__(self, seconds: float) -> None:
        super().__init__("too many requests")
        self.seconds = seconds


def pause(step: int = 0) -> None:
    time.sleep(_pause_seconds(step))


def retrying(call: Callable[[], T], *, repeatable: bool) -> T:
    def wait(state: tenacity.RetryCallState) -> float:
        error = state.outcome.exception() if state.outcome else None
        asked = error.seconds if isinstance(error, Throttled) else 0
        return max(_pause_seconds(state.attempt_number - 1), min(asked, LONGEST_PAUSE_SECONDS))

    worth_retrying = (Throttled, Unanswered) if repeatable else (Throttled,)
    try:
        return tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(worth_retrying),
            stop=tenacity.stop_after_attempt(ATTEMPTS),
            wait=wait,
            reraise=True,
        )(call)
    except worth_retrying as error:
        raise Unavailable(
            f"The platform failed {ATTEMPTS} times in a row ({error}). "
            "Run the same command later: it goes on from where it stopped."
        ) from None


class Session(requests.Session):
    """With one platform. Its errors never quote a URL or a header, since both can hold secrets."""

    def __init__(self, site: str, token: str) -> None:
        super().__init__()
        self.site, self.token = site, token
        self.auth = lambda request: request  # or a .netrc entry would replace our token

    def may_see_token(self, url: str) -> bool:
        return urlsplit(url.lower())[:2] == urlsplit(self.site.lower())[:2]

    def without_token(self, text: str) -> str:
        return text.replace(self.token, "***")

    def request(  # type: ignore[override]
        self, method: str, url: str, *, repeatable: bool = False, **options: Any
    ) -> requests.Response:
        repeatable = repeatable or method.upper() == "GET"
        return retrying(lambda: self._once(method, url, None, options), repeatable=repeatable)

    def download(self, method: str, url: str, target: IO[bytes], **options: Any) -> None:
        options["stream"] = True
        response = retrying(lambda: self._once(method, url, target, options), repeatable=True)
        if response.status_code != 200:
            raise Refused(f"status {response.status_code}")

    def _once(
        self, method: str, url: str, target: IO[bytes] | None, options: dict[str, Any]
    ) -> requests.Response:
        try:
            with super().request(method, url, timeout=TIMEOUT_SECONDS, **options) as response:
                status = response.status_code
                if status == 429 or (status == 403 and "rate limit" in response.text.lower()):
                    asked = response.headers.get("Retry-After", "")
                    raise Throttled(int(asked) if asked.isdecimal() else 0)
                if status >= 500:
                    raise Unanswered(f"status {status}")
                if target and status == 200:
                    _save(response, target)
                return response
        except requests.exceptions.SSLError as error:
            if "CERTIFICATE_VERIFY_FAILED" not in str(error):
                raise Unanswered("a broken connection") from None
            raise Unavailable(
                f"The certificate of {urlsplit(url).hostname} is not trusted. If your "
                "institution has its own authority, name its file in REQUESTS_CA_BUNDLE."
            ) from None
        except requests.RequestException as error:
            raise Unanswered(f"{type(error).__name__} at {urlsplit(url).hostname}") from None


def _pause_seconds(step: int) -> float:
    return min(FIRST_PAUSE_SECONDS * 2.0**step, LONGEST_PAUSE_SECONDS)


def _save(response: requests.Response, target: IO[bytes]) -> None:
    target.seek(0)
    target.truncate()
    for chunk in response.iter_content(MEGABYTE):
        target.write(chunk)
        if target.tell() > MAX_STUDENT_BYTES:
            raise Refused(f"it is larger than {MAX_STUDENT_BYTES // MEGABYTE} MB")

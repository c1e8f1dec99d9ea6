"""Requests to Moodle's web services, which answer an error with status 200."""

from collections.abc import Iterator
from typing import IO, Any

import requests

from autograder.errors import AutograderError
from autograder.platforms.api.transport import Refused, Session
from autograder.platforms.delivery import PAGE_NAME

# Texts come as they are stored, so that saving one again keeps its markup and its images.
REPLY_SETTINGS = {
    "moodlewsrestformat": "json",
    "moodlewssettingraw": 1,
    "moodlewssettingfileurl": 0,
}
NO_ACCESS_WARNING = "1"


class MoodleService:
    def __init__(self, session: Session) -> None:
        self._session = session

    def call(self, function: str, *, repeatable: bool = True, **arguments: object) -> Any:
        fields: dict[str, object] = {"wstoken": self._session.token, "wsfunction": function}
        fields |= REPLY_SETTINGS | arguments
        try:
            return self._post("rest/server.php", repeatable, data=dict(_flattened(fields)))
        except Refused as error:
            raise Refused(f"{error} ({function})") from None

    def records(self, function: str, field: str, assignment_id: int, **more: object) -> list[Any]:
        """For the functions that list something for each of several assignments."""
        reply = self.call(function, repeatable=True, assignmentids=[assignment_id], **more)
        for warning in reply.get("warnings", []):
            if str(warning["warningcode"]) == NO_ACCESS_WARNING:
                raise Refused(f"Moodle refused: {warning['message']} ({function})")
        return [each for assignment in reply["assignments"] for each in assignment[field]]

    def upload(self, page: bytes) -> int:
        """Returns the id of a new draft area that holds only this page."""
        (stored, *_) = self._post(
            "upload.php",
            repeatable=True,
            data={"token": self._session.token, "filearea": "draft", "itemid": 0},
            files={"file_1": (PAGE_NAME, page, "text/html")},
        )
        if "error" in stored:
            raise Refused(f"Moodle refused the feedback file: {stored['error']}")
        return int(stored["itemid"])

    def download(self, url: str, target: IO[bytes]) -> None:
        if not self._session.may_see_token(url):
            raise Refused("it is on another site, which must not see the token")
        # In the body, the token stays out of servers' logs.
        login = {"token": self._session.token}
        self._session.download("POST", url, target, data=login, allow_redirects=False)

    def _post(self, path: str, repeatable: bool, **body: Any) -> Any:
        url = f"{self._session.site}/webservice/{path}"
        # A redirect could carry the token to another site.
        response = self._session.request(
            "POST", url, repeatable=repeatable, allow_redirects=False, **body
        )
        try:
            reply = response.json()
        except requests.JSONDecodeError:
            raise Refused(
                f"{self._session.site} does not answer as Moodle's web services do "
                f"(status {response.status_code}). Check the address, and that they are on."
            ) from None
        if isinstance(reply, dict) and "errorcode" in reply:
            if reply["errorcode"] == "invalidtoken":
                raise AutograderError("Moodle does not accept the token. Ask for a new one.")
            if reply["errorcode"] == "accessexception":
                raise Refused(
                    "The token's service does not allow this. "
                    "Ask Moodle's administrator to add the function"
                )
            said = self._session.without_token(str(reply.get("message") or reply.get("error")))
            raise Refused(f"Moodle refused: {said[:300]}")
        return reply


def files_in(plugins: list[dict[str, Any]], area: str) -> list[dict[str, Any]]:
    """The files of a submission or of its feedback."""
    areas = [each for plugin in plugins for each in plugin.get("fileareas", [])]
    return [file for each in areas if each["area"] == area for file in each.get("files", [])]


def _flattened(value: object, name: str = "") -> Iterator[tuple[str, object]]:
    """Nested values as PHP reads them from a form: grades[0][userid]."""
    if not isinstance(value, dict | list):
        yield name, value
        return
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
        yield from _flattened(inner, f"{name}[{key}]" if name else str(key))

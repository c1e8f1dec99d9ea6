"""Requests to Canvas's REST API, and the parts of its answers that we read."""

from collections.abc import Mapping
from datetime import datetime
from typing import IO, Any, TypeVar
from urllib.parse import urljoin

import msgspec
import requests
from msgspec import UNSET, Struct, UnsetType

from autograder.errors import AutograderError
from autograder.platforms.api.transport import Refused, Session
from autograder.platforms.delivery import PAGE_NAME

T = TypeVar("T")


class NotFound(Refused):
    pass


class AssignmentSettings(Struct):
    name: str
    points_possible: float | None = None
    due_at: datetime | None = None
    published: bool = True
    grading_type: str | None = "points"
    moderated_grading: bool | None = False
    group_category_id: int | None = None
    grade_group_students_individually: bool | None = False
    in_closed_grading_period: bool | None = False  # for anyone


class CourseLatePolicy(Struct):
    late_submission_deduction_enabled: bool = False
    late_submission_deduction: float = 0


class EffectiveDueDate(Struct):
    in_closed_grading_period: bool | None = False


class Identified(Struct):
    id: int | None = None


class User(Struct):
    name: str | None = None
    sis_user_id: str | int | None = None
    login_id: str | None = None
    email: str | None = None


class Attachment(Struct):
    id: int
    display_name: str
    size: int | None = None
    url: str | None = None


class Comment(Struct):
    comment: str | None = None
    author_id: int | None = None
    attempt: int | UnsetType | None = UNSET  # older servers do not tell


class CanvasSubmission(Struct):
    """Everyone who was given the assignment has one, even before they hand anything in."""

    user_id: int
    user: User | None = None  # absent while grading is anonymous
    anonymous_id: str | None = None
    group: Identified | None = None
    attempt: int | None = None
    attachments: tuple[Attachment, ...] = ()
    submitted_at: datetime | None = None
    cached_due_date: datetime | None = None
    late: bool = False
    seconds_late: float = 0
    late_policy_status: str | None = None  # set by a teacher
    custom_grade_status_id: int | None = None
    excused: bool | None = None
    entered_score: float | None = None  # before Canvas's own late penalty
    grade_matches_current_submission: bool | None = True
    submission_comments: tuple[Comment, ...] = ()

    @property
    def file_ids(self) -> tuple[str, ...]:
        return tuple(str(file.id) for file in self.attachments)

    @property
    def seconds_late_by_teacher(self) -> float | None:
        """None unless a teacher has set the status. Any status but "Late" is not late."""
        if not self.late_policy_status and not self.custom_grade_status_id:
            return None
        return self.seconds_late if self.late else 0


class BulkJob(Struct):
    id: int
    workflow_state: str


class UploadSlot(Struct):
    upload_url: str
    upload_params: dict[str, Any]


class CanvasClient:
    """Paths are relative to /api/v1. The token goes to no other site than Canvas's own."""

    def __init__(self, session: Session) -> None:
        self._session = session

    def get(self, path: str, kind: type[T], query: Mapping[str, Any] | None = None) -> T:
        return self._decode(self._request("GET", self._url(path), params=query), kind)

    def get_all(self, path: str, kind: type[list[T]], query: Mapping[str, Any]) -> list[T]:
        response = self._request("GET", self._url(path), params={**query, "per_page": 100})
        found = self._decode(response, kind)
        while next_page := response.links.get("next"):
            response = self._request("GET", next_page["url"])
            found += self._decode(response, kind)
        return found

    def write(self, method: str, path: str, kind: type[T], fields: Mapping[str, Any]) -> T:
        return self._decode(self._request(method, self._url(path), data=fields), kind)

    def download(self, url: str, target: IO[bytes]) -> None:
        if not url:
            raise Refused("Canvas has locked it")
        self._session.download("GET", url, target, headers=self._login(url))

    def upload_page(self, path: str, content: bytes) -> int | None:
        """Returns the file's id."""
        described = {"name": PAGE_NAME, "size": len(content), "content_type": "text/html"}
        asked = self._request("POST", self._url(path), data=described, repeatable=True)
        slot = self._decode(asked, UploadSlot)
        stored = self._session.request(
            "POST",
            slot.upload_url,
            data=slot.upload_params,
            files={"file": (PAGE_NAME, content, "text/html")},
            allow_redirects=False,
        )
        if not stored.ok:
            raise Refused(f"Canvas refused the feedback file (status {stored.status_code}).")
        if location := stored.headers.get("Location"):
            stored = self._request("GET", urljoin(slot.upload_url, location))
        return self._decode(stored, Identified).id

    def _url(self, path: str) -> str:
        return f"{self._session.site}/api/v1/{path}"

    def _login(self, url: str) -> dict[str, str]:
        login = {"Authorization": f"Bearer {self._session.token}"}
        return login if self._session.may_see_token(url) else {}

    def _request(self, method: str, url: str, **options: Any) -> requests.Response:
        response = self._session.request(method, url, headers=self._login(url), **options)
        if response.status_code == 401 and "WWW-Authenticate" in response.headers:
            raise AutograderError(
                "Canvas does not accept the token. Make a new one under Account > Settings."
            )
        if response.status_code == 404:
            raise NotFound("Canvas has no such course, assignment or student.")
        if not response.ok:
            said = " ".join(self._session.without_token(response.text).split())[:300]
            raise Refused(f"Canvas refused (status {response.status_code}): {said}")
        return response

    def _decode(self, response: requests.Response, kind: type[T]) -> T:
        try:
            # Not strict, since some of its numbers come as strings.
            return msgspec.json.decode(response.content, type=kind, strict=False)
        except msgspec.DecodeError as error:
            raise Refused(
                f"{self._session.site} does not answer as Canvas does ({error})."
            ) from None

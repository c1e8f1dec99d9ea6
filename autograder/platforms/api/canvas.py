"""An assignment on Canvas, through canvasapi."""

import logging
import time
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import IO, Any
from urllib.parse import urljoin

import requests
from canvasapi import Canvas, exceptions

from autograder.errors import AutograderError
from autograder.platforms.api.remote import Parcel, RemoteFile, RemoteSubmission
from autograder.platforms.api.transport import (
    Refused,
    Session,
    Unanswered,
    Unavailable,
    pause,
    same_site,
)
from autograder.platforms.delivery import OUR_COMMENT, Delivery, Entry
from autograder.platforms.matching import Seat
from autograder.records.grades import Platform, Student, format_points
from autograder.records.late import LatePolicy

JOB_SECONDS = 15 * 60
LOOKS_FOR_A_LOST_JOB = 6

# Its debug log holds the end of the token, and download links that need no login.
logging.getLogger("canvasapi").setLevel(logging.WARNING)


class CanvasAssignment:
    platform: Platform = "canvas"

    def __init__(self, site: str, token: str, course_id: int, assignment_id: int) -> None:
        self._site, self._token, self._session = site, token, Session()
        self._path = f"{site}/api/v1/courses/{course_id}/assignments/{assignment_id}"
        with warnings.catch_warnings(action="ignore"):  # about http, which only loopback may use
            canvas = Canvas(site, token)
        # canvasapi has no timeouts or retries, and no public way to add them.
        canvas._Canvas__requester._session = self._session
        with self._explained():
            course = canvas.get_course(course_id)
            self._assignment = course.get_assignment(assignment_id, override_assignment_dates=False)
        self.title: str = self._assignment.name
        self.maximum: float | None = self._assignment.points_possible
        self._latest: dict[str, Any] = {}

    def close(self) -> None:
        self._session.close()

    def submissions(self) -> list[RemoteSubmission]:
        found = []
        for each in self._read("user", "group"):
            if not each.get("submitted_at"):
                continue
            files = each["attachments"]
            due = each.get("cached_due_date")
            extended = due and due != getattr(self._assignment, "due_at", None)
            student = Student(
                student_id=str(each["user_id"]),
                name=(each.get("user") or {}).get("name") or "",
                platform="canvas",
                group=str((each.get("group") or {}).get("id") or ""),
                attempt=str(files[0]["id"]) if files else "",
                submitted_at=datetime.fromisoformat(each["submitted_at"]),
                marked_late=bool(each.get("late")),
                due=datetime.fromisoformat(each["cached_due_date"]) if extended else None,
            )
            listed = [RemoteFile(f["display_name"], f["size"], f.get("url") or "") for f in files]
            found.append(RemoteSubmission(student, listed))
        return found

    def download(self, file: RemoteFile, target: IO[bytes]) -> None:
        if not file.url:
            raise Refused("Canvas has locked it")
        status = self._session.download("GET", file.url, target, headers=self._login(file.url))
        if status != 200:
            raise Refused(f"status {status}")

    def warnings(self) -> list[str]:
        if not getattr(self._assignment, "published", True):
            raise AutograderError(f'"{self.title}" is not published, so Canvas takes no grades.')
        if getattr(self._assignment, "grading_type", "") in ("pass_fail", "not_graded"):
            raise AutograderError(f'Set "{self.title}" to display its grade as points.')
        if any(getattr(each, "points_deducted", 0) for each in self._latest.values()):
            return ["Canvas takes its own late penalty from these scores, on top of any of ours."]
        return []

    def seats(self) -> list[Seat]:
        return [_seat(each) for each in self._read("user", "submission_comments")]

    def amend(self, delivery: Delivery, late: LatePolicy) -> None:
        pass

    def has_arrived(self, entry: Entry) -> bool:
        return entry.has_score and entry.has_comment

    def send(self, parcels: Sequence[Parcel], *, singly: bool) -> Iterator[tuple[Seat, str]]:
        # The bulk job carries only scores. It runs later, so a lost reply could double a comment.
        unscored = [parcel.entry for parcel in parcels if not parcel.entry.has_score]
        seats = {} if singly or not unscored else self._score_in_bulk(unscored)
        for parcel in parcels:
            entry = parcel.entry._replace(seat=seats.get(parcel.entry.seat.id, parcel.entry.seat))
            try:
                self._complete(Parcel(entry, parcel.feedback))
                yield entry.seat, ""
            except (Refused, Unanswered) as error:
                yield entry.seat, str(error)

    def _score_in_bulk(self, entries: Sequence[Entry]) -> dict[str, Seat]:
        """Returns the seats as the job left them: one that fails has written some scores."""
        looks = 1
        try:
            with self._explained():
                scores = {entry.seat.id: {"posted_grade": entry.text} for entry in entries}
                job = self._assignment.submissions_bulk_update(grade_data=scores)
                deadline, step = time.monotonic() + JOB_SECONDS, -2
                while job.workflow_state in ("queued", "running"):
                    if time.monotonic() > deadline:
                        raise Unavailable("Canvas is still saving the scores. Push again later.")
                    pause(step := min(step + 1, 2))
                    job = job.query()
        except Refused:
            pass  # each student is tried alone next, which shows whom it concerns
        except Unanswered:
            looks = LOOKS_FOR_A_LOST_JOB  # the job may be in the queue all the same
        for look in range(looks):
            if look:
                pause(look)
            seats = {seat.id: seat for seat in self.seats()}
            if all(e._replace(seat=seats.get(e.seat.id, e.seat)).has_score for e in entries):
                break
        return seats

    def _complete(self, parcel: Parcel) -> None:
        entry = parcel.entry
        if (submission := self._latest.get(entry.seat.id)) is None:
            raise Refused("no longer in the course")
        with self._explained():
            # The score goes alone, so that no student is told of one that was refused.
            if not entry.has_score:
                submission.edit(submission={"posted_grade": entry.text})
            if not entry.has_comment:
                comment = {"text_comment": entry.comment, "file_ids": [self._upload(parcel)]}
                submission.edit(comment=comment)

    def _upload(self, parcel: Parcel) -> int:
        content = parcel.feedback.read_bytes()
        url = f"{self._path}/submissions/{parcel.entry.seat.id}/comments/files"
        described = {"name": "feedback.html", "size": len(content), "content_type": "text/html"}
        slot = _json(
            self._session.request(
                "POST", url, data=described, headers=self._login(url), repeatable=True
            )
        )
        stored = self._session.request(
            "POST",
            slot["upload_url"],
            data=slot["upload_params"],
            files={"file": ("feedback.html", content, "text/html")},
            allow_redirects=False,
        )
        if stored.is_redirect or (stored.ok and "Location" in stored.headers):
            url = urljoin(slot["upload_url"], stored.headers["Location"])
            stored = self._session.get(url, headers=self._login(url))
        return int(_json(stored)["id"])

    def _read(self, *include: str) -> list[dict[str, Any]]:
        with self._explained():
            found = self._assignment.get_submissions(include=list(include))
            self._latest = {str(each.user_id): each for each in found}
        return [
            vars(each) | {"attachments": [vars(file) for file in each.attachments]}
            for each in self._latest.values()
        ]

    def _login(self, url: str) -> dict[str, str]:
        return {"Authorization": f"Bearer {self._token}"} if same_site(url, self._site) else {}

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except exceptions.InvalidAccessToken:
            raise AutograderError(
                "Canvas does not accept the token. Make a new one under Account > Settings."
            ) from None
        except exceptions.ResourceDoesNotExist:
            raise Refused("Canvas has no such course, assignment or student.") from None
        except exceptions.CanvasException as error:
            said = str(error).replace(self._token, "***")[:300]
            raise Refused(f"Canvas refused: {said}") from None
        except requests.JSONDecodeError:
            raise Refused(f"{self._site} does not answer as Canvas does.") from None


def _json(response: requests.Response) -> Any:
    if not response.ok:
        raise Refused(f"Canvas refused the feedback file (status {response.status_code}).")
    return response.json()


def _seat(submission: dict[str, Any]) -> Seat:
    user, id = submission.get("user") or {}, str(submission["user_id"])
    # `score` is after Canvas's own late penalty. After a resubmission it has to be given again.
    score = submission.get("entered_score", submission.get("score"))
    is_current = submission.get("grade_matches_current_submission") is not False
    comments = (comment.get("comment") or "" for comment in submission["submission_comments"])
    return Seat(
        id=id,
        name=user.get("name") or "",
        download_ids=(id, submission.get("anonymous_id") or ""),
        aliases=tuple(str(user.get(k) or "") for k in ("sis_user_id", "login_id", "email")),
        current=format_points(score)
        + ("" if is_current or score is None else " (earlier attempt)"),
        locked="excused" if submission.get("excused") else "",
        attempts=tuple(str(file["id"]) for file in submission["attachments"]),
        comment="\n".join(filter(OUR_COMMENT.search, comments)),
    )

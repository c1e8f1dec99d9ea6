"""An assignment on Moodle, through its web services."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import IO, Any

import requests

from autograder.errors import AutograderError
from autograder.platforms.api.remote import Parcel, RemoteFile, RemoteSubmission
from autograder.platforms.api.transport import Refused, Session, Unanswered, same_site
from autograder.platforms.delivery import Delivery, Entry, with_our_comment
from autograder.platforms.matching import Seat
from autograder.records.grades import Platform, Student, format_points
from autograder.records.late import LatePolicy

BATCH = 25  # PHP drops form fields past its first 1,000
FEEDBACK_NAME = "feedback.html"
HTML_FORMAT = 1


class MoodleAssignment:
    platform: Platform = "moodle"

    def __init__(self, site: str, token: str, module_id: int) -> None:
        self._site, self._token, self._session = site, token, Session()
        courses = self._call("mod_assign_get_assignments")["courses"]
        found = [a for course in courses for a in course["assignments"] if a["cmid"] == module_id]
        if not found:
            raise AutograderError(f"None of your courses on {site} has that assignment.")
        self._assignment = found[0]
        self.title: str = found[0]["name"]
        self.maximum: float | None = found[0]["grade"]
        self._feedback_types = {
            config["plugin"]
            for config in found[0].get("configs", [])
            if (config["subtype"], config["name"], config["value"])
            == ("assignfeedback", "enabled", "1")
        }
        self._workflow: dict[str, str] = {}

    def close(self) -> None:
        self._session.close()

    def submissions(self) -> list[RemoteSubmission]:
        extensions = {f["userid"]: f["extensionduedate"] for f in self._list("user_flags")}
        found = []
        for person, submission in self._people():
            if not submission:
                continue
            due = extensions.get(person["id"])
            student = Student(
                student_id=_pulled_id(person),
                name=person.get("fullname", ""),
                email=person.get("email", ""),
                platform="moodle",
                group=str(submission.get("groupid") or ""),
                attempt=str(submission["timemodified"]),
                submitted_at=datetime.fromtimestamp(submission["timemodified"], UTC),
                due=datetime.fromtimestamp(due, UTC) if due else None,
            )
            files = [
                RemoteFile(
                    file.get("filepath", "/") + file["filename"], file["filesize"], file["fileurl"]
                )
                for file in _files(submission, "submission_files")
            ]
            found.append(RemoteSubmission(student, files))
        return found

    def download(self, file: RemoteFile, target: IO[bytes]) -> None:
        if not same_site(file.url, self._site):
            raise Refused("it is on another site, which must not see the token")
        # In the body, the token stays out of servers' logs.
        status = self._session.download(
            "POST", file.url, target, data={"token": self._token}, allow_redirects=False
        )
        if status != 200:
            raise Refused(f"status {status}")

    def warnings(self) -> list[str]:
        if not self.maximum or self.maximum < 0:
            raise AutograderError(f'Set the grade type of "{self.title}" to "Point".')
        settings = {"comments": "Feedback comments", "file": "Feedback files"}
        return [
            f'"{setting}" is off in the assignment\'s settings, so students will get none.'
            for kind, setting in settings.items()
            if kind not in self._feedback_types
        ]

    def seats(self) -> list[Seat]:
        participants = {each["userid"]: str(each["id"]) for each in self._list("user_mappings")}
        flags = self._list("user_flags")
        self._workflow = {str(f["userid"]): f.get("workflowstate") or "" for f in flags}
        attempts = sorted(self._list("grades"), key=lambda grade: grade["attemptnumber"])
        grades = {grade["userid"]: grade for grade in attempts}
        seats = []
        for person, submission in self._people():
            grade = grades.get(person["id"])
            if grade and submission and grade["attemptnumber"] < submission["attemptnumber"]:
                grade = None
            score = float(grade["grade"] or -1) if grade else -1
            feedback = self._feedback(person["id"]) if grade else {}
            # Saving replaces all of a student's feedback files.
            theirs = {f["filename"] for f in _files(feedback, "feedback_files")} - {FEEDBACK_NAME}
            seats.append(
                Seat(
                    id=str(person["id"]),
                    name=person.get("fullname", ""),
                    download_ids=(_pulled_id(person), participants.get(person["id"], "")),
                    aliases=tuple(person.get(k) or "" for k in ("username", "email", "idnumber")),
                    groups=(person.get("groupname") or "",),
                    current=format_points(score if score >= 0 else None),
                    locked="has feedback files that a push would delete" if theirs else "",
                    attempts=(str(submission["timemodified"]),) if submission else (),
                    comment=_comment(feedback),
                )
            )
        return seats

    def amend(self, delivery: Delivery, late: LatePolicy) -> None:
        pass

    def has_arrived(self, entry: Entry) -> bool:
        return entry.has_score and (entry.has_comment or "comments" not in self._feedback_types)

    def send(self, parcels: Sequence[Parcel], *, singly: bool) -> Iterator[tuple[Seat, str]]:
        size = 1 if singly else BATCH
        for start in range(0, len(parcels), size):
            batch, problem = parcels[start : start + size], ""
            try:
                self._call(
                    "mod_assign_save_grades",
                    repeatable=False,
                    assignmentid=self._assignment["id"],
                    applytoall=0,
                    grades=[self._grade_fields(parcel) for parcel in batch],
                )
            except (Refused, Unanswered) as error:
                problem = str(error)
            yield from ((parcel.entry.seat, problem) for parcel in batch)

    def _grade_fields(self, parcel: Parcel) -> dict[str, object]:
        entry = parcel.entry
        feedback: dict[str, object] = {}
        if "comments" in self._feedback_types:
            text = with_our_comment(entry.seat.comment, entry)
            feedback["assignfeedbackcomments_editor"] = {"text": text, "format": HTML_FORMAT}
        if "file" in self._feedback_types:
            (stored, *_) = self._post(
                "upload.php",
                data={"token": self._token, "filearea": "draft", "itemid": 0},
                files={"file_1": (FEEDBACK_NAME, parcel.feedback.read_bytes(), "text/html")},
            )
            if "error" in stored:
                raise Refused(f"Moodle refused the feedback file: {stored['error']}")
            feedback["files_filemanager"] = stored["itemid"]
        return {
            "userid": entry.seat.id,
            "grade": entry.text,
            "attemptnumber": -1,
            "addattempt": 0,
            "workflowstate": self._workflow.get(entry.seat.id, ""),
            "plugindata": feedback,
        }

    def _people(self) -> Iterator[tuple[dict[str, Any], dict[str, Any] | None]]:
        """Each participant with what they, or their team, handed in. A draft is not handed in."""
        handed_in = [each for each in self._list("submissions") if each["status"] == "submitted"]
        by_user = {each["userid"]: each for each in handed_in}
        by_group = {each["groupid"]: each for each in handed_in if not each["userid"]}
        for person in self._call(
            "mod_assign_list_participants", assignid=self._assignment["id"], groupid=0, filter=""
        ):
            if self._assignment.get("teamsubmission"):
                yield person, by_group.get(person.get("groupid", 0))
            else:
                yield person, by_user.get(person["id"])

    def _feedback(self, user_id: int) -> dict[str, Any]:
        status = self._call(
            "mod_assign_get_submission_status", assignid=self._assignment["id"], userid=user_id
        )
        return status.get("feedback") or {}

    def _list(self, what: str) -> list[dict[str, Any]]:
        reply = self._call(f"mod_assign_get_{what}", assignmentids=[self._assignment["id"]])
        for warning in reply.get("warnings", []):
            if str(warning["warningcode"]) == "1":
                raise Refused(f"Moodle refused: {warning['message']}")
        field = {"user_flags": "userflags", "user_mappings": "mappings"}.get(what, what)
        return [each for assignment in reply["assignments"] for each in assignment[field]]

    def _call(self, function: str, *, repeatable: bool = True, **arguments: object) -> Any:
        fields = {"wstoken": self._token, "wsfunction": function, "moodlewsrestformat": "json"}
        try:
            data = dict(_flattened(fields | arguments))
            return self._post("rest/server.php", repeatable=repeatable, data=data)
        except Refused as error:
            raise Refused(f"{error} ({function})") from None

    def _post(self, path: str, *, repeatable: bool = True, **body: Any) -> Any:
        url = f"{self._site}/webservice/{path}"
        # A redirect could carry the token to another site.
        response = self._session.request(
            "POST", url, repeatable=repeatable, allow_redirects=False, **body
        )
        try:
            reply = response.json()
        except requests.JSONDecodeError:
            raise Refused(
                f"{self._site} does not answer as Moodle's web services do "
                f"(status {response.status_code}). Check the address, and that they are on."
            ) from None
        if isinstance(reply, dict) and "errorcode" in reply:
            if reply["errorcode"] == "invalidtoken":
                raise AutograderError("Moodle does not accept the token. Ask for a new one.")
            said = str(reply.get("message") or reply.get("error")).replace(self._token, "***")
            raise Refused(f"Moodle refused: {said[:300]}")
        return reply


def _pulled_id(person: dict[str, Any]) -> str:
    """A download's ids are participant numbers. These are user ids, and must never be mixed up."""
    return f"user-{person['id']}"


def _files(record: dict[str, Any], area: str) -> list[dict[str, Any]]:
    areas = (each for plugin in record.get("plugins", []) for each in plugin.get("fileareas", []))
    return [file for each in areas if each["area"] == area for file in each.get("files", [])]


def _comment(feedback: dict[str, Any]) -> str:
    fields = (f for plugin in feedback.get("plugins", []) for f in plugin.get("editorfields", []))
    return next((field["text"] for field in fields if field["name"] == "comments"), "")


def _flattened(value: object, name: str = "") -> Iterator[tuple[str, object]]:
    """Nested values as PHP reads them from a form: grades[0][userid]."""
    if not isinstance(value, dict | list):
        yield name, value
        return
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
        yield from _flattened(inner, f"{name}[{key}]" if name else str(key))

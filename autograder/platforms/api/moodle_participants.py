"""Who takes part in a Moodle assignment, what they handed in, and when it was due for them."""

from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

from autograder.errors import AutograderError
from autograder.platforms.api.moodle_service import MoodleService, files_in
from autograder.platforms.api.remote import RemoteFile, RemoteSubmission
from autograder.platforms.api.transport import Refused
from autograder.platforms.matching import MOODLE_USER_PREFIX
from autograder.records.grades import Student

DRAFT_REMARK = 'A draft is not pulled. To grade it, choose "Submit for grading" in Moodle'
UNKNOWN_DUE_REMARK = (
    "Moodle did not give their due date, so late work will wait. Clear the filters on the "
    "assignment's Submissions page, see that the token allows mod_assign_get_participant, "
    "and pull again"
)


@dataclass
class Participant:
    """The dictionaries are Moodle's own records. A team's submission stands for each member's."""

    user: dict[str, Any]
    flags: dict[str, Any]
    latest: dict[str, Any] | None  # the newest submission, whatever its status
    earlier_attempts: list[dict[str, Any]]  # newest first, each with its submission and feedback

    @property
    def pulled_id(self) -> str:
        return f"{MOODLE_USER_PREFIX}{self.user['id']}"

    @property
    def has_own_submission(self) -> bool:
        return bool(self.user.get("submissionstatus"))

    @property
    def before_reopening(self) -> dict[str, Any] | None:
        """The attempt that counts, while a later one is open and not handed in."""
        if not self.earlier_attempts or _is_handed_in(self.latest):
            return None
        handed_in = (each for each in self.earlier_attempts if _is_handed_in(each["submission"]))
        return next(handed_in, self.earlier_attempts[-1])

    @property
    def submission(self) -> dict[str, Any] | None:
        """The one that a grade is for."""
        earlier = self.before_reopening
        return earlier["submission"] if earlier else self.latest

    @property
    def handed_in(self) -> dict[str, Any] | None:
        return self.submission if _is_handed_in(self.submission) else None

    @property
    def has_draft(self) -> bool:
        return self.latest is not None and self.latest["status"] == "draft"


class Participants:
    def __init__(self, service: MoodleService, assignment: dict[str, Any]) -> None:
        self._service, self._assignment = service, assignment
        self._id: int = assignment["id"]

    def read(self) -> list[Participant]:
        users = self._users()
        submissions = self._service.records("mod_assign_get_submissions", "submissions", self._id)
        all_flags = self._service.records("mod_assign_get_user_flags", "userflags", self._id)
        by_user = {each["userid"]: each for each in submissions}
        by_team = {each["groupid"]: each for each in submissions if not each["userid"]}
        flags = {each["userid"]: each for each in all_flags}
        participants = []
        for user in users:
            id = user["id"]
            if self._assignment["teamsubmission"]:
                latest = by_team.get(user.get("groupid", 0))
            else:
                latest = by_user.get(id)
            earlier = []
            if latest and latest["attemptnumber"] > 0:
                earlier = self.status(id).get("previousattempts", [])
            participants.append(Participant(user, flags.get(id, {}), latest, earlier))
        return participants

    def status(self, user_id: int) -> Any:
        return self._service.call(
            "mod_assign_get_submission_status", assignid=self._id, userid=user_id
        )

    def submissions(self) -> list[RemoteSubmission]:
        found = []
        for participant in self.read():
            remarks = []
            if participant.has_draft and _files(participant.latest):
                remarks.append(DRAFT_REMARK)
            student = self._student(participant)
            if student.due_unknown:
                remarks.append(UNKNOWN_DUE_REMARK)
            if participant.handed_in or remarks:
                found.append(RemoteSubmission(student, _files(participant.handed_in), remarks))
        return found

    def _users(self) -> list[dict[str, Any]]:
        advice = (
            "Check that you are in their groups (and that the token allows "
            "core_group_get_course_user_groups), and that they are allocated to you."
        )
        try:
            # Group 0 means everyone, and is empty for a marker who is kept to separate groups.
            users = self._members(0)
            if not users:
                users = [user for group in self._own_groups for user in self._members(group)]
        except Refused as error:
            raise Refused(f"Moodle shows you no students. {error}. {advice}") from None
        if not users:
            raise AutograderError(f"Moodle shows you no students. {advice}")
        return list({user["id"]: user for user in users}.values())

    def _members(self, group_id: int) -> Any:
        return self._service.call(
            "mod_assign_list_participants",
            assignid=self._id,
            groupid=group_id,
            filter="",
            includeenrolments=0,
        )

    @cached_property
    def _own_groups(self) -> list[int]:
        """Those of the token's owner."""
        try:
            reply = self._service.call(
                "core_group_get_course_user_groups", courseid=self._assignment["course"]
            )
        except Refused:
            return []
        return [group["id"] for group in reply["groups"]]

    def _student(self, participant: Participant) -> Student:
        user, submission = participant.user, participant.handed_in or {}
        time = submission.get("timemodified")
        due, due_unknown = None, False
        if time:
            try:
                due = self._own_due(participant, time)
            except Refused:
                due_unknown = True
        return Student(
            student_id=participant.pulled_id,
            name=user.get("fullname", ""),
            email=user.get("email", ""),
            platform="moodle",
            group=str(submission.get("groupid") or ""),
            attempt=str(time or ""),
            submitted_at=datetime.fromtimestamp(time, UTC) if time else None,
            due=datetime.fromtimestamp(due, UTC) if due else None,
            due_unknown=due_unknown,
        )

    def _own_due(self, participant: Participant, submitted: int) -> int | None:
        """From an extension, or else from an override for them or for their group."""
        if extension := participant.flags.get("extensionduedate"):
            return int(extension)
        reply = self._service.call(
            "mod_assign_get_participant", assignid=self._id, userid=participant.user["id"]
        )
        theirs, common = int(reply["duedate"]), self._assignment["duedate"]
        if not theirs:
            return submitted if common else None  # with the due date turned off, nothing is late
        # Moodle gives the common date as it holds for the token's owner, with any group override.
        if theirs != common or self._own_groups:
            return theirs
        return None


def _is_handed_in(submission: dict[str, Any] | None) -> bool:
    return submission is not None and submission["status"] == "submitted"


def _files(submission: dict[str, Any] | None) -> list[RemoteFile]:
    plugins = submission.get("plugins", []) if submission else []
    return [
        RemoteFile(file["filepath"] + file["filename"], file["filesize"], file["fileurl"])
        for file in files_in(plugins, "submission_files")
    ]

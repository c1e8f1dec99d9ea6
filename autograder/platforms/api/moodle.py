"""An assignment on Moodle, through its web services."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from autograder.errors import AutograderError
from autograder.platforms.api.moodle_feedback import (
    MoodleFeedback,
    UnreleasedFeedback,
    read_feedback,
    score_of,
)
from autograder.platforms.api.moodle_participants import Participant, Participants
from autograder.platforms.api.moodle_service import MoodleService
from autograder.platforms.api.remote import RemoteFile, RemoteSubmission
from autograder.platforms.api.transport import Refused, Session, Unanswered
from autograder.platforms.delivery import OUR_COMMENT, Delivery, Entry, with_our_comment
from autograder.platforms.matching import Recipient
from autograder.records.grades import Platform, format_points
from autograder.records.late import LatePolicy

BATCH = 25  # PHP drops form fields past its first 1,000
HTML_FORMAT = 1
FEEDBACK_TYPES = {"comments": "Feedback comments", "file": "Feedback files"}


class MoodleAssignment:
    platform: Platform = "moodle"

    def __init__(self, session: Session, module_id: int, receipts: Path | None) -> None:
        self._service = MoodleService(session)
        courses = self._service.call("mod_assign_get_assignments")["courses"]
        found = [a for course in courses for a in course["assignments"] if a["cmid"] == module_id]
        if not found:
            raise AutograderError(f"None of your courses on {session.site} has that assignment.")
        self._settings = found[0]
        self._id: int = self._settings["id"]
        self.title: str = self._settings["name"]
        self.maximum: float | None = self._settings["grade"]
        self._feedback_types = FEEDBACK_TYPES.keys() & {
            config["plugin"]
            for config in self._settings["configs"]
            if (config["subtype"], config["name"], config["value"])
            == ("assignfeedback", "enabled", "1")
        }
        self._participants = Participants(self._service, self._settings)
        self._unreleased = UnreleasedFeedback(session.site, receipts)
        # As `recipients` last found them, by user id.
        self._people: dict[str, Participant] = {}
        self._grades: dict[str, dict[str, Any]] = {}
        self._feedback: dict[str, MoodleFeedback] = {}

    def submissions(self) -> list[RemoteSubmission]:
        return self._participants.submissions()

    def download(self, file: RemoteFile, target: IO[bytes]) -> None:
        self._service.download(file.url, target)

    def warnings(self) -> list[str]:
        settings = self._settings
        if not self.maximum or self.maximum < 0:
            raise AutograderError(f'Set the grade type of "{self.title}" to "Point".')
        if method := self._grading_method():
            raise AutograderError(
                f'"{self.title}" has advanced grading ({method}), where Moodle ignores a score and '
                'erases the one it has. Set its grading method to "Simple direct grading", or '
                "push to an assignment of its own."
            )
        reopens = settings["attemptreopenmethod"] in ("automatic", "untilpass")
        if settings["teamsubmission"] and reopens and settings["maxattempts"] != 1:
            raise AutograderError(
                f"\"{self.title}\" reopens a team's attempt at its first member's grade, and the "
                'others\' would miss the gradebook. Set "Grant attempts" to "Manually".'
            )
        return [
            f'"{setting}" is off in the assignment\'s settings, so students will get none.'
            for kind, setting in FEEDBACK_TYPES.items()
            if kind not in self._feedback_types
        ]

    def recipients(self) -> dict[str, Recipient]:
        self._people = {str(each.user["id"]): each for each in self._participants.read()}
        self._grades = self._latest_grades(since=0)
        numbers = self._participant_numbers()
        recipients = {}
        for id, person in self._people.items():
            user, handed_in = person.user, person.handed_in
            grade, feedback = self._grade_and_feedback(person)
            self._feedback[id] = feedback
            number = numbers.get(user["id"], user.get("recordid", ""))
            recipients[id] = Recipient(
                id=id,
                name=user.get("fullname", ""),
                download_ids=(person.pulled_id, str(number)),
                aliases=tuple(user.get(k) or "" for k in ("username", "email", "idnumber")),
                groups=(user.get("groupname") or "",),
                current=format_points(score_of(grade)),
                attempts=(str(handed_in["timemodified"]),) if handed_in else (),
                comment=feedback.comment,
            )
        return recipients

    def amend(self, delivery: Delivery, late: LatePolicy) -> None:
        if self._settings.get("gradepenalty") and late.percent_per_day:
            raise AutograderError(
                f'"{self.title}" has Moodle\'s own grade penalties, so late work would be '
                'penalised twice. Set its "Grade penalties" to "No", or take percent_per_day out '
                "of [late] and grade again."
            )
        delivery.withhold(self._why_withheld)

    def has_arrived(self, entry: Entry) -> bool:
        return entry.has_score and (entry.has_comment or "comments" not in self._feedback_types)

    def send(
        self, entries: Sequence[Entry], pages: Mapping[str, Path], *, singly: bool
    ) -> Iterator[tuple[Recipient, str]]:
        size = 1 if singly else BATCH
        for start in range(0, len(entries), size):
            batch, problem = entries[start : start + size], ""
            try:
                self._service.call(
                    "mod_assign_save_grades",
                    repeatable=False,
                    assignmentid=self._id,
                    applytoall=0,
                    grades=[self._grade_fields(entry, pages) for entry in batch],
                )
            except (Refused, Unanswered) as error:
                problem = str(error)
            if self._settings["markingworkflow"]:
                self._keep_receipts(batch, accepted=not problem)
            yield from ((entry.recipient, problem) for entry in batch)

    def _grading_method(self) -> str:
        """Such as "rubric". Empty for simple direct grading."""
        module_id = self._settings["cmid"]
        try:
            reply = self._service.call(
                "core_grading_get_definitions", cmids=[module_id], areaname="submissions"
            )
            return "".join(area["activemethod"] or "" for area in reply["areas"])
        except Refused as error:
            # The mobile app's service lacks that function. This one tells only editing teachers.
            with suppress(Refused):
                module = self._service.call("core_course_get_course_module", cmid=module_id)["cm"]
                if "advancedgrading" in module:
                    return "".join(area["method"] or "" for area in module["advancedgrading"])
            raise AutograderError(
                f'Cannot tell whether "{self.title}" has a rubric, whose grades a push would '
                f"erase. {error}."
            ) from None

    def _latest_grades(self, since: int) -> dict[str, dict[str, Any]]:
        """Moodle lists a grade only if it is for the student's newest attempt."""
        grades = self._service.records("mod_assign_get_grades", "grades", self._id, since=since)
        return {str(grade["userid"]): grade for grade in grades}

    def _participant_numbers(self) -> dict[int, int]:
        """By user id. Only work from a downloaded zip needs them."""
        try:
            mappings = self._service.records("mod_assign_get_user_mappings", "mappings", self._id)
        except Refused:  # a non-editing teacher may not see them
            return {}
        return {mapping["userid"]: mapping["id"] for mapping in mappings}

    def _grade_and_feedback(
        self, person: Participant
    ) -> tuple[dict[str, Any] | None, MoodleFeedback]:
        if earlier := person.before_reopening:
            return earlier.get("grade"), read_feedback(earlier.get("feedbackplugins", []))
        grade = self._grades.get(str(person.user["id"]))
        # Moodle lists no grade for one who joined a team after it handed in.
        may_be_unlisted = self._settings["teamsubmission"] and not person.has_own_submission
        if not grade and not may_be_unlisted:
            return None, MoodleFeedback()
        shown = self._participants.status(person.user["id"]).get("feedback", {})
        if "plugins" in shown:
            return shown["grade"], read_feedback(shown["plugins"])
        if not self._settings["markingworkflow"] or person.flags.get("workflowstate") == "released":
            return grade, MoodleFeedback()
        if not grade:
            return None, MoodleFeedback(may_hide_more=True)
        return grade, self._unreleased.infer(grade, person.flags)

    def _why_withheld(self, entry: Entry) -> str:
        if self.has_arrived(entry):
            return ""
        return self._obstacle(entry) or self._gradebook_lock(entry.recipient)

    def _obstacle(self, entry: Entry) -> str:
        """Why saving this grade would destroy something or land on the wrong attempt."""
        if entry.recipient.id not in self._people:
            return "no longer in the course"
        person, feedback = self._people[entry.recipient.id], self._feedback[entry.recipient.id]
        if entry.grade.student_id == person.pulled_id and not person.handed_in:
            return "the pulled work is not handed in to this assignment, or is a draft again"
        if person.before_reopening and not entry.has_score:
            return (
                "has a reopened attempt, so Moodle would keep this score out of its gradebook. "
                f"Pull again when they resubmit, or enter {entry.text} in the gradebook"
            )
        if not person.before_reopening and _went_to_earlier_attempt(entry, person):
            return "resubmitted, and an earlier attempt has this very grade. Pull the new one"
        if feedback.may_hide_more and self._feedback_types:
            return (
                "may have a marker's feedback, which Moodle hides until release and a push would "
                "erase. Use `autograder export`, or push after release"
            )
        if why := entry.why_it_would_undo_a_change("moodle"):
            return why
        if feedback.has_other_files:
            return "has feedback files that a push would delete. Use `autograder export`"
        return ""

    def _gradebook_lock(self, recipient: Recipient) -> str:
        """Moodle would ignore the score of such a student, and still save our comment."""
        reply = self._service.call(
            "gradereport_user_get_grade_items",
            courseid=self._settings["course"],
            userid=recipient.id,
        )
        for report in reply["usergrades"]:
            for item in report["gradeitems"]:
                is_ours = item.get("cmid") == self._settings["cmid"] and not item["itemnumber"]
                if is_ours and item.get("gradeisoverridden"):
                    return "overridden in Moodle's gradebook"
                if is_ours and (item.get("gradeislocked") or item.get("locked")):
                    return "locked in Moodle's gradebook"
        return ""

    def _grade_fields(self, entry: Entry, pages: Mapping[str, Path]) -> dict[str, object]:
        if why := self._obstacle(entry):  # it can arise between two tries
            raise Refused(why)
        person = self._people[entry.recipient.id]
        plugins: dict[str, object] = {}
        if "comments" in self._feedback_types:
            text = with_our_comment(entry.recipient.comment, entry)
            plugins["assignfeedbackcomments_editor"] = {"text": text, "format": HTML_FORMAT}
        if "file" in self._feedback_types:
            page = pages[entry.recipient.id].read_bytes()
            plugins["files_filemanager"] = self._service.upload(page)
        return {
            "userid": entry.recipient.id,
            "grade": entry.text,
            # Never "the latest": a grade can reopen the attempt, and the next would use that up.
            "attemptnumber": person.submission["attemptnumber"] if person.submission else 0,
            "addattempt": 0,
            "workflowstate": person.flags.get("workflowstate") or "",
            "plugindata": plugins,
        }

    def _keep_receipts(self, entries: Sequence[Entry], *, accepted: bool) -> None:
        newest = max((grade["timemodified"] for grade in self._grades.values()), default=0)
        changed = self._latest_grades(since=newest)
        saved = []
        for entry in entries:
            grade = changed.get(entry.recipient.id)
            if grade is None or score_of(grade) != entry.score:
                continue
            if accepted or grade != self._grades.get(entry.recipient.id):
                saved.append((grade, with_our_comment(entry.recipient.comment, entry)))
        self._unreleased.remember(saved)
        self._grades |= changed


def _went_to_earlier_attempt(entry: Entry, person: Participant) -> bool:
    """The only sign that a downloaded zip is out of date, since it names no attempt."""
    return any(
        entry.ref in OUR_COMMENT.findall(read_feedback(attempt.get("feedbackplugins", [])).comment)
        for attempt in person.earlier_attempts
    )

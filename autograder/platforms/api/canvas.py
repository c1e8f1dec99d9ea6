"""An assignment on Canvas."""

import time
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from functools import cached_property
from pathlib import Path
from typing import IO

from msgspec import UNSET

from autograder.platforms.api import canvas_rules as rules
from autograder.platforms.api.canvas_client import (
    AssignmentSettings,
    BulkJob,
    CanvasClient,
    CanvasSubmission,
    CourseLatePolicy,
    EffectiveDueDate,
    Identified,
    NotFound,
    User,
)
from autograder.platforms.api.remote import RemoteFile, RemoteSubmission
from autograder.platforms.api.transport import Refused, Session, Unanswered, Unavailable, pause
from autograder.platforms.delivery import OUR_COMMENT, Delivery, Entry, same_score
from autograder.platforms.matching import Recipient
from autograder.records.grades import Platform, Student, format_points
from autograder.records.late import LatePolicy

JOB_SECONDS = 15 * 60
LOOKS_FOR_A_LOST_JOB = 6
TYPES_WITH_A_SCHEME = ("letter_grade", "gpa_scale")


class CanvasAssignment:
    platform: Platform = "canvas"

    def __init__(self, session: Session, course_id: int, assignment_id: int) -> None:
        self._client = CanvasClient(session)
        self._id, self._course = assignment_id, f"courses/{course_id}"
        self._path = f"{self._course}/assignments/{assignment_id}"
        query = {"override_assignment_dates": "false"}
        self._settings = self._client.get(self._path, AssignmentSettings, query)
        self.title: str = self._settings.name
        self.maximum: float | None = self._settings.points_possible
        # These are by user id.
        self._latest: dict[str, CanvasSubmission] = {}
        self._when_planned: dict[str, CanvasSubmission] = {}
        self._groups: dict[str, list[str]] = {}  # everyone whom a score for this user reaches

    def submissions(self) -> list[RemoteSubmission]:
        self._read("user", "group")
        found = []
        for user_id, each in self._latest.items():
            if not each.submitted_at:
                continue
            student = Student(
                student_id=user_id,
                name=(each.user or User()).name or "",
                platform="canvas",
                group=str((each.group or Identified()).id or ""),
                attempt=each.file_ids[0] if each.file_ids else "",
                submitted_at=each.submitted_at,
                marked_late=each.late,
                due=self._own_due_date(each),
            )
            files = [RemoteFile(f.display_name, f.size or 0, f.url or "") for f in each.attachments]
            found.append(RemoteSubmission(student, files))
        return found

    def download(self, file: RemoteFile, target: IO[bytes]) -> None:
        self._client.download(file.url, target)

    def warnings(self) -> list[str]:
        rules.refuse_unfit_assignment(self._settings)
        return []

    def recipients(self) -> dict[str, Recipient]:
        self._read("user", "submission_comments")
        return {user_id: self._recipient(each) for user_id, each in self._latest.items()}

    def amend(self, delivery: Delivery, late: LatePolicy) -> None:
        self._when_planned = self._latest
        settings = self._settings
        shares_scores = (
            settings.group_category_id and not settings.grade_group_students_individually
        )
        if shares_scores:
            rules.add_partners(delivery)

        canvas_deducts = self._deducts_for_lateness()
        both_deduct = canvas_deducts and late.percent_per_day > 0
        delivery.withhold(
            lambda entry: rules.why_withheld(entry, self._latest[entry.recipient.id], both_deduct)
        )
        if shares_scores:
            scores = {entry.recipient.id: entry.score for entry in delivery.entries}
            delivery.withhold(lambda entry: self._group_conflict(entry, scores))

        late_count = sum(self._latest[entry.recipient.id].late for entry in delivery.entries)
        if canvas_deducts and late_count:
            delivery.warnings.append(
                f"Canvas applies the course's late policy to {late_count} of these scores."
            )

    def has_arrived(self, entry: Entry) -> bool:
        return entry.has_score and entry.has_comment

    def send(
        self, entries: Sequence[Entry], pages: Mapping[str, Path], *, singly: bool
    ) -> Iterator[tuple[Recipient, str]]:
        recipients = self.recipients()  # the question whether to send may have waited for long
        # The bulk job carries only scores. It runs later, so a lost reply could double a comment.
        # It also takes a score such as 4 for the name of a grade, where the scheme has one.
        if not singly and self._settings.grading_type not in TYPES_WITH_A_SCHEME:
            unscored = [e for e in entries if not e.has_score and not self._changed_meanwhile(e)]
            if unscored:
                recipients = self._score_in_bulk(unscored)
        for entry in entries:
            try:
                self._complete(entry.refreshed(recipients), pages[entry.recipient.id])
                yield entry.recipient, ""
            except (Refused, Unanswered) as error:
                yield entry.recipient, str(error)

    def _own_due_date(self, submission: CanvasSubmission) -> datetime | None:
        seconds_late = submission.seconds_late_by_teacher
        if seconds_late is not None and submission.submitted_at:
            return submission.submitted_at - timedelta(seconds=seconds_late)
        due = submission.cached_due_date
        return None if due == self._settings.due_at else due

    def _deducts_for_lateness(self) -> bool:
        try:
            reply = self._client.get(f"{self._course}/late_policy", dict[str, CourseLatePolicy])
        except NotFound:  # the course has never had one
            return False
        except Refused as error:
            raise Refused(
                f"Nothing was sent: the course's late policy cannot be read. {error}"
            ) from None
        policy = reply["late_policy"]
        return policy.late_submission_deduction_enabled and policy.late_submission_deduction > 0

    @cached_property
    def _in_closed_period(self) -> set[int]:
        if not self._settings.in_closed_grading_period:
            return set()
        dates = self._client.get(
            f"{self._course}/effective_due_dates",
            dict[int, dict[int, EffectiveDueDate]],
            {"assignment_ids[]": self._id},
        )
        by_user = dates.get(self._id, {})
        return {user for user, date in by_user.items() if date.in_closed_grading_period}

    def _group_conflict(self, entry: Entry, scores: Mapping[str, float]) -> str:
        if entry.has_score:
            return ""  # a comment goes to its student alone
        members = [self._latest[user_id] for user_id in self._group(entry.recipient.id)]
        reached = [self._recipient(member) for member in members if not member.excused]
        return rules.why_group_is_withheld(reached, scores)

    def _group(self, user_id: str) -> list[str]:
        """As it is today: a submission names the group that handed it in, which may differ."""
        if user_id not in self._groups:
            path = f"{self._path}/users/{user_id}/group_members"
            try:
                listed = self._client.get(path, list[Identified])
            except Refused as error:
                raise Refused(
                    f"Nothing was sent: the groups cannot be read. {error}\n"
                    'Tick "Assign grades to each student individually" to push without them.'
                ) from None
            members = [str(member.id) for member in listed if str(member.id) in self._latest]
            self._groups |= dict.fromkeys([user_id, *members], members)
        return self._groups[user_id]

    def _changed_meanwhile(self, entry: Entry) -> bool:
        """Whether anyone whom this score reaches is no longer as they were when it was planned."""
        for user_id in self._groups.get(entry.recipient.id, [entry.recipient.id]):
            before, now = self._when_planned[user_id], self._latest.get(user_id)
            if now is None or _standing(now) != _standing(before):
                return True
            rescored = now.entered_score not in (None, before.entered_score)
            if rescored and not same_score(now.entered_score, entry.score):
                return True
        return False

    def _score_in_bulk(self, entries: Sequence[Entry]) -> dict[str, Recipient]:
        """Returns the recipients as the job left them: one that fails has written some scores."""
        looks = 1
        scores = {
            f"grade_data[{entry.recipient.id}][posted_grade]": entry.text for entry in entries
        }
        try:
            path = f"{self._path}/submissions/update_grades"
            self._wait_for(self._client.write("POST", path, BulkJob, scores))
        except Refused:
            pass  # each student is tried alone next, which shows whom it concerns
        except Unanswered:
            looks = LOOKS_FOR_A_LOST_JOB  # the job may be in the queue all the same
        for look in range(looks):
            if look:
                pause(look)
            recipients = self.recipients()
            if all(entry.refreshed(recipients).has_score for entry in entries):
                break
        return recipients

    def _wait_for(self, job: BulkJob) -> None:
        deadline, step = time.monotonic() + JOB_SECONDS, -2
        while job.workflow_state in ("queued", "running"):
            if time.monotonic() > deadline:
                raise Unavailable("Canvas is still saving the scores. Push again later.")
            step = min(step + 1, 2)
            pause(step)
            job = self._client.get(f"progress/{job.id}", BulkJob)

    def _complete(self, entry: Entry, page: Path) -> None:
        if self._changed_meanwhile(entry):
            raise Refused(rules.CHANGED_MEANWHILE)
        path = f"{self._path}/submissions/{entry.recipient.id}"
        # The score goes alone, so that no student is told of one that was refused.
        if not entry.has_score:
            score = {"submission[posted_grade]": entry.text, "prefer_points_over_scheme": "true"}
            self._client.write("PUT", path, Identified, score)
        if not entry.has_comment:
            file_id = self._client.upload_page(f"{path}/comments/files", page.read_bytes())
            comment = {
                "comment[text_comment]": entry.comment,
                "comment[file_ids][]": file_id,
                # Without it, Canvas shows the comment under the first attempt only.
                "comment[attempt]": self._latest[entry.recipient.id].attempt,
            }
            self._client.write("PUT", path, Identified, comment)

    def _read(self, *include: str) -> None:
        path = f"{self._path}/submissions"
        found = self._client.get_all(path, list[CanvasSubmission], {"include[]": include})
        self._latest = {str(each.user_id): each for each in found}

    def _recipient(self, submission: CanvasSubmission) -> Recipient:
        user, user_id = submission.user or User(), str(submission.user_id)
        current = format_points(submission.entered_score)
        if current and submission.grade_matches_current_submission is False:
            current += " (earlier attempt)"  # it has to be given again
        locked = ""
        if submission.excused:
            locked = "excused"
        elif submission.user_id in self._in_closed_period:
            locked = "their grading period is closed"
        return Recipient(
            id=user_id,
            name=user.name or "",
            download_ids=(user_id, submission.anonymous_id or ""),
            aliases=(str(user.sis_user_id or ""), user.login_id or "", user.email or ""),
            current=current,
            locked=locked,
            attempts=submission.file_ids,
            comment="\n".join(self._our_comments(submission)),
        )

    def _our_comments(self, submission: CanvasSubmission) -> Iterator[str]:
        """Those under the latest attempt. A student who quotes one has not written it."""
        for comment in submission.submission_comments:
            attempt = submission.attempt if comment.attempt is UNSET else comment.attempt
            is_current = (attempt or 1) == (submission.attempt or 1)
            by_a_student = str(comment.author_id) in self._latest
            if is_current and not by_a_student and OUR_COMMENT.search(comment.comment or ""):
                yield comment.comment or ""


def _standing(submission: CanvasSubmission) -> tuple[object, ...]:
    return (
        submission.attempt,
        bool(submission.excused),
        submission.late,
        submission.seconds_late if submission.late else 0,
    )

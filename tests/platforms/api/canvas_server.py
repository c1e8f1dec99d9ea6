"""A stand-in for Canvas, written from its API documentation and from how its source behaves.

In instructure/canvas-lms, see `grade_student` and `interpret_grade` in abstract_assignment.rb,
`process_bulk_update` and `apply_late_policy` in submission.rb, `update` in
submissions_api_controller.rb, and `attempt_filter` in submission_interface.rb.
"""

import math
import re
from collections import defaultdict
from datetime import datetime

from flask import Flask, abort, jsonify, redirect, request

from tests.platforms.api.servers import TOKEN, Platform

TEACHER = 900
SUBMITTED_AT = "2026-03-06T01:00:00Z"


class Canvas(Platform):
    ASSIGNMENT = "/api/v1/courses/1/assignments/9"

    def __init__(self, files):
        super().__init__(files)
        self.comments, self.jobs, self.groups, self.dues = defaultdict(list), [], {}, {}
        self.missed_by_bulk, self.storage_site = set(), ""
        self.settings = {"name": "Lab 2", "points_possible": 10.0, "published": True}
        self.late_policy, self.scheme = None, {}  # the scheme has each grade's percentage
        self.statuses, self.seconds_late_overrides = {}, {}  # as teachers set them
        self.excused, self.in_closed_period = set(), set()
        self.joined_later = {}  # user -> a group that had handed in without them
        self.graded_attempts = {}
        self.storage = Flask("storage")
        self.storage.post("/")(self.store)
        self.app.before_request(self._authorise)
        for rule, method, view in [
            ("/api/v1/courses/1/late_policy", "GET", self.show_late_policy),
            ("/api/v1/courses/1/effective_due_dates", "GET", self.effective_due_dates),
            (f"{self.ASSIGNMENT}/users/<int:user>/group_members", "GET", self.group_members),
            (self.ASSIGNMENT, "GET", self.assignment),
            (f"{self.ASSIGNMENT}/submissions", "GET", self.listing),
            (f"{self.ASSIGNMENT}/submissions/update_grades", "POST", self.bulk),
            (f"{self.ASSIGNMENT}/submissions/<int:user>", "PUT", self.edit),
            (f"{self.ASSIGNMENT}/submissions/<int:user>/comments/files", "POST", self.slot),
            ("/api/v1/files/<int:id>/create_success", "GET", self.confirm),
            ("/api/v1/progress/<int:id>", "GET", self.progress),
            ("/files/<int:user>/<int:index>", "GET", self.download),
        ]:
            self.app.add_url_rule(rule, view_func=view, methods=[method])

    @property
    def address(self):
        return f"{self.site}/courses/1/assignments/9"

    def student_id(self, user):
        return str(user)

    def feedback(self, user):
        """What the student sees under their latest attempt."""
        latest = self.attempt(user) or 1
        (comment,) = [c for c in self.comments[user] if (c["attempt"] or 1) == latest]
        return comment["comment"], comment["pages"]

    def extend(self, user, due):
        self.dues[user] = f"{due:%Y-%m-%dT%H:%M:%SZ}"

    def attempt(self, user):
        return self.attempts[user] + 1 if self.files[user] else None

    def seconds_late(self, user):
        if user in self.seconds_late_overrides:
            return self.seconds_late_overrides[user]
        due = self.dues.get(user, self.settings.get("due_at"))
        if not due:
            return 0
        overdue = datetime.fromisoformat(SUBMITTED_AT) - datetime.fromisoformat(due)
        return max(overdue.total_seconds(), 0)

    def is_late(self, user):
        if user in self.excused:
            return False
        if user in self.statuses:
            return self.statuses[user] == "late"
        return bool(self.files[user] and self.seconds_late(user))

    def final_score(self, user):
        """`scores` holds what was entered. This is after the course's late policy."""
        score, policy = self.scores.get(user), self.late_policy or {}
        if score and policy.get("late_submission_deduction_enabled") and self.is_late(user):
            percent = policy["late_submission_deduction"] * math.ceil(
                self.seconds_late(user) / 86400
            )
            return max(score - self.settings["points_possible"] * percent / 100, 0)
        return score

    def _group(self, user):
        groups = self.groups | self.joined_later
        return [other for other in groups if groups[other] == groups.get(user)] or [user]

    def _grade(self, user, text, *, prefer_points=False, skip_unchanged=False):
        score = float(text)
        has_scheme = self.settings.get("grading_type") in ("letter_grade", "gpa_scale")
        if has_scheme and text in self.scheme and not prefer_points:
            score = self.settings["points_possible"] * self.scheme[text] / 100
        alone = self.settings.get("grade_group_students_individually")
        for member in [user] if alone else self._group(user):
            if member != user and member in self.excused:
                continue
            if skip_unchanged and self.final_score(member) == score:
                continue
            self.excused.discard(member)
            self.score(member, score)
            self.graded_attempts[member] = self.attempt(member)

    def _authorise(self):
        if request.headers.get("Authorization") != f"Bearer {TOKEN}":
            return (
                {"errors": [{"message": "Invalid access token."}]},
                401,
                {"WWW-Authenticate": "Bearer"},
            )
        for job in self.jobs:  # a job runs some requests later, whether or not anyone asks about it
            job["wait"] -= 1
            if job["wait"] == 0:
                missed = job["scores"].keys() & (self.missed_by_bulk | self.refused)
                job["workflow_state"] = "failed" if missed else "completed"
                for user in job["scores"].keys() - missed:
                    self._grade(user, job["scores"][user], skip_unchanged=True)
        return None

    def assignment(self):
        return self.settings | {
            "id": 9,
            "group_category_id": 3 if self.groups else None,
            "in_closed_grading_period": bool(self.in_closed_period),
        }

    def show_late_policy(self):
        return {"late_policy": self.late_policy} if self.late_policy else abort(404)

    def effective_due_dates(self):
        closed = self.in_closed_period
        return {9: {user: {"in_closed_grading_period": user in closed} for user in self.files}}

    def group_members(self, user):
        return [{"id": str(member), "name": f"Student {member}"} for member in self._group(user)]

    def listing(self):
        page, include = int(request.args.get("page", 1)), request.args.getlist("include[]")
        users = sorted(self.files)
        response = jsonify(
            [self._submission(u, include) for u in users[12 * page - 12 : 12 * page]]
        )
        if 12 * page < len(users):
            query = "".join(f"&include[]={name}" for name in include)
            response.headers["link"] = f'<{request.base_url}?page={page + 1}{query}>; rel="next"'
        return response

    def _submission(self, user, include=()):
        owner = self.groups.get(user, user)
        attachments = [
            {
                "id": 1000 * owner + 10 * self.attempts[user] + index,
                "display_name": name,
                "size": len(content),
                "url": f"{self.site}/files/{user}/{index}?verifier=hush",
            }
            for index, (name, content) in enumerate(self.files[user].items())
        ]
        optional = {
            "user": {"id": user, "name": f"Student {user}", "login_id": f"s{user}"},
            "group": {"id": self.groups.get(user), "name": None},
            "submission_comments": self.comments[user],
        }
        if self.settings.get("anonymous_grading"):
            del optional["user"]
        attempt = self.attempt(user)
        return {
            "id": user + 5000,
            "assignment_id": 9,
            "user_id": user,
            "attempt": attempt,
            "submitted_at": SUBMITTED_AT if attachments else None,
            "cached_due_date": self.dues.get(user, self.settings.get("due_at")),
            "late": self.is_late(user),
            "seconds_late": self.seconds_late(user),
            "late_policy_status": self.statuses.get(user),
            "excused": user in self.excused,
            "score": self.final_score(user),
            "entered_score": self.scores.get(user),
            "grade_matches_current_submission": self.graded_attempts.get(user, attempt) == attempt,
            **({"attachments": attachments} if attachments else {}),
            **{name: optional[name] for name in include if name in optional},
        }

    def download(self, user, index):
        return list(self.files[user].values())[index]

    def bulk(self):
        fields = [
            (re.fullmatch(r"grade_data\[(\d+)\]\[posted_grade\]", k), v)
            for k, v in request.form.items()
        ]
        scores = {int(match[1]): value for match, value in fields}
        self.jobs.append({"scores": scores, "wait": 5, "workflow_state": "queued"})
        return self.progress(len(self.jobs) - 1)

    def progress(self, id):
        return {"id": id, "workflow_state": self.jobs[id]["workflow_state"]}

    def edit(self, user):
        if user in self.refused:
            return {"error": "This grading period is closed"}, 400
        if score := request.form.get("submission[posted_grade]"):
            self._grade(user, score, prefer_points="prefer_points_over_scheme" in request.form)
        if text := request.form.get("comment[text_comment]"):
            files = [self.uploads[int(id)] for id in request.form.getlist("comment[file_ids][]")]
            assert all(file["user"] == user and file["confirmed"] for file in files)
            self.comments[user].append(
                {
                    "comment": text,
                    "author_id": TEACHER,
                    "attempt": request.form.get("comment[attempt]", type=int),
                    "pages": [f["text"] for f in files],
                }
            )
        return self._submission(user)

    def slot(self, user):
        self.uploads.append({"user": user, "confirmed": False})
        return {"upload_url": self.storage_site, "upload_params": {"key": len(self.uploads) - 1}}

    def store(self):
        body = request.get_data()
        if "Authorization" in request.headers or body.index(b'name="file"') < body.index(
            b'name="key"'
        ):
            abort(400)
        id = int(request.form["key"])
        self.uploads[id]["text"] = request.files["file"].read().decode()
        return redirect(f"{self.site}/api/v1/files/{id}/create_success", 201 if id % 2 else 303)

    def confirm(self, id):
        self.uploads[id]["confirmed"] = True
        return {"id": id}

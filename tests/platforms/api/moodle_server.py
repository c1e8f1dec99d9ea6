"""A stand-in for an assignment on Moodle 5.0. Comments name the sources, under mod/assign/."""

import itertools
import re
from collections import defaultdict
from dataclasses import dataclass, field

from flask import jsonify, request

from tests.platforms.api.servers import TOKEN, Platform

HANDED_IN_AT = 1772758800  # 2026-03-06 01:00 UTC
DAY = 24 * 60 * 60
TOKEN_OWNER, OTHER_MARKER = 900, 901


@dataclass
class Attempt:
    status: str
    files: dict = field(default_factory=dict)
    time: int = 0


@dataclass
class GradeRecord:
    id: int
    time: int
    score: float = -1
    grader: int = -1
    comment: str = ""
    files: dict = field(default_factory=dict)


class MoodleError(Exception):
    pass


class Moodle(Platform):
    """`files` are each student's first attempt, and `scores` is the course's gradebook."""

    def __init__(self, files):
        super().__init__(files)
        self.settings = {
            "grade": 10,
            "duedate": 0,
            "markingworkflow": 0,
            "gradepenalty": 0,
            "attemptreopenmethod": "untilpass",
            "maxattempts": 1,
        }
        self.feedback_types = ["comments", "file"]
        self.grading_method = None
        self.grade_to_pass = 0
        self.grades = {}  # by user and attempt
        self.flags = defaultdict(lambda: {"mailed": 2, "extensionduedate": 0, "workflowstate": ""})
        self.later_attempts = defaultdict(list)  # by owner
        self.drafts = set()
        self.teams, self.joined_late = {}, set()
        self.groups, self.own_groups, self.kept_to_own_groups = {}, [], False
        self.user_overrides, self.group_overrides = {}, {}
        self.overridden, self.locked, self.filtered_out = set(), set(), set()
        self.is_editing_teacher = True
        self.missing_functions = set()
        self.clock = itertools.count(HANDED_IN_AT + 30 * DAY, 100)
        self.app.post("/m/webservice/rest/server.php")(self.call)
        self.app.post("/m/webservice/upload.php")(self.upload)
        self.app.post("/m/webservice/pluginfile.php/<int:user>/<int:attempt>/<int:index>")(
            self.download
        )
        self.app.before_request(self._authorise)

    @property
    def address(self):
        return f"{self.site}/m/mod/assign/view.php?id=55"

    def student_id(self, user):
        return f"user-{user}"

    def feedback(self, user, attempt=0):
        grade = self.grades[user, attempt]
        return grade.comment, list(grade.files.values())

    # What people do on Moodle's own pages.

    def extend(self, user, due):
        self.flags[user]["extensionduedate"] = int(due.timestamp())

    def mark(self, user, score, comment="", files=None):
        self._save(user, -1, score, comment, files or {}, OTHER_MARKER)

    def resubmit(self, user, files, status="submitted"):
        self.later_attempts[self._owner(user)][-1] = Attempt(status, files, next(self.clock))

    def release(self, user):
        self.flags[user]["workflowstate"] = "released"
        self.update_grade(user, self.newest_attempt(user))

    # locallib.php

    def _owner(self, user):
        return ("team", self.teams[user]) if self.teams else user

    def attempts_of(self, user):
        status = "draft" if user in self.drafts else "submitted" if self.files[user] else "new"
        first = Attempt(status, self.files[user], HANDED_IN_AT + self.attempts[user])
        return [first, *self.later_attempts[self._owner(user)]]

    def newest_attempt(self, user):
        return len(self.attempts_of(user)) - 1

    def grade_record(self, user, attempt):
        """get_user_grade: one that is made on the way is dated like its submission."""
        made = GradeRecord(len(self.grades) + 1, self.attempts_of(user)[attempt].time)
        return self.grades.setdefault((user, attempt), made)

    def grading_disabled(self, user):
        return user in self.overridden | self.locked

    def _is_unreleased(self, user):
        state = self.flags.get(user, {}).get("workflowstate")
        return self.settings["markingworkflow"] and state != "released"

    def _save(self, user, attempt, score, comment, files, grader):
        """apply_grade_to_user"""
        attempt = self.newest_attempt(user) if attempt < 0 else attempt
        grade = self.grade_record(user, attempt)
        if not self.grading_disabled(user):
            grade.score = -1 if self.grading_method else score
        grade.grader, grade.comment = grader, comment
        grade.files = grade.files if files is None else files
        self.update_grade(user, attempt)
        if not self._is_unreleased(user):
            self.flags[user]["mailed"] = 0

    def update_grade(self, user, attempt):
        grade = self.grades[user, attempt]
        grade.time = next(self.clock)
        if attempt != self.newest_attempt(user):
            return
        if not self.grading_disabled(user):
            self.scores.pop(user, None)
            if grade.score >= 0 and not self._is_unreleased(user):
                self.scores[user] = grade.score
        method = self.settings["attemptreopenmethod"]
        failed = self.scores.get(user, self.grade_to_pass) < self.grade_to_pass
        reopens = method == "automatic" or (method == "untilpass" and failed)
        if reopens and attempt + 1 != self.settings["maxattempts"]:
            self.later_attempts[self._owner(user)].append(Attempt("reopened"))

    def _due(self, user, groups):
        for_groups = [self.group_overrides[g] for g in groups if g in self.group_overrides]
        return self.user_overrides.get(user, next(iter(for_groups), self.settings["duedate"]))

    # externallib.php, and the core functions beside it

    def _authorise(self):
        if TOKEN in (request.form.get("wstoken"), request.form.get("token")):
            return None
        return {"exception": "moodle_exception", "errorcode": "invalidtoken", "message": "Invalid"}

    def call(self):
        assert request.form["moodlewsrestformat"] == "json"
        function = request.form["wsfunction"]
        try:
            if function in self.missing_functions:
                raise MoodleError("accessexception", "Access control exception")
            return jsonify(getattr(self, function.removeprefix("mod_assign_"))())
        except MoodleError as error:
            code, message = error.args
            return {"exception": "moodle_exception", "errorcode": code, "message": message}

    def get_assignments(self):
        configs = [
            {"plugin": plugin, "subtype": "assignfeedback", "name": "enabled", "value": "1"}
            for plugin in self.feedback_types
        ]
        lab = {"id": 9, "cmid": 55, "course": 3, "name": "Lab 2", "configs": configs}
        lab |= self.settings
        lab["teamsubmission"] = int(bool(self.teams))
        lab["duedate"] = self._due(TOKEN_OWNER, self.own_groups)
        other = {"id": 55, "cmid": 70, "name": "Other", "grade": 1}
        return {"courses": [{"assignments": [other, lab]}]}

    def core_grading_get_definitions(self):
        assert (request.form["cmids[0]"], request.form["areaname"]) == ("55", "submissions")
        return {"areas": [{"activemethod": self.grading_method, "definitions": []}]}

    def core_course_get_course_module(self):
        methods = [{"area": "submissions", "method": self.grading_method}]
        return {"cm": {"advancedgrading": methods} if self.is_editing_teacher else {}}

    def core_group_get_course_user_groups(self):
        return {"groups": [{"id": group} for group in self.own_groups]}

    def gradereport_user_get_grade_items(self):
        user = int(request.form["userid"])
        ours = {
            "cmid": 55,
            "itemnumber": 0,
            "gradeisoverridden": user in self.overridden,
            "gradeislocked": user in self.locked,
        }
        other = {"cmid": 70, "itemnumber": 0, "gradeisoverridden": True}
        return {"usergrades": [{"gradeitems": [other, ours, {"itemnumber": None}]}]}

    def _listing(self, field, values):
        assert request.form["assignmentids[0]"] == "9"
        warnings = [] if values else [{"warningcode": "3", "message": "None found"}]
        return {"assignments": [{field: values}] if values else [], "warnings": warnings}

    def list_participants(self):
        group = int(request.form["groupid"])
        if self.kept_to_own_groups and not self.own_groups:
            raise MoodleError("nopermission", "error/nopermission")
        if self.kept_to_own_groups and group not in self.own_groups:
            return []
        return [self._participant(u) for u in self.files if group in (0, self.groups.get(u))]

    def _participant(self, user):
        participant = {"id": user, "fullname": f"Student {user}", "email": f"s{user}@example.edu"}
        participant["recordid"] = -1
        own_status = "" if user in self.joined_late else self.attempts_of(user)[-1].status
        participant["submissionstatus"] = own_status
        if user in self.teams:
            participant |= {"groupid": self.teams[user], "groupname": f"Team {self.teams[user]}"}
        return participant

    def get_participant(self):
        user = int(request.form["userid"])
        if user in self.filtered_out:
            raise MoodleError("userisfilteredout", "User is filtered out")
        return {"id": user, "duedate": self._due(user, [self.groups.get(user)])}

    def get_user_mappings(self):
        if not self.is_editing_teacher:
            return {"assignments": [], "warnings": [{"warningcode": "1", "message": "No access"}]}
        return self._listing("mappings", [{"id": user + 1, "userid": user} for user in self.files])

    def get_user_flags(self):
        flags = [{"userid": user, **flags} for user, flags in self.flags.items()]
        return self._listing("userflags", flags)

    def _submission(self, user, number):
        attempt = self.attempts_of(user)[number]
        files = [
            {
                "filename": name,
                "filepath": "/",
                "filesize": len(content),
                "fileurl": f"{self.site}/m/webservice/pluginfile.php/{user}/{number}/{index}",
            }
            for index, (name, content) in enumerate(attempt.files.items())
        ]
        return {
            "userid": 0 if self.teams else user,
            "groupid": self.teams.get(user, 0),
            "attemptnumber": number,
            "status": attempt.status,
            "timemodified": attempt.time,
            "plugins": [{"fileareas": [{"area": "submission_files", "files": files}]}],
        }

    def get_submissions(self):
        newest = [self._submission(user, self.newest_attempt(user)) for user in self.files]
        return self._listing("submissions", newest)

    def _grade(self, user, attempt):
        grade = self.grades[user, attempt]
        return {
            "id": grade.id,
            "userid": user,
            "attemptnumber": attempt,
            "timemodified": grade.time,
            "grader": grade.grader,
            "grade": f"{grade.score:.5f}",
        }

    def get_grades(self):
        """Joins each grade to the student's own newest submission."""
        grades = [
            self._grade(user, attempt)
            for (user, attempt), grade in list(self.grades.items())
            if attempt == self.newest_attempt(user)
            and user not in self.joined_late
            and grade.time >= int(request.form.get("since", 0))
        ]
        return self._listing("grades", grades)

    def _feedback_plugins(self, grade):
        text = grade.comment
        if request.form.get("moodlewssettingfileurl") != "0":
            text = text.replace("@@PLUGINFILE@@", f"{self.site}/m/webservice/pluginfile.php")
        if request.form.get("moodlewssettingraw") != "1":
            text = re.sub(r"<iframe.*?</iframe>", "", text)
        files = [{"filepath": "/", "filename": name} for name in grade.files]
        return [
            {"editorfields": [{"name": "comments", "text": text, "format": 0}]},
            {"fileareas": [{"area": "feedback_files", "files": files}]},
        ]

    def get_submission_status(self):
        user = int(request.form["userid"])
        newest, status = self.newest_attempt(user), {}
        if (user, newest) in self.grades and not self._is_unreleased(user):
            plugins = self._feedback_plugins(self.grades[user, newest])
            status["feedback"] = {"grade": self._grade(user, newest), "plugins": plugins}
        for number in reversed(range(newest)):
            attempt = {"attemptnumber": number, "submission": self._submission(user, number)}
            if (user, number) in self.grades:
                attempt["grade"] = self._grade(user, number)
                attempt["feedbackplugins"] = self._feedback_plugins(self.grades[user, number])
            status.setdefault("previousattempts", []).append(attempt)
        return status

    def save_grades(self):
        assert (request.form["assignmentid"], request.form["applytoall"]) == ("9", "0")
        for index in range(sum(name.endswith("[userid]") for name in request.form)):
            prefix = f"grades[{index}]"
            fields = {
                k.removeprefix(prefix): v for k, v in request.form.items() if k.startswith(prefix)
            }
            assert fields["[addattempt]"] == "0"
            if (user := int(fields["[userid]"])) in self.refused:
                raise MoodleError("x", "Period is closed")
            self.flags[user]["workflowstate"] = fields["[workflowstate]"]
            draft = fields.get("[plugindata][files_filemanager]")
            self._save(
                user,
                attempt=int(fields["[attemptnumber]"]),
                score=float(fields["[grade]"]),
                comment=fields.get("[plugindata][assignfeedbackcomments_editor][text]", ""),
                files=self.uploads[int(draft) - 1] if draft else None,
                grader=TOKEN_OWNER,
            )
            self.writes[user] += 1

    def upload(self):
        self.uploads.append({f.filename: f.read().decode() for f in request.files.values()})
        return [{"itemid": len(self.uploads)}]

    def download(self, user, attempt, index):
        return list(self.attempts_of(user)[attempt].files.values())[index]

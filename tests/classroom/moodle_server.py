"""A stand-in for Moodle, written from its API documentation."""

from flask import jsonify, request

from tests.classroom.servers import TOKEN, Platform


class Moodle(Platform):
    def __init__(self, files):
        super().__init__(files)
        self.comments, self.pages, self.teams, self.dues = {}, {}, {}, {}
        self.feedback_types = ["comments", "file"]
        self.app.post("/m/webservice/rest/server.php")(self.call)
        self.app.post("/m/webservice/upload.php")(self.upload)
        self.app.post("/m/webservice/pluginfile.php/<int:user>/<int:index>")(self.download)
        self.app.before_request(self._authorise)

    @property
    def address(self):
        return f"{self.site}/m/mod/assign/view.php?id=55"

    def student_id(self, user):
        return f"user-{user}"

    def feedback(self, user):
        return self.comments[user], list(self.pages[user].values())

    def extend(self, user, due):
        self.dues[user] = int(due.timestamp())

    def _authorise(self):
        if TOKEN in (request.form.get("wstoken"), request.form.get("token")):
            return None
        return {"exception": "moodle_exception", "errorcode": "invalidtoken", "message": "Invalid"}

    def call(self):
        assert request.form["moodlewsrestformat"] == "json"
        return jsonify(getattr(self, request.form["wsfunction"].removeprefix("mod_assign_"))())

    def get_assignments(self):
        configs = [
            {"plugin": plugin, "subtype": "assignfeedback", "name": "enabled", "value": "1"}
            for plugin in self.feedback_types
        ]
        lab = {"id": 9, "cmid": 55, "name": "Lab 2", "grade": 10, "configs": configs}
        other = {"id": 55, "cmid": 70, "name": "Other", "grade": 1}
        return {
            "courses": [{"assignments": [other, lab | {"teamsubmission": int(bool(self.teams))}]}]
        }

    def _listing(self, field, values):
        assert request.form["assignmentids[0]"] == "9"
        warnings = [] if values else [{"warningcode": "3", "message": "None found"}]
        return {"assignments": [{field: values}] if values else [], "warnings": warnings}

    def list_participants(self):
        return [
            {"id": user, "fullname": f"Student {user}", "email": f"s{user}@example.edu"}
            | ({"groupid": self.teams[user], "groupname": "Team"} if user in self.teams else {})
            for user in self.files
        ]

    def get_user_mappings(self):
        return self._listing("mappings", [{"id": user + 1, "userid": user} for user in self.files])

    def get_user_flags(self):
        flags = [{"userid": user, "extensionduedate": due} for user, due in self.dues.items()]
        return self._listing("userflags", flags)

    def get_submissions(self):
        def files(user):
            return [
                {
                    "filename": name,
                    "filepath": "/",
                    "filesize": len(content),
                    "fileurl": f"{self.site}/m/webservice/pluginfile.php/{user}/{index}",
                }
                for index, (name, content) in enumerate(self.files[user].items())
            ]

        submissions = [
            {
                "userid": 0 if self.teams else user,
                "groupid": self.teams.get(user, 0),
                "attemptnumber": 0,
                "status": "submitted",
                "timemodified": 1772758800 + self.attempts[user],  # 2026-03-06 01:00 UTC
                "plugins": [{"fileareas": [{"area": "submission_files", "files": files(user)}]}],
            }
            for user in self.files
            if self.files[user]
        ]
        return self._listing("submissions", submissions)

    def get_grades(self):
        grades = [
            {"userid": u, "attemptnumber": 0, "grade": f"{s:.5f}"} for u, s in self.scores.items()
        ]
        return self._listing("grades", grades)

    def get_submission_status(self):
        user = int(request.form["userid"])
        files = [{"filename": name} for name in self.pages.get(user, {})]
        plugins = [
            {"editorfields": [{"name": "comments", "text": self.comments.get(user, "")}]},
            {"fileareas": [{"area": "feedback_files", "files": files}]},
        ]
        return {"feedback": {"plugins": plugins}}

    def save_grades(self):
        assert (request.form["assignmentid"], request.form["applytoall"]) == ("9", "0")
        for index in range(sum(name.endswith("[userid]") for name in request.form)):
            prefix = f"grades[{index}]"
            fields = {
                k.removeprefix(prefix): v for k, v in request.form.items() if k.startswith(prefix)
            }
            assert fields.keys() >= {"[attemptnumber]", "[addattempt]", "[workflowstate]"}
            if (user := int(fields["[userid]"])) in self.refused:
                return {
                    "exception": "moodle_exception",
                    "errorcode": "x",
                    "message": "Period is closed",
                }
            self.score(user, fields["[grade]"])
            self.comments[user] = fields.get(
                "[plugindata][assignfeedbackcomments_editor][text]", ""
            )
            draft = fields.get("[plugindata][files_filemanager]")
            self.pages[user] = self.uploads[int(draft) - 1] if draft else {}
        return None

    def upload(self):
        self.uploads.append({f.filename: f.read().decode() for f in request.files.values()})
        return [{"itemid": len(self.uploads)}]

    def download(self, user, index):
        return list(self.files[user].values())[index]

"""Stand-ins for Canvas and Moodle on loopback, written from their API documentation."""

import re
import socket
import threading
import time
from collections import Counter, defaultdict
from contextlib import contextmanager

from flask import Flask, abort, jsonify, redirect, request
from werkzeug.serving import WSGIRequestHandler, make_server

TOKEN = "7~s3cr3tT0ken"


class Quiet(WSGIRequestHandler):
    def log(self, *arguments):
        pass


@contextmanager
def serving(app):
    server = make_server("127.0.0.1", 0, app, threaded=True, request_handler=Quiet)
    thread = threading.Thread(target=server.serve_forever, args=(0.01,))
    thread.start()
    try:
        yield f"http://127.0.0.1:{server.port}"
    finally:
        server.shutdown()
        thread.join()


class Platform:
    """`faults` lists, by a request's name, what goes wrong the next times that it is made."""

    def __init__(self, files):
        self.files = files  # user id -> {name: content}
        self.attempts = Counter()
        self.scores, self.writes = {}, Counter()
        self.refused = set()
        self.faults = defaultdict(list)
        self.uploads, self.urls, self.site = [], [], ""
        self.app = Flask(__name__)
        self.app.before_request(self._before)
        self.app.after_request(self._after)

    def _before(self):
        self.urls.append(request.url)
        pending = self.faults[request.form.get("wsfunction") or request.endpoint]
        fault = request.environ["fault"] = pending.pop(0) if pending else None
        if fault == 403:
            return "403 Forbidden (Rate Limit Exceeded)", 403, {"X-Rate-Limit-Remaining": "0.0"}
        if fault == "drop before":
            return ""
        return ("Try later", fault) if isinstance(fault, int) else None

    def _after(self, response):
        fault = request.environ["fault"]
        if fault == "hang":
            time.sleep(1.5)
        elif fault in ("drop before", "drop after"):
            request.environ["werkzeug.socket"].shutdown(socket.SHUT_RDWR)
        elif fault == "cut short":
            response.headers["Content-Length"] = len(response.data) + 10
        return response

    def score(self, user, text):
        self.scores[user] = float(text)
        self.writes[user] += 1


class Canvas(Platform):
    ASSIGNMENT = "/api/v1/courses/1/assignments/9"

    def __init__(self, files):
        super().__init__(files)
        self.comments, self.jobs, self.groups, self.dues = defaultdict(list), [], {}, {}
        self.missed_by_bulk, self.storage_site = set(), ""
        self.storage = Flask("storage")
        self.storage.post("/")(self.store)
        self.app.before_request(self._authorise)
        for rule, method, view in [
            ("/api/v1/courses/1", "GET", self.course),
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
                    self.score(user, job["scores"][user])
        return None

    def course(self):
        return {"id": 1, "name": "ML"}

    def assignment(self):
        return {
            "id": 9,
            "course_id": 1,
            "name": "Lab 2",
            "points_possible": 10.0,
            "published": True,
        }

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
        return {
            "id": user + 5000,
            "assignment_id": 9,
            "user_id": user,
            "submitted_at": "2026-03-06T01:00:00Z" if attachments else None,
            "cached_due_date": self.dues.get(user),
            "score": self.scores.get(user),
            **({"attachments": attachments} if attachments else {}),
            **{name: optional[name] for name in include},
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
            self.score(user, score)
        if text := request.form.get("comment[text_comment]"):
            files = [self.uploads[int(id)] for id in request.form.getlist("comment[file_ids][]")]
            assert all(file["user"] == user and file["confirmed"] for file in files)
            self.comments[user].append({"comment": text, "pages": [f["text"] for f in files]})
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

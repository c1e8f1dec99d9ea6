"""A stand-in for Canvas, written from its API documentation."""

import re
from collections import defaultdict

from flask import Flask, abort, jsonify, redirect, request

from tests.classroom.servers import TOKEN, Platform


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

    def student_id(self, user):
        return str(user)

    def feedback(self, user):
        (comment,) = self.comments[user]
        return comment["comment"], comment["pages"]

    def extend(self, user, due):
        self.dues[user] = f"{due:%Y-%m-%dT%H:%M:%SZ}"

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

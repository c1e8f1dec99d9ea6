"""What the stand-ins for Canvas and Moodle share: a loopback server that fails on demand."""

import socket
import threading
import time
from collections import Counter, defaultdict
from contextlib import contextmanager

from flask import Flask, request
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

    def mark(self, user, score):
        """As a marker would, on the platform's own pages."""
        self.scores[user] = score

    def score(self, user, text):
        self.scores[user] = float(text)
        self.writes[user] += 1

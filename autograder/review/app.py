"""The Flask app: its templates, its headers and how it reports errors."""

from pathlib import Path

from flask import Flask, Response, render_template, request
from jinja2 import FileSystemLoader
from werkzeug.exceptions import HTTPException

from autograder.errors import AutograderError
from autograder.gradebook.database import StorageError
from autograder.gradebook.store import StaleVersion, UnknownRecord
from autograder.reports import pages
from autograder.review import browsing, marking
from autograder.review.state import AppState

MAX_REQUEST_BYTES = 2_000_000
STATUSES: dict[type, int] = {StaleVersion: 409, UnknownRecord: 404, StorageError: 503}
CONTENT_POLICY = (
    f"default-src 'none'; script-src 'self' '{pages.script_hash('tables.js')}'; "
    "style-src 'self' 'unsafe-inline'; img-src data:; connect-src 'self'; form-action 'self'; "
    "base-uri 'none'; frame-ancestors 'none'"
)


def create_app(app_state: AppState) -> Flask:
    app = Flask(__name__)
    app.config.update(MAX_CONTENT_LENGTH=MAX_REQUEST_BYTES, MAX_FORM_MEMORY_SIZE=MAX_REQUEST_BYTES)
    app.extensions["app_state"] = app_state
    app.jinja_loader = FileSystemLoader([Path(__file__).with_name("templates"), pages.TEMPLATES])
    pages.prepare(app.jinja_env)
    app.register_blueprint(browsing.routes)
    app.register_blueprint(marking.routes)
    app.register_error_handler(AutograderError, _explain)
    app.register_error_handler(HTTPException, _explain)
    app.after_request(_protect)
    return app


def _explain(error: Exception) -> Response:
    if isinstance(error, HTTPException):
        message, status = error.description or error.name, error.code or 500
    else:
        message, status = str(error), STATUSES.get(type(error), 400)
    if request.method == "POST":
        return Response(message, status, mimetype="text/plain")
    return Response(render_template("error.html", message=message), status)


def _protect(response: Response) -> Response:
    response.headers.update(
        {
            "Content-Security-Policy": CONTENT_POLICY,
            "Referrer-Policy": "same-origin",  # the address holds the token
            "X-Content-Type-Options": "nosniff",
            "Cache-Control": "no-store",
        }
    )
    return response

"""Stand-ins for the grader and the platforms, so that these tests need no kernel or network."""

import json
from pathlib import Path
from types import SimpleNamespace

import keyring
import pytest
from click.testing import CliRunner
from msgspec.structs import replace

from autograder.classroom import run
from autograder.cli import main
from autograder.platforms.api import transport
from autograder.records.late import LatePolicy
from autograder.records.results import SubmissionResult
from tests.gradebook.records import OUTLINE, result
from tests.platforms.api.canvas_server import Canvas
from tests.platforms.api.moodle_server import Moodle
from tests.platforms.api.pushes import files
from tests.platforms.api.servers import TOKEN, serving
from tests.platforms.downloads import TEMPLATE


class Course:
    """An assignment and its grader. The written answer gets 0, unless it ends in "?"."""

    def __init__(self, root):
        self.root = root
        self.settings = SimpleNamespace(late=LatePolicy())
        self.outline = replace(OUTLINE, template_code=TEMPLATE)
        self.version, self.starts, self.graded, self.failing = "v1", 0, [], set()
        self.holds, self.helpers = {}, {}  # by student
        self.names = [question.name for question in OUTLINE.questions]

    def edit(self, place, **changes):
        """Change the question that began at this place in the outline."""
        name = self.names[place]
        self.names[place] = changes.get("name", name)
        self.ask(*(replace(q, **changes) if q.name == name else q for q in self.outline.questions))

    def ask(self, *questions):
        self.outline = replace(self.outline, questions=questions)
        self.version += "+"

    def fingerprint(self):
        return self.version

    def __enter__(self):
        self.starts += 1
        return self

    def __exit__(self, *exception):
        pass

    def grade(self, submissions):
        for submission in submissions:
            self.graded.append(submission.student_id)
            self.helpers[submission.student_id] = sorted(submission.helpers)
            yield self._result(submission.student_id, Path(submission.notebook))

    def _result(self, id, path):
        if id in self.failing:
            return SubmissionResult(student_id=id, status="grader_error", problem="Our fault")
        try:
            *_, code, answer = (
                "".join(c["source"]) for c in json.loads(path.read_bytes())["cells"]
            )
        except ValueError:
            return SubmissionResult(student_id=id, status="unreadable", problem="Not JSON")
        why = None if answer.endswith("?") else 0
        points = float(code.split("=")[1])
        fit = min(points, self.outline.questions[0].points)  # any more is extra credit
        graded = result(id, fit, why, points - fit, answer=answer, code=code)
        names = dict(zip(("fit", "why", "bonus"), self.names, strict=True))
        return replace(
            graded,
            status="needs_review" if self.holds.get(id) else graded.status,
            questions=tuple(replace(q, name=names[q.name]) for q in graded.questions),
            cells=tuple(replace(cell, question=names[cell.question]) for cell in graded.cells),
            holds=tuple(self.holds.get(id, ())),
        )


@pytest.fixture
def course(tmp_path, monkeypatch):
    course = Course(tmp_path / "lab")
    course.root.mkdir()
    monkeypatch.setattr(run, "load_assignment", lambda path: course)
    monkeypatch.setattr(run, "Grader", lambda assignment, **options: course)
    return course


@pytest.fixture
def lab(course, tmp_path, monkeypatch):
    """The course, with the test's folder as the working one, for the steps in term.py."""
    monkeypatch.chdir(tmp_path)
    return course


@pytest.fixture
def command(tmp_path, monkeypatch):
    """Runs `autograder ...` in the test's folder and checks its exit status."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(transport, "FIRST_PAUSE_SECONDS", 0.005)
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    def command(*arguments, status=0, typed=None):
        done = CliRunner().invoke(main, list(map(str, arguments)), typed, catch_exceptions=False)
        assert done.exit_code == status, done.output
        return done.output

    return command


@pytest.fixture
def tokens(monkeypatch):
    monkeypatch.setenv("CANVAS_TOKEN", TOKEN)
    monkeypatch.setenv("MOODLE_TOKEN", TOKEN)
    monkeypatch.setattr(keyring, "get_password", lambda service, host: None)


@pytest.fixture
def canvas(tokens):
    canvas = Canvas(files())
    with serving(canvas.app) as canvas.site, serving(canvas.storage) as canvas.storage_site:
        yield canvas


@pytest.fixture
def moodle(tokens):
    moodle = Moodle(files())
    with serving(moodle.app) as moodle.site:
        yield moodle


@pytest.fixture(params=["canvas", "moodle"])
def platform(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def pull_and_grade(course, command):
    def pull_and_grade(platform):
        output = command("pull", platform.address, "--out", "pulled")
        return output + command("grade", "lab", "pulled", "--out", "out")

    return pull_and_grade


@pytest.fixture
def push(command):
    return lambda to, status=0: command("push", "out", to.address, "--yes", status=status)

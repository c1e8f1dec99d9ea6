"""The app's rules, over HTTP without a browser."""

import html
import re
import socket

import pytest
from click.testing import CliRunner
from msgspec.structs import replace
from werkzeug.test import Client

from autograder.cli import main
from autograder.gradebook.store import Gradebook
from autograder.records.grades import Mark
from autograder.records.results import AWAITS_MARKING, QuestionResult, SubmissionResult
from autograder.review.app import create_app
from autograder.review.publisher import Publisher
from autograder.review.server import Guard
from autograder.review.state import AppState, Roster
from tests.reports.generated_class import display, save, submission, submissions
from tests.review.running import eventually

key = Roster("housing", {}, show_names=False).key


class IdlePublisher:
    problem = ""

    def publish(self):
        pass


class App(Client):
    def __init__(self, book):
        super().__init__(Guard(create_app(AppState(book, IdlePublisher())), "token"))
        self.book = book

    def answer(self, student_id, question="fairness", **more):
        query = {"question": question, "student": key(student_id), **more}
        return self.get("/token/mark", query_string=query).text

    def mark(self, page, **fields):
        hidden = dict(re.findall(r'name="(question|members)" value="([^"]*)"', page))
        return self.post("/token/mark", data=hidden | fields)

    def scores(self):
        return {grade.student_id: grade.questions[2].score for grade in self.book.grades()}


@pytest.fixture
def start(tmp_path):
    with Gradebook(tmp_path, create=True) as book:

        def start(*results):
            save(tmp_path, results).close()
            return App(book)

        yield start


@pytest.mark.parametrize(
    ("path", "headers"),
    [
        ("/names", {}),
        ("/guess/names", {}),
        ("/tökén/names", {}),
        ("/token/names", {"Host": "rebound.example"}),
        ("/token/names", {"Origin": "https://other.example"}),
        ("/token/names", {"Origin": "http://localhost:8888"}),
        ("/token/names", {"Origin": "null"}),
    ],
)
def test_requests_without_the_token_or_from_another_site_are_refused(start, path, headers):
    app = start(*submissions(1))
    assert app.post(path, data={"show": "yes"}, headers=headers).status_code == 403
    assert "Generated" not in app.get("/token/students").text


def test_names_and_ids_are_hidden_until_asked_for(start):
    app = start(*submissions(6), replace(submission("s0000"), student_id="s0009"))
    student = f"students/{key('s0000')}"
    pair = f"similar/{key('s0000')}/{key('s0009')}"
    answer = f"mark?question=fairness&student={key('s0000')}"
    paths = ["students", student, f"{student}/feedback", "similar", pair, "report", answer]
    for path in paths:
        response = app.get(f"/token/{path}")
        assert response.status_code == 200
        assert not re.search("Generated|s000", response.text), path
    app.post("/token/names", data={"show": "yes"})
    for path in paths:
        assert "Generated s0000" in app.get(f"/token/{path}").text, path


def test_only_a_doubt_is_shown_under_an_unmarked_answer(start):
    def with_reason(student_id, reason):
        result = submission(student_id)
        *others, written = result.questions
        return replace(result, questions=(*others, replace(written, review_reason=reason)))

    app = start(with_reason("a", AWAITS_MARKING), with_reason("b", "This may be the answer."))
    assert AWAITS_MARKING not in app.answer("a") + app.get(f"/token/students/{key('a')}").text
    assert "This may be the answer." in app.answer("b")


def test_identical_and_empty_answers_are_marked_together(start):
    answers = {"a": "It is fair.", "b": " It is fair.\n", "c": "No.", "d": "", "e": ""}
    app = start(*(submission(id, answer) for id, answer in answers.items()))
    assert "2 empty answers" in app.answer("d")
    assert "2 identical answers" in app.answer("b")
    app.mark(app.answer("b"), item="1")
    assert app.scores() == {"a": 2, "b": 2, "c": None, "d": 0, "e": 0}


def test_an_answer_that_was_marked_apart_is_left_alone_by_its_group(start):
    app = start(*(submission(id, "It is fair.") for id in "abc"))
    whole_group = app.answer("a")
    app.mark(app.answer("c", alone=1), score="1")
    assert app.mark(whole_group, score="3").status_code == 409
    assert app.scores() == {"a": None, "b": None, "c": 1}
    app.mark(app.answer("a"), score="3")
    assert app.scores() == {"a": 3, "b": 3, "c": 1}


def test_the_same_code_with_another_output_is_another_answer(start):
    results = [submission(id, "plot(history)") for id in "abc"]
    for result, shown in zip(results, ["rising", "falling", "falling"], strict=True):
        result.cells[-1].kind = "code"
        result.cells[-1].outputs = [display({"text/plain": shown})]
    app = start(*results)
    app.mark(app.answer("b"), score="4")
    assert app.scores() == {"a": None, "b": 4, "c": 4}


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"score": "2"}, "Give a reason"),
        ({"score": "50", "reason": "typo"}, "from 0 to 5"),
        ({"score": "-1", "reason": "typo"}, "from 0 to 5"),
        ({"score": "nan", "reason": "typo"}, "as a number"),
        ({"score": "two", "reason": "typo"}, "as a number"),
        ({"comment": "x" * 20_001}, "Shorten"),
        ({"item": "x"}, "damaged"),
    ],
)
def test_a_bad_mark_is_refused_with_its_cause(start, fields, message):
    app = start(submission("a"))
    response = app.mark(app.answer("a", "model"), **fields)
    assert (response.status_code, message in response.text) == (400, True)
    assert app.book.grade("a").questions[1].mark == Mark()


def test_the_rubric_is_saved_whole_or_not_at_all(start):
    app = start(submission("a"))
    app.mark(app.answer("a"), item=["1", "2"])
    edit = {"question": "fairness", "entry": ["1:1", "2:1"], "remove": "2:1"}
    edit |= {"text-1:1": "Harm", "points-1:1": "0.5", "text-new": "Clear"}
    assert app.post("/token/rubric", data=edit).status_code == 400
    assert app.scores() == {"a": 3}
    edit["points-new"] = "1"
    assert app.post("/token/rubric", data=edit).status_code == 200
    assert app.scores() == {"a": 0.5}
    assert app.post("/token/rubric", data=edit).status_code == 409  # as from a second tab


def test_the_queue_lists_what_needs_a_person_until_it_is_settled(start):
    flagged = submission("flagged")
    unsure = QuestionResult(name="ratio", score=None, review_reason="The check broke.")
    flagged = replace(flagged, questions=(unsure, *flagged.questions[1:]))
    failed = SubmissionResult(student_id="failed", status="grader_error", problem="No room.")
    app = start(flagged, failed, submission("a", "First try."))
    app.mark(app.answer("a"), score="4")
    open_page = app.answer("a")
    save(app.book.folder, [submission("a", "Second try.")]).close()

    reasons = ["No room.", "The check broke.", "changed after it was marked"]
    overview = html.unescape(app.get("/token/").text)
    assert all(reason in overview for reason in reasons)
    assert app.mark(open_page, score="4").status_code == 409

    app.mark(app.answer("a"), score="4")
    app.mark(app.answer("flagged", "ratio"), score="3", reason="Right by eye")
    for question in ("ratio", "model", "fairness"):
        app.mark(app.answer("failed", question), score="1", reason="Ran it myself")
    assert "Nothing is flagged" in app.get("/token/").text


def test_the_presses_that_make_one_mark_are_one_line_of_history(start):
    app = start(submission("a"))
    for items in (["1"], ["1", "2"]):
        app.mark(app.answer("a"), item=items)
    history = app.get(f"/token/students/{key('a')}").text
    assert history.count("Names a group") == history.count("Explains income") == 1


def test_a_file_that_cannot_be_written_is_reported_and_holds_up_no_other(tmp_path):
    save(tmp_path, submissions(1)).close()
    (tmp_path / "grades.csv").mkdir()
    publisher = Publisher(tmp_path)
    publisher.publish()
    eventually((tmp_path / "feedback" / "s0000.html").exists)
    assert "grades.csv" in publisher.close()
    assert (tmp_path / "report.html").exists()


def test_the_command_explains_a_wrong_folder_and_a_busy_port(tmp_path):
    result = CliRunner().invoke(main, ["review", str(tmp_path)])
    assert (result.exit_code, "holds no grades" in result.output) == (2, True)
    save(tmp_path, submissions(1)).close()
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        result = CliRunner().invoke(main, ["review", str(tmp_path), "--port", port])
    assert (result.exit_code, "Choose another" in result.output) == (2, True)

import logging
from datetime import datetime
from pathlib import Path

import keyring
import pytest

from autograder.gradebook.store import Gradebook
from autograder.platforms.api import transport
from autograder.records.grades import Mark
from autograder.records.late import LatePolicy
from tests.classroom.servers import TOKEN, Canvas, Moodle, serving
from tests.classroom.tables import read_grades
from tests.platforms.downloads import notebook, write_folder

SCORES = {user: user % 7 + 0.25 for user in range(1, 31)}


def files():
    work = {user: {"lab.ipynb": notebook(fit)} for user, fit in SCORES.items()}
    work[2] |= {"../../utils.py": b"x = 1"}
    return work | {31: {}, 32: {"lab.ipynb": b"{"}, 33: {"lab.ipynb": notebook(answer="?")}}


@pytest.fixture(autouse=True)
def tokens(monkeypatch):
    monkeypatch.setenv("CANVAS_TOKEN", TOKEN)
    monkeypatch.setenv("MOODLE_TOKEN", TOKEN)
    monkeypatch.setattr(keyring, "get_password", lambda service, host: None)


@pytest.fixture
def canvas():
    canvas = Canvas(files())
    with serving(canvas.app) as canvas.site, serving(canvas.storage) as canvas.storage_site:
        yield canvas


@pytest.fixture
def moodle():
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


def student_id(platform, user):
    return str(user) if isinstance(platform, Canvas) else f"user-{user}"


def assert_each_arrived_once(platform, scores=SCORES):
    assert platform.scores == scores
    assert platform.writes == dict.fromkeys(scores, 1)
    for user, score in scores.items():
        page = Path(f"out/feedback/{student_id(platform, user)}.html").read_text()
        if isinstance(platform, Canvas):
            (comment,) = platform.comments[user]
            text, pages = comment["comment"], comment["pages"]
        else:
            text, pages = platform.comments[user], list(platform.pages[user].values())
        assert text.count(f"Autograder: {score} of 10") == 1
        assert pages == [page]


def test_canvas_with_throttling_drops_and_a_half_failed_job(canvas, pull_and_grade, push):
    canvas.faults["listing"] = [403, 429, "drop before", None, 503, None, 429]
    canvas.faults["download"] = [None, "cut short", 403, "drop after"]
    canvas.faults["bulk"] = [403, 429]
    canvas.faults["progress"] = [429, "drop after"]
    canvas.faults["edit"] = [403, "drop after", None, 429, "drop before", 500, *["drop after"] * 3]
    canvas.faults["slot"] = ["drop after", 403]
    canvas.missed_by_bulk = set(range(1, 31, 2))
    pull_and_grade(canvas)
    assert "30 sent and read back" in push(canvas)
    assert not any(canvas.faults.values())
    assert [job["workflow_state"] for job in canvas.jobs] == ["failed"]
    assert "0 to send, 30 there already" in push(canvas)
    assert_each_arrived_once(canvas)


@pytest.mark.parametrize("fault", ["drop before", "drop after"])
def test_canvas_loses_the_bulk_request_or_its_reply(canvas, pull_and_grade, push, fault):
    canvas.faults["bulk"] = [fault]
    pull_and_grade(canvas)
    push(canvas)
    assert_each_arrived_once(canvas)


def test_moodle_with_throttling_drops_and_a_timeout(moodle, pull_and_grade, push, monkeypatch):
    monkeypatch.setattr(transport, "TIMEOUT_SECONDS", (5, 1))
    moodle.faults["mod_assign_get_submissions"] = [429, 403, "drop after", 502]
    moodle.faults["download"] = ["cut short", 429]
    moodle.faults["upload"] = ["drop after", 429]
    moodle.faults["mod_assign_save_grades"] = [429, "hang", "drop before", 403, "drop after"]
    pull_and_grade(moodle)
    push(moodle)
    assert not any(moodle.faults.values())
    assert "0 to send, 30 there already" in push(moodle)
    assert_each_arrived_once(moodle)


def test_one_refusal_stops_nobody_else(platform, pull_and_grade, push):
    platform.refused = {12}
    pull_and_grade(platform)
    assert "is closed" in push(platform, status=1).partition("Student 12 (12): ")[2]
    assert_each_arrived_once(platform, {user: s for user, s in SCORES.items() if user != 12})
    platform.refused = set()
    assert "1 sent" in push(platform)
    assert_each_arrived_once(platform)


def test_push_shows_the_changes_and_asks(platform, pull_and_grade, command):
    platform.scores[1] = 9
    pull_and_grade(platform)
    output = command("push", "out", platform.address, typed="n\n", status=1)
    assert all(
        text in output for text in ("(1): 9 -> 1.25", "(32): unreadable", "(33): needs_review")
    )
    command("push", "out", platform.address, "--dry-run", "--yes")
    assert not platform.writes
    assert not platform.uploads


def test_only_news_is_pulled_and_pushed_again(platform, course, pull_and_grade, push):
    pull_and_grade(platform)
    push(platform)
    with Gradebook(Path("out")) as book:
        for user in (3, 4):
            book.save_mark(student_id(platform, user), "why", Mark(override=1))
    platform.files[4], platform.attempts[4] = {"lab.ipynb": notebook(6)}, 1
    assert "(4): resubmitted" in push(platform)
    course.version = "v2"
    assert "1 new file" in pull_and_grade(platform)
    push(platform)
    assert {user for user, count in platform.writes.items() if count != 1} == {3, 4}
    assert (platform.scores[3], platform.scores[4]) == (4.25, 7)
    assert len(list(Path("pulled").glob("submission-*"))) == 32


def test_a_failed_download_is_reported_and_fetched_next_time(platform, command, pull_and_grade):
    platform.faults["download"] = [404]
    assert "Student 1 (" in command("pull", platform.address, "--out", "pulled", status=1)
    assert "1 new file" in pull_and_grade(platform)
    assert len(read_grades()) == 32
    assert all("pulled" in path.parts for path in Path().rglob("utils.py"))


def test_times_and_extensions_come_from_the_platform(platform, course, pull_and_grade):
    course.settings.late = LatePolicy(due=datetime(2026, 3, 5), timezone="UTC", percent_per_day=10)
    platform.dues[1] = "2026-03-07T00:00:00Z" if isinstance(platform, Canvas) else 1772841600
    pull_and_grade(platform)
    assert [read_grades()[student_id(platform, user)]["score"] for user in (1, 8)] == ["1.25", "1"]


def test_a_group_is_pulled_and_graded_once_and_pushed_to_each(
    platform, course, pull_and_grade, push
):
    platform.files = dict.fromkeys((1, 2), platform.files[1])
    platform.groups = platform.teams = {1: 77, 2: 77}
    assert "2 submission(s)" in pull_and_grade(platform)
    push(platform)
    assert len(course.graded) == 1
    assert_each_arrived_once(platform, {1: 1.25, 2: 1.25})


def test_moodle_participant_ids_are_not_user_ids(moodle, course, command, push):
    write_folder(Path("class"), {"Student 5_6_assignsubmission_file/lab.ipynb": notebook(3)})
    command("grade", "lab", "class", "--out", "out")
    push(moodle)
    assert moodle.scores == {5: 3}


def test_a_markers_own_feedback_in_moodle_is_kept(moodle, pull_and_grade, push):
    moodle.scores, moodle.comments[1], moodle.pages[2] = (
        {1: 0, 2: 0},
        "<p>See me</p>",
        {"a.pdf": ""},
    )
    pull_and_grade(moodle)
    assert "(2): has feedback files" in push(moodle)
    assert moodle.comments[1].startswith("<p>See me</p><p>Autograder: 1.25")
    assert moodle.pages[2] == {"a.pdf": ""}


def test_moodle_without_feedback_types_still_takes_scores_once(moodle, pull_and_grade, push):
    moodle.feedback_types = []
    pull_and_grade(moodle)
    assert '"Feedback files" is off' in push(moodle) + push(moodle)
    assert moodle.writes == dict.fromkeys(SCORES, 1)


def test_the_token_reaches_no_log_file_or_url(platform, pull_and_grade, push, caplog, monkeypatch):
    monkeypatch.delenv("CANVAS_TOKEN")
    monkeypatch.delenv("MOODLE_TOKEN")
    stored = {("ml-autograder", "127.0.0.1"): TOKEN}
    monkeypatch.setattr(keyring, "get_password", lambda *entry: stored.get(entry))
    caplog.set_level(logging.DEBUG)
    platform.refused = {1}
    seen = [pull_and_grade(platform), push(platform, status=1), caplog.text, *platform.urls]
    seen += [path.read_bytes().decode("latin-1") for path in Path().rglob("*") if path.is_file()]
    assert not any(TOKEN[2:] in text for text in seen)


def test_a_platform_that_stays_down_or_refuses_the_token(platform, command, monkeypatch):
    def pull():
        return command("pull", platform.address, "--out", "pulled", status=2)

    monkeypatch.setattr(transport, "ATTEMPTS", 3)
    platform.faults["course"] = platform.faults["mod_assign_get_assignments"] = [429] * 3
    assert "failed 3 times" in pull()
    for token, message in [("wrong", "does not accept the token"), ("", "keyring set")]:
        monkeypatch.setenv("CANVAS_TOKEN", token)
        monkeypatch.setenv("MOODLE_TOKEN", token)
        assert message in pull()


def test_wrong_calls_are_refused_before_any_request(canvas, command):
    assert "assignment's page" in command("pull", canvas.site, "--out", "pulled", status=2)
    write_folder(Path("mine"), {"notes.txt": ""})
    assert "other files" in command("pull", canvas.address, "--out", "mine", status=2)
    assert canvas.urls == []


def test_a_token_is_never_sent_in_the_clear(canvas, command, monkeypatch):
    monkeypatch.setattr("autograder.platforms.api.connect.LOOPBACK", ())
    assert "https://" in command("pull", canvas.address, "--out", "pulled", status=2)
    assert canvas.urls == []

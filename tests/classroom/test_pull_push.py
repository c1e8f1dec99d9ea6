import logging
from datetime import UTC, datetime
from pathlib import Path

import keyring

from autograder.classroom import push as pushing
from autograder.gradebook.store import Gradebook
from autograder.platforms.api import transport
from autograder.records.grades import Mark
from autograder.records.late import LatePolicy
from tests.classroom.tables import read_grades
from tests.platforms.api.pushes import SCORES, assert_each_arrived_once
from tests.platforms.api.servers import TOKEN
from tests.platforms.downloads import notebook, write_folder


def test_one_refusal_stops_nobody_else(platform, pull_and_grade, push):
    platform.refused = {12}
    pull_and_grade(platform)
    assert "is closed" in push(platform, status=1).partition("Student 12 (12): ")[2]
    assert_each_arrived_once(platform, {user: s for user, s in SCORES.items() if user != 12})
    platform.refused = set()
    assert "1 sent" in push(platform)
    assert_each_arrived_once(platform)


def test_push_shows_the_changes_and_asks(platform, pull_and_grade, command):
    platform.mark(1, 9)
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
            book.save_mark(platform.student_id(user), "why", Mark(override=1))
    platform.files[4], platform.attempts[4] = {"lab.ipynb": notebook(6)}, 1
    assert "(4): resubmitted" in push(platform)
    course.version = "v2"
    assert "1 new file" in pull_and_grade(platform)
    push(platform)
    assert {user for user, count in platform.writes.items() if count != 1} == {3, 4}
    assert (platform.scores[3], platform.scores[4]) == (4.25, 7)
    assert len(read_grades()) == 32


def test_a_pull_deletes_no_work_that_the_platform_has_dropped(platform, command, pull_and_grade):
    platform.files = {1: {"lab.ipynb": notebook(1)}, 2: {"lab.ipynb": notebook(2)}}
    command("pull", platform.address, "--out", "pulled")
    platform.files = {1: {"lab.ipynb": notebook(6)}, 2: {}}
    platform.attempts[1] = 1
    pull_and_grade(platform)
    assert len(list(Path("pulled").rglob("lab.ipynb"))) == 3
    assert [row["score"] for row in read_grades().values()] == ["6"]


def test_a_grade_given_while_the_question_is_open_stays(platform, pull_and_grade, monkeypatch):
    def confirm(summary):
        platform.mark(1, 9)
        return True

    monkeypatch.setattr(pushing, "FRESH_SECONDS", -1)
    pull_and_grade(platform)
    done = pushing.push("out", platform.address, confirm=confirm)
    assert done.failed == {"Student 1 (1)": "changed while the question was open"}
    assert platform.scores == SCORES | {1: 9}


def test_a_failed_download_is_reported_and_fetched_next_time(platform, command, pull_and_grade):
    platform.faults["download"] = [404]
    assert "Student 1 (" in command("pull", platform.address, "--out", "pulled", status=1)
    assert "1 new file" in pull_and_grade(platform)
    assert len(read_grades()) == 32
    assert all("pulled" in path.parts for path in Path().rglob("utils.py"))


def test_times_and_extensions_come_from_the_platform(platform, course, pull_and_grade):
    course.settings.late = LatePolicy(due=datetime(2026, 3, 5), timezone="UTC", percent_per_day=10)
    platform.extend(1, datetime(2026, 3, 7, tzinfo=UTC))
    pull_and_grade(platform)
    assert [read_grades()[platform.student_id(user)]["score"] for user in (1, 8)] == ["1.25", "1"]


def test_a_group_is_pulled_and_graded_once_and_pushed_to_each(
    platform, course, pull_and_grade, push
):
    platform.files = dict.fromkeys((1, 2), platform.files[1])
    platform.groups = platform.teams = {1: 77, 2: 77}
    assert "2 submission(s)" in pull_and_grade(platform)
    push(platform)
    assert len(course.graded) == 1
    assert_each_arrived_once(platform, {1: 1.25, 2: 1.25})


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
    platform.faults["assignment"] = platform.faults["mod_assign_get_assignments"] = [429] * 3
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

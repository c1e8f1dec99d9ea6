from pathlib import Path

from autograder.platforms.api import transport
from tests.classroom.pushes import SCORES, assert_each_arrived_once
from tests.platforms.downloads import notebook, write_folder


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

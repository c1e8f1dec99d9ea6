from datetime import UTC, datetime
from pathlib import Path

import msgspec
import pytest

from autograder.gradebook.store import Gradebook
from autograder.platforms.api import transport
from autograder.platforms.intake.layouts import Pulled
from autograder.records.grades import Mark
from autograder.records.late import LatePolicy
from tests.classroom.tables import read_grades
from tests.platforms import moodle_pages
from tests.platforms.api.moodle_server import DAY, HANDED_IN_AT
from tests.platforms.api.pushes import SCORES, assert_each_arrived_once
from tests.platforms.downloads import notebook, write_folder, write_zip

FEW = {1: 2, 2: 2, 3: 8, 4: 8}
DUE = HANDED_IN_AT - 3 * DAY + 60


@pytest.fixture
def few(moodle):
    moodle.files = {user: {"lab.ipynb": notebook(score)} for user, score in FEW.items()}
    return moodle


@pytest.fixture
def workflow(few):
    few.settings["markingworkflow"] = 1
    return few


@pytest.fixture
def until_pass(few):
    few.settings["maxattempts"], few.grade_to_pass = 5, 5
    return few


@pytest.fixture
def overdue(few, course):
    """Everyone handed in on the third day after the due date."""
    few.settings["duedate"] = DUE
    course.settings.late = LatePolicy(due=datetime.fromtimestamp(DUE, UTC), percent_per_day=10)
    return few


def add_a_point(user):
    with Gradebook(Path("out")) as book:
        book.save_mark(f"user-{user}", "why", Mark(override=1))


def scores():
    return [float(row["score"]) for row in read_grades().values()]


def assert_nothing_written(moodle):
    assert not moodle.writes
    assert not moodle.uploads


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
    comment = '<p><img src="@@PLUGINFILE@@/plot.png"><iframe src="clip"></iframe></p>'
    moodle.mark(1, 0, comment)
    moodle.mark(2, 0, files={"a.pdf": "notes"})
    pull_and_grade(moodle)
    assert "(2): has feedback files" in push(moodle)
    assert moodle.grades[1, 0].comment.startswith(f"{comment}<p>Autograder: 1.25")
    assert moodle.feedback(2) == ("", ["notes"])


def test_moodle_without_feedback_types_still_takes_scores_once(moodle, pull_and_grade, push):
    moodle.feedback_types = []
    pull_and_grade(moodle)
    assert '"Feedback files" is off' in push(moodle) + push(moodle)
    assert moodle.writes == dict.fromkeys(SCORES, 1)


def test_a_markers_unreleased_feedback_is_never_erased(workflow, pull_and_grade, push):
    workflow.mark(1, 5, "<p>See me</p>", {"annotated.pdf": "notes"})
    workflow.mark(2, -1, "<p>Only a comment</p>")
    zipped = {"Student 3_4_assignsubmission_file/annotated.pdf": b"scan"}
    moodle_pages.upload_feedback_zip(workflow, write_zip(Path("scans.zip"), zipped))
    pull_and_grade(workflow)
    assert push(workflow).count("hides until release") == 3
    assert workflow.writes == {4: 1}
    assert workflow.feedback(1) == ("<p>See me</p>", ["notes"])

    workflow.release(2)
    push(workflow)
    assert workflow.grades[2, 0].comment.startswith("<p>Only a comment</p><p>Autograder: 2 of")


def test_unreleased_grades_count_as_delivered_and_stay_unreleased(workflow, pull_and_grade, push):
    workflow.grade_record(1, 0)  # as when a marker only looks at the submission
    workflow.flags[2]["workflowstate"] = "inmarking"
    pull_and_grade(workflow)
    assert "4 sent and read back" in push(workflow)
    assert "0 to send, 4 there already" in push(workflow)
    assert (workflow.scores, workflow.flags[2]["workflowstate"]) == ({}, "inmarking")
    for user in FEW:
        workflow.release(user)
    assert "0 to send, 4 there already" in push(workflow)
    assert_each_arrived_once(workflow, FEW)


def test_our_unreleased_grade_is_corrected_unless_a_marker_saved_it_since(
    workflow, pull_and_grade, push
):
    pull_and_grade(workflow)
    push(workflow)
    workflow.mark(2, 2, "<p>See me</p>")
    add_a_point(1)
    add_a_point(2)
    assert "(2): may have a marker's feedback" in push(workflow)
    assert [workflow.grades[user, 0].score for user in (1, 2)] == [3, 2]
    assert workflow.grades[1, 0].comment.count("Autograder") == 1
    assert workflow.grades[2, 0].comment == "<p>See me</p>"


@pytest.mark.parametrize("fault", ["drop before", "drop after"])
def test_an_unanswered_unreleased_grade_arrives_once(workflow, pull_and_grade, push, fault):
    workflow.faults["mod_assign_save_grades"] = [fault]
    pull_and_grade(workflow)
    assert "4 sent and read back" in push(workflow)
    assert workflow.writes == dict.fromkeys(FEW, 1)


@pytest.mark.parametrize("hidden", [0, 1])
def test_the_comment_of_one_who_joined_a_team_late_is_kept(few, pull_and_grade, push, hidden):
    few.settings["markingworkflow"] = hidden
    few.teams, few.joined_late = {1: 7, 2: 7, 3: 8, 4: 8}, {2}
    few.mark(2, 1, "<p>See me</p>")
    pull_and_grade(few)
    assert f"{4 - hidden} sent and read back" in push(few)
    assert few.grades[2, 0].comment.startswith("<p>See me</p>")


@pytest.mark.parametrize("missing", [set(), {"core_grading_get_definitions"}])
def test_a_rubric_stops_the_push_before_any_write(few, pull_and_grade, push, missing):
    few.mark(1, 9)
    few.grading_method, few.missing_functions = "rubric", missing
    pull_and_grade(few)
    assert "Simple direct grading" in push(few, status=2)
    assert_nothing_written(few)
    assert few.scores == {1: 9}
    few.grading_method = None
    assert "4 sent" in push(few)


@pytest.mark.parametrize(
    "function", ["core_grading_get_definitions", "gradereport_user_get_grade_items"]
)
def test_a_token_that_cannot_read_the_settings_writes_nothing(few, pull_and_grade, push, function):
    few.missing_functions, few.is_editing_teacher = {function}, False
    pull_and_grade(few)
    assert f"add the function ({function})" in push(few, status=2)
    assert_nothing_written(few)


def test_overrides_and_extensions_move_the_due_date(overdue, pull_and_grade):
    overdue.groups, overdue.group_overrides = {1: 7, 2: 7, 3: 7}, {7: DUE + DAY}
    overdue.user_overrides = {2: DUE + 2 * DAY}
    overdue.extend(3, datetime.fromtimestamp(DUE + 3 * DAY, UTC))
    pull_and_grade(overdue)
    assert scores() == [1.6, 1.8, 8, 5.6]


def test_an_override_without_a_due_date_is_never_late(overdue, pull_and_grade):
    overdue.user_overrides = {3: 0}
    pull_and_grade(overdue)
    assert scores() == [1.4, 1.4, 8, 5.6]


def test_the_override_of_the_markers_own_group_is_not_missed(overdue, pull_and_grade):
    overdue.groups, overdue.own_groups, overdue.group_overrides = {3: 7}, [7], {7: DUE + 3 * DAY}
    pull_and_grade(overdue)
    assert scores() == [1.4, 1.4, 8, 5.6]


def test_a_due_date_that_moodle_withholds_is_recorded_as_unknown(overdue, command):
    overdue.filtered_out = {3}
    output = command("pull", overdue.address, "--out", "pulled")
    assert "Student 3 (user-3)" in output.partition("Clear the filters")[2]
    index = msgspec.json.decode(Path("pulled/pulled.json").read_bytes(), type=Pulled)
    unknown = [student.student_id for (student,) in index.folders.values() if student.due_unknown]
    assert unknown == ["user-3"]


@pytest.mark.parametrize("method", ["untilpass", "automatic"])
def test_a_grade_that_reopens_is_delivered_once(until_pass, pull_and_grade, push, method):
    until_pass.settings["attemptreopenmethod"] = method
    pull_and_grade(until_pass)
    assert "4 sent and read back" in push(until_pass)
    assert "4 submission(s)" in pull_and_grade(until_pass)
    assert "0 to send, 4 there already" in push(until_pass)
    assert until_pass.newest_attempt(1) == 1
    assert_each_arrived_once(until_pass, FEW)


def test_an_open_attempt_is_never_graded(until_pass, pull_and_grade, push):
    pull_and_grade(until_pass)
    push(until_pass)
    until_pass.resubmit(2, {"lab.ipynb": notebook(9)}, "draft")
    add_a_point(1)
    add_a_point(2)
    assert push(until_pass).count("has a reopened attempt") == 2
    assert until_pass.writes == dict.fromkeys(FEW, 1)


def test_new_feedback_goes_to_the_attempt_that_was_graded(until_pass, pull_and_grade, push):
    until_pass.mark(1, 2)
    pull_and_grade(until_pass)
    assert "(1): feedback only" in push(until_pass)
    assert until_pass.newest_attempt(1) == 1
    assert_each_arrived_once(until_pass, FEW)


def test_a_second_attempt_gets_a_grade_of_its_own(until_pass, pull_and_grade, push):
    pull_and_grade(until_pass)
    push(until_pass)
    until_pass.resubmit(1, {"lab.ipynb": notebook(9)})
    assert "(1): resubmitted" in push(until_pass)
    pull_and_grade(until_pass)
    push(until_pass)
    assert [until_pass.grades[1, attempt].score for attempt in (0, 1)] == [2, 9]
    assert until_pass.scores[1] == 9


def test_an_old_download_does_not_grade_a_second_attempt(until_pass, course, command, push):
    download = write_zip(Path("in.zip"), moodle_pages.download_all(until_pass))
    command("grade", "lab", download, "--out", "out")
    push(until_pass)
    until_pass.resubmit(1, {"lab.ipynb": notebook(9)})
    assert "(1): resubmitted" in push(until_pass)
    assert (1, 1) not in until_pass.grades


def test_teams_that_a_grade_can_reopen_are_refused(until_pass, pull_and_grade, push):
    until_pass.teams = {1: 7, 2: 7, 3: 8, 4: 8}
    pull_and_grade(until_pass)
    assert '"Manually"' in push(until_pass, status=2)
    assert_nothing_written(until_pass)


def test_a_score_that_a_marker_changed_is_not_set_back(few, pull_and_grade, push):
    pull_and_grade(few)
    push(few)
    few.mark(1, 3, few.grades[1, 0].comment)
    assert "(1): someone changed our score to 3" in push(few)
    assert few.scores[1] == 3
    add_a_point(1)
    assert "(1): feedback only" in push(few)


def test_an_overridden_or_locked_grade_gets_no_comment(few, pull_and_grade, push):
    few.overridden, few.locked = {1}, {2}
    pull_and_grade(few)
    output = push(few)
    assert "(1): overridden in Moodle's gradebook" in output
    assert "(2): locked in Moodle's gradebook" in output
    assert set(few.grades) == {(3, 0), (4, 0)}


def test_a_marker_in_separate_groups_works_on_their_own(few, pull_and_grade, push):
    few.groups, few.own_groups = {1: 7, 2: 8, 3: 9, 4: 9}, [7, 8]
    few.kept_to_own_groups, few.is_editing_teacher = True, False
    assert "2 submission(s)" in pull_and_grade(few)
    push(few)
    assert_each_arrived_once(few, {1: 2, 2: 2})


@pytest.mark.parametrize("own_groups", [[], [7]])
def test_a_marker_who_sees_no_students_is_told_why(few, command, own_groups):
    few.kept_to_own_groups, few.own_groups = True, own_groups
    assert "in their groups" in command("pull", few.address, "--out", "pulled", status=2)


def test_pulled_work_never_goes_to_a_namesake(few, pull_and_grade, push, monkeypatch):
    described = few._participant
    namesake = {"fullname": "Ana Rivera", "email": ""}
    monkeypatch.setattr(few, "_participant", lambda user: described(user) | namesake)
    few.files = {1: few.files[1]}
    pull_and_grade(few)
    few.files = {2: {}}
    assert "user-1: fits nobody" in push(few)
    assert_nothing_written(few)


def test_drafts_are_named_and_neither_pulled_nor_graded(few, pull_and_grade, push):
    few.drafts = {1}
    output = pull_and_grade(few)
    assert "Student 1 (user-1)" in output.partition("A draft is not pulled")[2]
    assert list(read_grades()) == ["user-2", "user-3", "user-4"]
    few.drafts = {1, 2}
    assert "is a draft again" in push(few)
    assert_each_arrived_once(few, {3: 8, 4: 8})


def test_moodles_own_penalty_never_comes_on_top_of_ours(overdue, course, pull_and_grade, push):
    overdue.settings["gradepenalty"] = 1
    pull_and_grade(overdue)
    assert "penalised twice" in push(overdue, status=2)
    assert_nothing_written(overdue)
    course.settings.late = LatePolicy()
    pull_and_grade(overdue)
    push(overdue)
    assert overdue.scores == FEW


def test_another_maximum_stops_the_push_until_a_choice_is_made(few, pull_and_grade, push, command):
    few.settings["grade"] = 100
    pull_and_grade(few)
    assert "10 here and 100 on the platform" in push(few, status=2)
    assert_nothing_written(few)
    command("push", "out", few.address, "--yes", "--no-scale")
    assert few.scores == FEW
    command("push", "out", few.address, "--yes", "--scale")
    assert few.scores == {1: 20, 2: 20, 3: 80, 4: 80}

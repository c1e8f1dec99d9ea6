from datetime import datetime
from pathlib import Path

import pytest

from autograder.classroom import push as pushing
from autograder.gradebook.store import Gradebook
from autograder.records.grades import Mark
from autograder.records.late import LatePolicy
from tests.classroom.tables import read_grades
from tests.platforms.api.pushes import assert_each_arrived_once
from tests.platforms.downloads import notebook, write_folder

DEDUCTING = {"late_submission_deduction_enabled": True, "late_submission_deduction": 10.0}
OUR_POLICY = LatePolicy(due=datetime(2026, 3, 5), timezone="UTC", percent_per_day=10)


@pytest.fixture
def trio(canvas):
    """Three students whose work is worth 5 points and came a day and an hour after it was due."""
    canvas.files = {user: {"lab.ipynb": notebook(5)} for user in (1, 2, 3)}
    canvas.settings["due_at"] = "2026-03-05T00:00:00Z"
    return canvas


@pytest.fixture
def group(trio):
    """Students 1 and 2 handed in together."""
    trio.groups = {1: 77, 2: 77}
    return trio


def give_a_point(*users):
    with Gradebook(Path("out")) as book:
        for user in users:
            book.save_mark(str(user), "why", Mark(override=1))


def final_scores(canvas):
    return [canvas.final_score(user) for user in canvas.files]


def assert_nothing_was_written(canvas):
    assert not (canvas.writes or canvas.jobs or canvas.uploads or any(canvas.comments.values()))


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


def test_feedback_goes_under_the_attempt_that_was_graded(trio, pull_and_grade, push):
    pull_and_grade(trio)
    push(trio)
    trio.attempts[1] = 1  # the same work again, which the bulk job leaves as ungraded
    pull_and_grade(trio)
    assert "1 sent" in push(trio)
    assert [comment["attempt"] for comment in trio.comments[1]] == [1, 2]
    assert trio.graded_attempts[1] == 2
    assert "0 to send" in push(trio)


def test_feedback_that_lies_under_an_earlier_attempt_is_sent_again(trio, pull_and_grade, push):
    trio.attempts[1] = 1
    pull_and_grade(trio)
    push(trio)
    trio.comments[1][0]["attempt"] = trio.comments[2][0]["attempt"] = None
    assert "1 sent" in push(trio)
    assert_each_arrived_once(trio, {1: 5, 2: 5, 3: 5})


def test_a_students_comment_is_not_taken_for_ours(trio, pull_and_grade, push):
    pull_and_grade(trio)
    push(trio)
    quoted = "Why not Autograder: 9 of 10 (fit 9) [ref 0123abcd]"
    trio.comments[1].append({"comment": quoted, "author_id": 1, "attempt": 1})
    assert "0 to send, 3 there already" in push(trio)


def test_a_group_with_one_score_on_canvas_and_two_here_is_left_out(group, pull_and_grade, push):
    pull_and_grade(group)
    give_a_point(2)
    for _ in range(2):
        assert push(group).count("their scores differ") == 2
        assert group.writes == {3: 1}
    assert not group.comments[1] + group.comments[2]

    group.settings["grade_group_students_individually"] = True
    push(group)
    assert_each_arrived_once(group, {1: 5, 2: 6, 3: 5})


def test_a_score_does_not_reach_a_withheld_member_through_their_group(
    group, course, pull_and_grade, push
):
    pull_and_grade(group)
    group.in_closed_period = {2}
    assert "Student 2 (2) must be left out" in push(group)
    assert group.scores == {3: 5}


@pytest.mark.parametrize("own_work", [{}, {"lab.ipynb": notebook(answer="Not marked yet?")}])
def test_a_score_does_not_reach_a_member_who_joined_later(group, pull_and_grade, push, own_work):
    group.files[3], group.joined_later = own_work, {3: 77}
    pull_and_grade(group)
    assert "Student 3 (3) must be left out" in push(group)
    assert_nothing_was_written(group)


def test_an_excused_member_does_not_hold_up_their_group(group, pull_and_grade, push):
    group.excused = {2}
    pull_and_grade(group)
    push(group)
    assert_each_arrived_once(group, {1: 5, 3: 5})
    assert group.excused == {2}


def test_a_download_that_names_one_member_reaches_all_who_handed_in(group, course, command, push):
    write_folder(Path("class"), {"team_1_77000_lab.ipynb": notebook(4)})
    command("grade", "lab", "class", "--out", "out")
    assert "2 sent" in push(group)
    assert group.scores == {1: 4, 2: 4}
    assert group.feedback(1) == group.feedback(2)


def test_nobody_is_penalised_twice_by_the_first_push(trio, course, pull_and_grade, push):
    course.settings.late, trio.late_policy = OUR_POLICY, DEDUCTING
    trio.dues[3] = "2026-03-09T00:00:00Z"
    pull_and_grade(trio)
    assert push(trio).count("both Canvas and this assignment") == 2
    assert final_scores(trio) == [None, None, 5]

    trio.late_policy = DEDUCTING | {"late_submission_deduction_enabled": False}
    push(trio)
    assert final_scores(trio) == [4, 4, 5]


def test_canvas_does_not_penalise_whom_our_policy_spares(trio, course, pull_and_grade, push):
    course.settings.late = LatePolicy(due=datetime(2026, 3, 9), timezone="UTC", percent_per_day=10)
    trio.late_policy = DEDUCTING
    pull_and_grade(trio)
    assert "both Canvas and this assignment" in push(trio)
    assert_nothing_was_written(trio)


def test_the_courses_late_policy_alone_applies_once(trio, pull_and_grade, push):
    trio.late_policy = DEDUCTING
    pull_and_grade(trio)
    assert "late policy to 3 of these scores" in push(trio)
    assert "0 to send" in push(trio)
    assert final_scores(trio) == [3, 3, 3]


@pytest.mark.parametrize("status", ["none", "extended"])
def test_a_teachers_word_on_lateness_counts(trio, course, pull_and_grade, push, status):
    course.settings.late = OUR_POLICY
    trio.statuses, trio.seconds_late_overrides = {1: status, 2: "late"}, {2: 86400}
    pull_and_grade(trio)
    assert [row["score"] for row in read_grades().values()] == ["5", "4.5", "4"]
    push(trio)
    assert final_scores(trio) == [5, 4.5, 4]


def test_a_waiver_that_came_after_the_pull_holds_the_score(trio, course, pull_and_grade, push):
    course.settings.late = OUR_POLICY
    pull_and_grade(trio)
    trio.statuses[1] = "none"
    assert "a teacher on Canvas counts 0" in push(trio)
    assert final_scores(trio) == [None, 4, 4]
    pull_and_grade(trio)
    push(trio)
    assert final_scores(trio) == [5, 4, 4]


@pytest.mark.parametrize("request_name", ["show_late_policy", "group_members"])
def test_nothing_is_sent_while_a_setting_cannot_be_read(group, pull_and_grade, push, request_name):
    pull_and_grade(group)
    group.faults[request_name] = [401]
    assert "Nothing was sent" in push(group, status=2)
    assert_nothing_was_written(group)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"moderated_grading": True}, "is moderated"),
        ({"grading_type": "pass_fail"}, "as points"),
        ({"grading_type": "not_graded"}, "as points"),
        ({"published": False}, "not published"),
    ],
)
def test_an_unfit_assignment_is_refused(trio, pull_and_grade, push, settings, message):
    trio.settings |= settings
    pull_and_grade(trio)
    assert message in push(trio, status=2)
    assert_nothing_was_written(trio)


@pytest.mark.parametrize("grading_type", ["letter_grade", "gpa_scale"])
def test_points_are_not_taken_for_the_name_of_a_grade(trio, pull_and_grade, push, grading_type):
    trio.settings["grading_type"], trio.scheme = grading_type, {"5": 100, "4": 80}
    pull_and_grade(trio)
    push(trio)
    assert_each_arrived_once(trio, {1: 5, 2: 5, 3: 5})


def test_anonymous_grading_stays_anonymous(trio, pull_and_grade, push):
    trio.settings["anonymous_grading"] = True
    assert "Student" not in pull_and_grade(trio) + push(trio)
    assert_each_arrived_once(trio, {1: 5, 2: 5, 3: 5})


def test_a_closed_grading_period_is_left_alone(trio, pull_and_grade, push):
    trio.in_closed_period = {2}  # an administrator's token could write there all the same
    pull_and_grade(trio)
    assert "(2): their grading period is closed" in push(trio)
    assert_each_arrived_once(trio, {1: 5, 3: 5})


def test_the_score_for_missing_work_stays_until_work_is_graded(trio, pull_and_grade, push):
    trio.files[1], trio.scores, trio.graded_attempts = {}, {1: 2, 2: 2}, {1: None, 2: None}
    pull_and_grade(trio)
    assert "2 (earlier attempt) -> 5" in push(trio)
    assert trio.scores == {1: 2, 2: 5, 3: 5}


def test_a_score_that_a_person_changed_after_a_push_stays(trio, pull_and_grade, push):
    pull_and_grade(trio)
    push(trio)
    trio.scores |= {1: 9, 2: 9}
    give_a_point(2, 3)
    assert push(trio).count("someone changed our score to 9") == 2
    assert trio.scores == {1: 9, 2: 9, 3: 6}
    del trio.scores[2]
    push(trio)
    assert trio.scores == {1: 9, 2: 6, 3: 6}


def test_grades_do_not_go_to_an_assignment_that_lacks_the_work(trio, pull_and_grade, push):
    pull_and_grade(trio)
    trio.files = {user: {} for user in trio.files}
    assert push(trio).count("Check the address") == 3
    assert_nothing_was_written(trio)


def test_what_changes_while_push_asks_is_not_overwritten(trio, pull_and_grade):
    def change_then_confirm(summary):
        trio.excused, trio.attempts[2], trio.scores[3] = {1}, 1, 9
        return True

    pull_and_grade(trio)
    summary = pushing.push("out", trio.address, confirm=change_then_confirm)
    assert ["changed on Canvas" in why for why in summary.failed.values()] == [True] * 3
    assert_nothing_was_written(trio)

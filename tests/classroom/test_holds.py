"""Why a grade waits, and how a person settles that."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from msgspec.structs import replace

import autograder
from autograder import AutograderError, settle
from autograder.records.holds import Hold
from tests.classroom.term import (
    LATE,
    exported,
    extend,
    grade,
    grade_of,
    history,
    lone_file,
    mark,
    waiting,
)
from tests.platforms.downloads import notebook, write_folder

CLASS = {"ana.ipynb": notebook(4), "bo.ipynb": notebook(5)}
FAULTY_TEST = Hold(kind="solution_fails", cause="The solution fails t1.", question="fit", points=2)
TROUBLE = Hold(kind="machine", cause="The disk was full.")


def gradescope(**days):
    index = "".join(
        f"s_{id}:\n  :submitters:\n  - :sid: {id}\n  :created_at: 2026-03-0{day} 12:00:00 Z\n"
        for id, day in days.items()
    )
    return {"submission_metadata.yml": index} | {f"s_{id}/a.ipynb": notebook(5) for id in days}


@pytest.mark.parametrize("kind", ["other_assignment", "missing_file", "machine"])
def test_what_grading_doubts_is_not_exported_until_it_is_accepted(lab, kind):
    lab.holds["ana"] = [Hold(kind=kind, cause="Something is wrong.")]
    grade(CLASS)
    assert (exported(), waiting()) == ({"bo": 5}, {kind: ["ana"]})
    assert settle("out", kind, "accept").students == ["ana"]
    assert exported() == {"ana": 4, "bo": 5}
    assert (history("ana")[0].action, history("ana")[0].before) == (
        "settled",
        "Something is wrong.",
    )
    grade(CLASS, regrade=True)
    assert exported() == {"ana": 4, "bo": 5}


def test_grade_names_the_cause_the_next_step_and_the_command_that_settles_it(lab, command):
    lab.holds = {"ana": [FAULTY_TEST], "bo": [FAULTY_TEST]}
    output = command("grade", "lab", write_folder(Path("class"), CLASS), "--out", "out")
    assert "ana, bo: fit: The solution fails t1." in output
    assert "Mend the test" in output
    assert "autograder settle out solution_fails give" in output
    assert "autograder settle out solution_fails give" in command("settle", "out")
    assert "No grade is on hold" in command("settle", "out", "solution_fails", "give")
    assert exported() == {"ana": 6, "bo": 7}
    assert "ana,graded,6" in Path("out/grades.csv").read_text()
    assert "given 2 points" in Path("out/feedback/ana.html").read_text()


def test_a_decision_covers_only_the_facts_that_it_was_made_on(lab):
    lab.holds = {id: [FAULTY_TEST] for id in ("ana", "bo", "cy")}
    grade(CLASS)
    settle("out", "solution_fails", "give")
    grade(CLASS | {"bo.ipynb": notebook(3), "cy.ipynb": notebook(1)})
    assert (exported(), waiting()) == ({"ana": 6}, {"solution_fails": ["bo", "cy"]})
    settle("out", "solution_fails", "accept", student="cy")
    assert exported() == {"ana": 6, "cy": 1}


def test_a_decision_can_be_taken_back(lab):
    lab.holds["ana"] = [FAULTY_TEST]
    grade(CLASS)
    settle("out", "solution_fails", "accept")
    assert settle("out", "solution_fails", "reopen").students == ["ana"]
    assert exported() == {"bo": 5}


def test_given_points_stop_at_the_maximum(lab):
    lab.holds["ana"] = [FAULTY_TEST, replace(FAULTY_TEST, cause="It fails t2.")]
    grade(CLASS)
    settle("out", "solution_fails", "give")
    assert exported()["ana"] == 7


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["lateness", "accept"], "Choose from: machine"),
        (["solution_fails"], "one of: give, accept"),
        (["solution_fails", "give", "--student", "zed"], "no student 'zed'"),
        (["solution_fails", "give", "--question", "fti"], "no question 'fti'"),
    ],
)
def test_a_wrong_settle_says_what_is_possible_and_changes_nothing(lab, command, arguments, message):
    lab.holds["ana"] = [FAULTY_TEST]
    grade(CLASS)
    assert message in command("settle", "out", *arguments, status=2)
    assert waiting() == {"solution_fails": ["ana"]}


def test_a_persons_score_ends_the_doubt_about_the_checks(lab):
    lab.holds = {"ana": [FAULTY_TEST], "bo": [Hold(kind="other_assignment", cause="Not ours.")]}
    grade(CLASS)
    for student_id in ("ana", "bo"):
        mark(student_id, "fit", override=3, reason="Read it")
    assert exported() == {"ana": 3}
    for question in ("why", "bonus"):
        mark("bo", question, override=1, reason="Read it")
    assert exported() == {"ana": 3, "bo": 5}


def test_another_assignments_work_gets_its_zero_in_one_step(lab):
    lab.holds["ana"] = [Hold(kind="other_assignment", cause="Not ours.")]
    grade(CLASS | {"ana.ipynb": notebook(1, answer="To be marked?")})
    settle("out", "other_assignment", "zero")
    assert exported() == {"ana": 0, "bo": 5}


def test_trouble_on_the_machine_gives_no_score_and_is_tried_again(lab):
    lab.holds["ana"] = [TROUBLE]
    summary = grade(CLASS)
    assert (summary.ok, summary.rows[0].questions["fit"]) == (False, None)
    lab.holds, lab.graded = {}, []
    assert grade(CLASS).ok
    assert (lab.graded, exported()) == (["ana"], {"ana": 4, "bo": 5})


def test_a_question_worth_no_points_holds_nothing(lab):
    lab.edit(1, points=0)
    lab.holds["ana"] = [replace(FAULTY_TEST, question="why")]
    grade(lone_file("ana.ipynb", notebook(4, answer="Nobody marks this?")))
    assert exported() == {"ana": 4}


def test_a_feedback_page_does_not_present_a_held_grade_as_final(lab):
    lab.holds["ana"] = [FAULTY_TEST]
    grade(CLASS)
    held, final = (Path(f"out/feedback/{id}.html").read_text() for id in ("ana", "bo"))
    assert "not final" in held
    assert FAULTY_TEST.cause not in held
    assert "not final" not in final


def test_a_download_without_times_waits_under_a_late_policy(lab):
    lab.settings.late = LATE
    extend("ana,,2026-03-06 08:00")
    grade(CLASS | {"cy.ipynb": notebook(6)})
    assert (exported(), waiting()) == ({"ana": 3.2}, {"unknown_time": ["bo", "cy"]})
    settle("out", "unknown_time", "on_time")
    assert exported() == {"ana": 3.2, "bo": 5, "cy": 6}
    grade(CLASS | {"cy.ipynb": notebook(7)})
    assert waiting() == {"unknown_time": ["cy"]}


def test_work_that_was_graded_before_it_was_due_needs_no_time(lab):
    tomorrow = datetime.now(UTC) + timedelta(days=1)
    lab.settings.late = replace(LATE, due=tomorrow, extensions="")
    grade(CLASS)
    assert exported() == {"ana": 4, "bo": 5}


def test_a_policy_without_a_penalty_needs_no_times(lab):
    lab.settings.late = replace(LATE, percent_per_day=0, extensions="")
    grade(CLASS)
    assert exported() == {"ana": 4, "bo": 5}


def test_a_penalty_without_a_due_date_treats_everyone_alike(lab):
    lab.settings.late = replace(LATE, due=None)
    Path("lab/extensions.csv").write_text("student_id,due\nana,2026-03-05 12:00\n")
    grade(gradescope(ana=7, bo=7))
    assert waiting() == {"no_due_date": ["ana", "bo"]}
    settle("out", "no_due_date", "on_time")
    assert exported() == {"ana": 5, "bo": 5}


def test_a_penalty_needs_no_due_date_where_everyone_has_their_own(lab):
    lab.settings.late = replace(LATE, due=None)
    Path("lab/extensions.csv").write_text("student_id,due\nana,2026-03-06 12:00\nbo,2026-03-08\n")
    grade(gradescope(ana=7, bo=7))
    assert exported() == {"ana": 4.5, "bo": 5}


def test_a_late_student_in_a_gradescope_export_waits_for_word_of_an_extension(lab):
    lab.settings.late = LATE
    extend("bo,3,")
    grade(gradescope(ana=3, bo=6, cy=6))
    assert (exported(), waiting()) == ({"ana": 5, "bo": 5}, {"unknown_extension": ["cy"]})
    settle("out", "unknown_extension", "late")
    assert exported()["cy"] == 4


def test_a_result_that_cannot_be_brought_up_to_date_waits(lab):
    grade(CLASS)
    for copy in Path("out/.autograder/attempts").iterdir():
        copy.write_bytes(b"cut short")
    lab.edit(0, points=4.5)
    grade(lone_file("cy.ipynb", notebook(1)))
    assert waiting() == {"out_of_date": ["ana", "bo"]}
    settle("out", "out_of_date", "accept")
    assert exported() == {"ana": 4, "cy": 1}
    assert "worth more points" in grade_of("bo").questions[0].review_reason


def test_settle_needs_a_gradebook(tmp_path):
    with pytest.raises(AutograderError, match="holds no grades"):
        autograder.settle(tmp_path)

"""A person's work when the assignment is edited, moved or refused."""

from pathlib import Path

import pytest
from msgspec.structs import replace

from autograder import AutograderError, settle
from autograder.errors import AssignmentError
from autograder.gradebook.store import Gradebook
from autograder.records.outline import RubricItem
from tests.classroom.term import download, exported, grade, grade_of, history, mark, waiting
from tests.gradebook.records import RUBRIC
from tests.platforms.downloads import notebook

CLASS = {f"{id}.ipynb": notebook(0, answer=f"Says {id}?") for id in ("ana", "bo")}
PROMPT = "Why is the error on the training rows lower than on the others?"


@pytest.fixture
def marked(lab):
    """Of 3 points, ana has 2 by the rubric and bo has a typed 3."""
    lab.edit(1, prompt=PROMPT)
    grade(CLASS)
    mark("ana", "why", rubric_items=(1,), comment="Well put")
    mark("bo", "why", override=3)
    return lab


def files_in(folder):
    return {path: path.is_file() and path.read_bytes() for path in Path(folder).rglob("*")}


@pytest.mark.parametrize(
    ("points", "decision", "expected"),
    [
        (1.5, "scale", {"ana": 1, "bo": 1.5}),
        (1.5, "keep", {"ana": 1.5, "bo": 1.5}),
        (12, "scale", {"ana": 8, "bo": 12}),
        (12, "keep", {"ana": 2, "bo": 3}),
        (12, "clear", {}),
    ],
)
def test_marks_made_under_other_points_wait(marked, points, decision, expected):
    marked.edit(1, points=points)
    grade(CLASS)
    assert (exported(), waiting()) == ({}, {"points_changed": ["ana", "bo"]})
    assert "marked out of 3" in grade_of("ana").holds[0]
    settle("out", "points_changed", decision)
    assert (exported(), waiting()) == (expected, {})
    assert "score: 3" in history("bo")[0].before
    assert grade_of("ana").questions[1].mark.comment == "Well put"


def test_an_override_above_the_new_points_is_not_extra_credit(marked):
    mark("ana", "fit", override=6, reason="Fair")
    marked.edit(0, points=3)
    grade(CLASS)
    assert exported() == {"bo": 3}
    with pytest.raises(AutograderError, match="from 0 to 3"):
        mark("ana", "fit", override=6, reason="Fair")


def test_restoring_the_points_ends_the_wait(marked):
    for points in (12, 5, 3):
        marked.edit(1, points=points)
        grade(CLASS)
    assert exported() == {"ana": 2, "bo": 3}


def test_no_marks_stay_no_marks_on_any_scale(marked):
    mark("bo", "why", override=0)
    marked.edit(1, points=12)
    grade(CLASS)
    assert exported() == {"bo": 0}


def test_marks_follow_a_rubric_that_changed_in_step_with_the_points(marked):
    marked.edit(1, points=6, rubric=tuple(replace(i, points=2 * i.points) for i in RUBRIC))
    grade(CLASS)
    assert (exported(), waiting()) == ({"ana": 4}, {"points_changed": ["bo"]})


def test_marks_wait_where_more_points_came_with_an_item_that_nobody_judged(marked):
    marked.edit(1, points=6, rubric=(*RUBRIC, RubricItem("Proposes a remedy", 3)))
    grade(CLASS)
    assert waiting() == {"points_changed": ["ana", "bo"]}


def test_marks_follow_an_item_that_was_reworded_and_given_other_points(marked):
    marked.edit(1, rubric=(RUBRIC[1], RubricItem("Names the real cause", 1.5)))
    grade(CLASS)
    assert exported() == {"ana": 1.5, "bo": 3}
    assert [entry.text for entry in grade_of("ana").questions[1].rubric] == ["Names the real cause"]


@pytest.mark.parametrize(
    ("rubric", "cause", "kept"),
    [
        ((RubricItem("Uses a plot", 1.5), RUBRIC[1]), 'has become "Uses a plot"', 1.5),
        ((RUBRIC[1],), "has left the master", 2),
    ],
)
def test_marks_wait_where_their_item_was_replaced_or_removed(marked, rubric, cause, kept):
    marked.edit(1, rubric=rubric)
    grade(CLASS)
    assert exported() == {"bo": 3}
    assert cause in grade_of("ana").holds[0]
    settle("out", "rubric_changed", "keep")
    assert exported()["ana"] == kept


@pytest.mark.parametrize("rubric", [(RubricItem("Uses a plot", 1.5), RUBRIC[1]), RUBRIC[1:], ()])
def test_restoring_the_rubric_ends_the_wait(marked, rubric):
    for items in (rubric, RUBRIC):
        marked.edit(1, rubric=items)
        grade(CLASS)
    assert exported() == {"ana": 2, "bo": 3}


def test_marks_wait_where_a_rubric_of_deductions_gains_a_positive_item(lab):
    lab.edit(1, rubric=(RubricItem("Vague", -1),))
    grade(CLASS)
    mark("ana", "why", rubric_items=(1,))
    lab.edit(1, rubric=(RubricItem("Vague", -1), RubricItem("Original", 1)))
    grade(CLASS)
    assert "from 2 to 0" in grade_of("ana").holds[0]


def test_marks_rubrics_comments_and_history_follow_a_renamed_question(marked):
    mark("ana", "fit", override=5, reason="Fair")
    with Gradebook(Path("out")) as book:
        book.add_saved_comment("why", "Say more")
        book.add_rubric_entry("why", "Has an example", 0.5)
    marked.edit(0, name="train")
    marked.edit(1, name="explain", title="Explain")
    assert "The marks of question why went to explain." in grade(CLASS).notices
    assert exported() == {"ana": 7, "bo": 3}
    with Gradebook(Path("out")) as book:
        assert [comment.text for comment in book.saved_comments("explain")] == ["Say more"]
        assert len(book.rubric("explain")) == len(book.rubric()) == 3
    assert [c.question for c in history("bo") if c.action == "marked"] == ["explain"]


def test_marks_follow_the_question_and_not_its_name(marked):
    marked.edit(2, name="other")
    marked.edit(1, name="bonus")
    marked.edit(2, name="why")
    grade(CLASS)
    assert [(q.name, q.score) for q in grade_of("bo").questions[1:]] == [("bonus", 3), ("why", 0)]


@pytest.mark.parametrize("name", ["why", "ethics"])
def test_marks_wait_where_another_question_took_the_place_of_theirs(marked, name):
    marked.edit(1, name=name, title="Ethics", prompt="Whom could this model harm?")
    grade(CLASS, same_assignment=True)
    assert waiting() == {"question_changed": ["ana", "bo"]}
    assert 'marked as why ("Why")' in grade_of("ana").holds[0]
    settle("out", "question_changed", "keep", student="ana")
    settle("out", "question_changed", "clear")
    assert (exported(), grade_of("bo").questions[1].mark.override) == ({"ana": 2}, None)


def test_the_marks_of_a_removed_question_return_with_it(marked):
    fit, why, bonus = marked.outline.questions
    marked.ask(fit, bonus)
    assert "why left the assignment" in grade(CLASS).notices[0]
    assert exported() == {"ana": 0, "bo": 0}
    marked.ask(fit, why, bonus)
    marked.edit(1, name="explain")
    grade(CLASS)
    assert exported() == {"ana": 2, "bo": 3}


def test_a_changed_answer_can_be_settled_for_the_class(marked):
    grade({f"{id}.ipynb": notebook(0, answer="Something else?") for id in ("ana", "bo")})
    assert waiting() == {"answer_changed": ["ana", "bo"]}
    settle("out", "answer_changed", "keep")
    assert exported() == {"ana": 2, "bo": 3}


def test_scores_given_by_hand_wait_when_another_unreadable_file_comes(lab):
    grade({"ana/lab.pdf": "first", "bo/lab.ipynb": notebook()})
    for question in ("fit", "why", "bonus"):
        mark("ana", question, override=1, reason="Read the PDF")
    lab.version = "v2"
    grade({"bo/lab.ipynb": notebook(), "cy/lab.ipynb": notebook()})
    assert exported()["ana"] == 3
    grade({"ana/lab.pdf": "second", "bo/lab.ipynb": notebook()})
    assert waiting() == {"answer_changed": ["ana"]}


def test_a_renamed_and_edited_assignment_keeps_its_marks(marked):
    code = (*marked.outline.template_code, "# One more comment\nprint(fit)")
    marked.outline = replace(marked.outline, name="lab-final", title="New", template_code=code)
    marked.version = "v2"
    grade(CLASS)
    assert exported() == {"ana": 2, "bo": 3}


def test_another_assignment_in_a_folder_of_the_same_name_is_refused(marked):
    marked.outline = replace(marked.outline, template_code=("import pandas as pd\ntree = ?",))
    marked.edit(1, prompt="How deep should the tree be?")
    before = files_in("out")
    with pytest.raises(AutograderError, match="--same-assignment"):
        grade(CLASS)
    assert files_in("out") == before


def test_a_retitled_copy_with_another_question_is_refused(marked):
    marked.outline = replace(marked.outline, title="Lab 3")
    marked.edit(1, prompt="How deep should the tree be?")
    with pytest.raises(AutograderError, match="--same-assignment"):
        grade(CLASS)


def refuse(submissions):
    raise AssignmentError("The solution loses points.")
    yield


def test_a_run_that_the_grader_refuses_changes_nothing(marked, command):
    marked.edit(1, points=12)
    marked.grade = refuse
    before, source = files_in("out"), download({"cy.ipynb": notebook()})
    command("grade", "lab", source, "--out", "out", "--drop-missing", status=2)
    assert files_in("out") == before
    assert exported() == {"ana": 2, "bo": 3}


@pytest.mark.parametrize("options", [[], ["--choose", "zed=a.ipynb"], ["--student", "zed"]])
def test_a_refused_run_leaves_no_folder(lab, command, options):
    lab.grade = refuse
    command("grade", "lab", download(CLASS), "--out", "term/out", *options, status=2)
    assert not Path("term").exists()


def test_a_run_that_stops_after_saving_is_not_reported_as_a_refusal(lab, command):
    def grade_one(submissions, grade_all=lab.grade):
        yield next(grade_all(submissions))
        raise AutograderError("The cluster is gone.")

    lab.grade = grade_one
    assert "so far are saved" in command("grade", "lab", download(CLASS), "--out", "out", status=1)

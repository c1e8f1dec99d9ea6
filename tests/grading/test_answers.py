"""What a student is told, and what an unfinished cell can and cannot earn."""

import shutil

from autograder.assignment.load import load_assignment
from autograder.grading.grader import Grader
from tests.notebooks import code, edit, grade_cells, insert_after, scores, solution_cells


def said(result, name):
    (question,) = (question for question in result.questions if question.name == name)
    return [check.feedback.summary for check in question.checks if check.feedback]


def test_an_unfilled_blank_is_named(scaffold_grader, tmp_path):
    cells = edit(solution_cells(scaffold_grader.assignment), "alpha = 1.0", "alpha = ?")
    result = grade_cells(scaffold_grader, cells, tmp_path)
    assert scores(result) == {"clean": 2, "model": 0, "reflect": None}
    assert said(result, "model")[:2] == ["alpha in question 2 is still ?"] * 2
    assert "SyntaxError" not in str(result)


def test_a_blank_is_named_from_the_later_question_that_needs_it(scaffold_grader, tmp_path):
    cells = solution_cells(scaffold_grader.assignment, left_blank=["clean"])
    result = grade_cells(scaffold_grader, cells, tmp_path)
    assert "clean_trips in question 1 is still ?" in said(result, "model")


def test_a_value_from_an_earlier_question_earns_nothing(scaffold_grader, tmp_path):
    cells = edit(solution_cells(scaffold_grader.assignment), "alpha = 1.0", "alpha = 1 / 0")
    insert_after(cells, "clean_trips = ", code("alpha = 5"))
    assert scores(grade_cells(scaffold_grader, cells, tmp_path))["model"] == 0


def test_a_failed_scratch_cell_does_not_spoil_a_good_answer(scaffold_grader, tmp_path):
    cells = insert_after(solution_cells(scaffold_grader.assignment), "alpha = ", code("alpha = ?"))
    assert scores(grade_cells(scaffold_grader, cells, tmp_path))["model"] == 6


def test_a_metric_on_the_ramp_earns_part_of_the_points(scaffold_grader, tmp_path):
    cells = solution_cells(scaffold_grader.assignment)
    edit(cells, "model.predict(to_features(rows))", "model.predict(to_features(rows)) + 4")
    hidden = grade_cells(scaffold_grader, cells, tmp_path).questions[1].checks[-1]
    assert hidden.status == "partial"
    assert hidden.score == round(4 * (6 - hidden.metrics[0].value) / 2, 2)


def test_a_locked_cell_runs_as_the_instructor_wrote_it(scaffold_grader, tmp_path):
    cells = edit(solution_cells(scaffold_grader.assignment), "data/trips.csv", "nowhere.csv")
    result = grade_cells(scaffold_grader, cells, tmp_path)
    assert scores(result)["model"] == 6
    assert any("locked" in line for line in result.adaptations)


def test_grading_needs_no_earlier_build(scaffold_copy, tmp_path):
    (scaffold_copy / "expected.json").unlink()
    shutil.rmtree(scaffold_copy / "holdout")
    with Grader(load_assignment(scaffold_copy)) as grader:
        cells = solution_cells(grader.assignment)
        edit(cells, 'subset=["minutes"])', 'subset=["minutes"])[1:]')
        assert said(grade_cells(grader, cells, tmp_path), "clean")[0] == (
            "clean_trips has too few rows."
        )


def test_the_right_number_of_wrong_rows_earns_only_the_public_point(scaffold_grader, tmp_path):
    cells = solution_cells(scaffold_grader.assignment)
    edit(cells, 'subset=["minutes"])', 'subset=["minutes"]).assign(stops=1)')
    result = grade_cells(scaffold_grader, cells, tmp_path)
    assert scores(result)["clean"] == 1
    assert said(result, "clean") == ["clean_trips has wrong values."]


def test_a_picture_pasted_into_a_written_answer_is_kept(scaffold_grader, tmp_path):
    cells = solution_cells(scaffold_grader.assignment)
    pasted = {"my plot.png": {"image/png": ["aGVs\n", "bG8="]}}
    cells[-1] |= {"source": "![curve](attachment:my%20plot.png)", "attachments": pasted}
    result = grade_cells(scaffold_grader, cells, tmp_path)
    assert result.cells[-1].source == "![curve](data:image/png;base64,aGVsbG8=)"


def test_the_inputs_of_a_parametrized_hidden_check_stay_hidden(scaffold_copy, tmp_path):
    with (scaffold_copy / "checks/hidden.py").open("a") as checks:
        checks.write(
            '\n@pytest.mark.question("model")\n@pytest.mark.parametrize("top", [98765, 87654])\n'
            'def test_below(student, top):\n    assert student["alpha"] < top\n'
        )
    with Grader(load_assignment(scaffold_copy)) as grader:
        result = grade_cells(grader, solution_cells(grader.assignment), tmp_path)
    assert [check.title for check in result.questions[1].checks[-2:]] == ["Below [1]", "Below [2]"]
    assert "98765" not in str(result.questions)

"""Finding the questions of a notebook, and what is then run."""

import pytest

from autograder.assignment.load import load_assignment
from tests.grading.course import plan_of, solved, write_assignment
from tests.grading.other_tools import courses
from tests.notebooks import code, edit, index_of, insert_after, solution_cells


def sources(plan, question):
    return [cell.source for cell in plan.cells_of(question) if cell.kind == "code"]


def without(cells, *texts):
    return [cell for cell in cells if not any(text in "".join(cell["source"]) for text in texts)]


def test_a_question_runs_from_its_heading_to_its_check(assignment):
    plan = plan_of(assignment, solved(assignment))
    assert sources(plan, "size") == ["size = len(rows)", 'check("size")']
    assert [place.question for place in plan.places(["count", "size"])] == ["size", "count"]


def test_without_a_check_cell_it_ends_before_the_templates_next_cell(assignment):
    plan = plan_of(assignment, without(solved(assignment), "check("))
    assert sources(plan, "size") == ["size = len(rows)"]
    assert not plan.spans["size"].doubt


def test_an_answer_below_its_check_is_inside_the_question(assignment):
    cells = edit(solved(assignment), "size = len(rows)", "size = ?")
    insert_after(cells, 'check("size")', code("size = 3"))
    assert sources(plan_of(assignment, cells), "size")[-1] == "size = 3"


def test_a_question_that_stands_twice_is_in_doubt(assignment):
    cells = solved(assignment)
    cells.append(cells[index_of(cells, "question: size")])
    assert "more than once" in plan_of(assignment, cells).spans["size"].doubt


@pytest.mark.parametrize(
    ("old", "new", "added"),
    [
        ("rows = [", "import math\nrows = [", ["import math"]),
        (
            "print(rows)",
            "print(rows)\ndef half(x):\n    return x / 2",
            ["def half(x):\n    return x / 2"],
        ),
        ("print(rows)", "print(rows)\nprint('mine')", ["print('mine')"]),
        ("[1, 2, 3]", "[1]\nimport os", ["import os"]),
        ("[1, 2, 3]", "[1, 2, 3]\nrows[0] = 7", []),
        ("print(rows)", "print(rows, 'edited')", []),
        ("print(rows)", "print(rows", []),
    ],
)
def test_a_locked_cell_runs_its_original_and_then_what_was_added(assignment, old, new, added):
    original = next(cell.template for cell in assignment.cells if cell.locked)
    plan = plan_of(assignment, edit(solved(assignment), old, new))
    assert plan.cells[1].source == "\n".join([original, *added])
    assert "Cell 2 is locked" in plan.adaptations[0]


def test_a_package_in_data_is_provided_whole(tmp_path):
    assignment = write_assignment(tmp_path)
    for name in ("__init__.py", "__pycache__/x.pyc", ".DS_Store"):
        (tmp_path / "data/pkg" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "data/pkg" / name).touch()
    assert list(plan_of(assignment, []).files) == ["data/pkg/__init__.py"]
    assert list(assignment.located(lambda file: file.beside_notebook and file.received)) == [
        "data/pkg/__init__.py"
    ]


def test_an_otter_question_without_its_check_cell_is_also_tested_at_the_end(tmp_path):
    assignment = load_assignment(courses.otter_course(tmp_path))
    plan = plan_of(assignment, without(solution_cells(assignment), 'grader.check("total")'))
    ends = [place.end for place in plan.places(["total"])]
    assert ends == [plan.spans["total"].end, len(plan.cells)]
    assert len(plan.places(["square"])) == 1


def test_a_deleted_nbgrader_test_goes_back_after_its_answer(tmp_path):
    assignment = load_assignment(courses.nbgrader_course(tmp_path))
    plan = plan_of(assignment, without(solution_cells(assignment), "len(found)"))
    answer, test = sources(plan, "evens")
    assert "evens = " in answer
    assert test.endswith("len(found)")
    (place,) = plan.places(["evens"])
    assert place.copy_at == place.end - 1

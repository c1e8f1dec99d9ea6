"""solutions/, student_templates/ and expected.json are what `build` makes of assignments/."""

import json
import shutil
from pathlib import Path

import pytest

import autograder
from autograder.assignment.load import load_assignment
from autograder.assignment.notebooks import solution_draft
from autograder.authoring.student_bundle import student_files
from autograder.grading.grader import Grader

COURSE = Path(__file__).parents[2]
NAMES = sorted(path.name for path in (COURSE / "assignments").iterdir())


@pytest.mark.parametrize("name", NAMES)
def test_generated_files_have_not_drifted(name):
    with Grader(load_assignment(COURSE / "assignments" / name)) as grader:
        assignment = grader.assignment
        grader.run_solution()  # raises unless it earns full marks
        expected = grader.expected
    advice = f"run: autograder build assignments/{name}"
    stored = (COURSE / "assignments" / name / "expected.json").read_bytes()
    assert json.loads(stored) == json.loads(expected.to_json()), advice
    notebook = f"{name}.ipynb"
    template = (COURSE / "student_templates" / name / notebook).read_bytes()
    assert template == student_files(assignment, expected)[notebook], advice
    cells = json.loads((COURSE / "solutions" / name / notebook).read_bytes())["cells"]
    solved = [source for _, source in solution_draft(assignment)]
    assert ["".join(cell["source"]) for cell in cells] == solved, advice
    assert any("image/png" in str(cell.get("outputs")) for cell in cells)


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
def test_every_answer_gets_its_outcome(name, tmp_path):
    said = []
    copy = shutil.copytree(COURSE / "assignments" / name, tmp_path / name)
    autograder.build(copy, tmp_path / "dist", report=said.append)
    assert not [line for line in said if "was not tried" in line]
    assert "A question left blank costs no other question a point." in said

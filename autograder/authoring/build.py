"""`autograder build`: from one master to everything that is handed out, once it is proved."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from autograder.assignment.data import refresh_data, write_if_changed
from autograder.assignment.expected import EXPECTED_FILE, read_expected
from autograder.assignment.load import load_assignment, load_settings
from autograder.assignment.model import Assignment
from autograder.assignment.notebooks import solution_draft, to_notebook
from autograder.authoring.answers import read_answers
from autograder.authoring.course_copies import update_course_copies
from autograder.authoring.footprint import measuring
from autograder.authoring.foreign_proofs import findings, leak_findings
from autograder.authoring.gradescope_bundle import advice, gradescope_zip, needs
from autograder.authoring.leaks import require_no_leak
from autograder.authoring.otter_bundle import require_otter, write_otter_bundle
from autograder.authoring.proofs import prove
from autograder.authoring.student_bundle import student_files, student_zip
from autograder.errors import AutograderError
from autograder.grading.grader import Grader
from autograder.records.outline import Outline
from autograder.records.results import SubmissionResult
from autograder.reports.inline import inline_result


@dataclass(frozen=True)
class Build:
    outline: Outline
    folder: Path
    student_zip: Path
    gradescope_zip: Path
    template: Path
    samples: Path  # the solution, the template and every entry of answers/


def build(
    assignment: str | Path,
    out: str | Path = "dist",
    *,
    otter: bool = False,
    report: Callable[[str], None] = lambda line: None,
) -> Build:
    """Writes to `out`/<name>/, and only if every proof holds. `report` is told of each step.

    `otter` adds the folder otter/, for a course that grades with Otter.
    """
    source = Path(assignment)
    if otter and source.is_file():
        raise AutograderError("--otter takes an assignment's folder, not another tool's notebook.")
    if otter:
        require_otter()
    for path in [] if source.is_file() else refresh_data(source, load_settings(source)):
        report(f"{path} has changed. Its checksum is updated: review its origin and licence.")
    with Grader(load_assignment(source), sandbox=False) as grader:
        loaded = grader.assignment
        answers = read_answers(loaded)
        with measuring() as footprint:
            solved = grader.run_solution()
        expected = grader.expected
        received = student_files(loaded.without_hidden_tests(), expected)
        if loaded.foreign:
            for line in chain(findings(grader, solved), leak_findings(loaded, received)):
                report(line)
        else:
            report(f"The solution earns all {loaded.outline.auto_max:g} autograded points.")
            for adaptation in solved.adaptations:
                report(f"The solution needed help that Jupyter will not give: {adaptation}")
            require_no_leak(loaded, received)
            report("Students receive no solution, hidden check, holdout row or saved output.")
            prove(grader, answers, report)

    folder, notebook = Path(out) / loaded.name, f"{loaded.name}.ipynb"
    needed = needs(loaded, footprint)
    for_gradescope = gradescope_zip(loaded, expected, solved, needed.minutes)  # which may refuse
    solution = _executed_solution(loaded, solved)
    samples = {name: to_notebook(draft) for name, (_, draft) in answers.items()}
    samples |= {"solution": solution, "template": received[notebook]}
    for earlier in (folder / "samples").glob("*.ipynb"):
        earlier.unlink()
    for name, content in samples.items():
        write_if_changed(folder / "samples" / f"{name}.ipynb", content)
    write_if_changed(folder / notebook, received[notebook])
    write_if_changed(folder / "student.zip", student_zip(loaded, received))
    write_if_changed(folder / "gradescope.zip", for_gradescope)
    report(advice(needed, footprint))
    if otter:
        write_otter_bundle(loaded, expected, received, solved, folder / "otter")
        report(f"For Otter, use student.zip and autograder.zip in {folder / 'otter'}.")
    if not loaded.foreign:  # another tool's folder is left as it is
        update_course_copies(loaded, received, solution, read_expected(loaded) is None)
        write_if_changed(loaded.root / EXPECTED_FILE, expected.to_json())
    return Build(
        outline=loaded.outline,
        folder=folder,
        student_zip=folder / "student.zip",
        gradescope_zip=folder / "gradescope.zip",
        template=folder / notebook,
        samples=folder / "samples",
    )


def _executed_solution(assignment: Assignment, result: SubmissionResult) -> bytes:
    draft = solution_draft(assignment)
    outputs: dict[int, list[Any]] = {cell.number: cell.outputs for cell in result.cells}
    found = {question.name: question for question in result.questions}
    for number, (cell, _) in enumerate(draft, 1):
        if cell.role == "check" and cell.question:
            shown = inline_result(assignment.question(cell.question), found[cell.question])
            outputs[number] = [{"output_type": "display_data", "data": shown, "metadata": {}}]
    return to_notebook(draft, outputs)

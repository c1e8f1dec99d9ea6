"""`autograder build`: from one master to everything that is handed out, once it is proved."""

import textwrap
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from autograder.assignment.data import (
    files_to_remember_cuts,
    refresh_data,
    tables_with_equal_rows_apart,
)
from autograder.assignment.expected import EXPECTED_FILE, read_expected
from autograder.assignment.load import load_assignment, load_settings
from autograder.assignment.model import Assignment
from autograder.assignment.notebooks import solution_draft, to_notebook
from autograder.authoring.answers import read_answers
from autograder.authoring.course_copies import course_copies, link_data, others_among_templates
from autograder.authoring.gradescope_bundle import advice, gradescope_zip, needs
from autograder.authoring.leaks import (
    files_in,
    in_unread_formats,
    leak_findings,
    require_no_leak,
    require_no_stray_marker,
)
from autograder.authoring.otter_bundle import otter_bundle, require_otter
from autograder.authoring.proofs import prove, solution_findings
from autograder.authoring.student_bundle import starters, student_files, student_zip
from autograder.errors import AutograderError
from autograder.files import write_errors, write_together
from autograder.grading.grader import Grader
from autograder.records.outline import Outline
from autograder.records.results import SubmissionResult
from autograder.reports.inline import inline_result
from autograder.runtime.host.usage import measuring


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
    new_cut: bool = False,
    report: Callable[[str], None] = lambda line: None,
) -> Build:
    """Writes to `out`/<name>/, and only if every proof holds. `report` is told of each step.

    `otter` adds the folder otter/, for a course that grades with Otter. `new_cut` forgets which
    rows earlier builds handed out, for a class that has none of them.
    """
    source = Path(assignment)
    if otter and source.is_file():
        raise AutograderError("--otter takes an assignment's folder, not another tool's notebook.")
    if otter:
        require_otter()
    if not source.is_file():
        for notice in refresh_data(source, load_settings(source), new_cut=new_cut):
            report(notice)
    unchecked = load_assignment(source)
    require_no_stray_marker(unchecked)
    with Grader(unchecked, sandbox=False) as grader:
        loaded = grader.assignment
        answers = read_answers(loaded)
        with measuring() as footprint:
            solved = grader.run_solution()
        expected = grader.expected
        received = student_files(loaded, expected)
        for_students = student_zip(loaded, received)
        handed_out = files_in(for_students) | dict(others_among_templates(loaded, received))
        require_no_leak(loaded, handed_out)
        for line in chain(
            solution_findings(loaded, solved),
            leak_findings(loaded, received),
            _remarks_on_files(loaded, handed_out),
        ):
            report(line)
        prove(grader, solved, answers, report)
    folder, notebook = Path(out) / loaded.name, loaded.notebook_name
    built = Build(
        outline=loaded.outline,
        folder=folder,
        student_zip=folder / "student.zip",
        gradescope_zip=folder / "gradescope.zip",
        template=folder / notebook,
        samples=folder / "samples",
    )
    needed = needs(loaded, footprint)
    solution = _executed_solution(loaded, solved)
    samples = {name: to_notebook(draft) for name, (_, draft) in answers.items()}
    samples |= {"solution": solution, "template": received[notebook]}
    files: dict[Path, bytes] = {}
    if not loaded.other_tool:  # another tool's folder is left as it is
        # First, so that no student.zip ever exists whose rows are not remembered.
        files |= files_to_remember_cuts(loaded.root, loaded.settings)
        files |= course_copies(loaded, received, solution, read_expected(loaded) is None)
        files[loaded.root / EXPECTED_FILE] = expected.to_json()
    files |= {built.samples / f"{name}.ipynb": sample for name, sample in samples.items()}
    files[built.template] = received[notebook]
    files[built.student_zip] = for_students
    files[built.gradescope_zip] = gradescope_zip(loaded, expected, solved, needed.minutes)
    if otter:
        edition = otter_bundle(loaded, expected, received, solved)
        require_no_leak(loaded, files_in(edition["student.zip"]))
        files |= {folder / "otter" / name: content for name, content in edition.items()}

    write_together(files)
    link_data(loaded)
    for earlier in set(built.samples.glob("*.ipynb")) - files.keys():
        with write_errors(earlier):
            earlier.unlink()
    report(advice(needed, footprint))
    if otter:
        report(f"For Otter, use student.zip and autograder.zip in {folder / 'otter'}.")
    elif (folder / "otter").exists():
        report(f"{folder / 'otter'} is from an earlier build. Add --otter to bring it up to date.")
    return built


def _remarks_on_files(assignment: Assignment, handed_out: Mapping[str, bytes]) -> Iterator[str]:
    for name, starter in starters(assignment).items():
        if starter is None:
            yield (
                f"Students complete {name}, and yours has no blank, so they do not receive it. "
                'To give them a starter, put "# BEGIN SOLUTION" and "# END SOLUTION" in it.'
            )
    for name in tables_with_equal_rows_apart(assignment.root, assignment.settings):
        yield f"{name} has more rows than its values can form, so equal rows are separate cases."
    if unread := in_unread_formats(handed_out):
        named = textwrap.shorten(", ".join(unread), 200, placeholder=" and more")
        yield f"These were searched only as bytes, so check what they hold yourself: {named}"


def _executed_solution(assignment: Assignment, result: SubmissionResult) -> bytes:
    draft = solution_draft(assignment)
    outputs: dict[int, list[Any]] = {cell.number: cell.outputs for cell in result.cells}
    found = {question.name: question for question in result.questions}
    for number, (cell, _) in enumerate(draft, 1):
        if cell.role == "check" and cell.question:
            shown = inline_result(assignment.outline, found[cell.question])
            outputs[number] = [{"output_type": "display_data", "data": shown, "metadata": {}}]
    return to_notebook(draft, outputs)

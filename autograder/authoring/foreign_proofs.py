"""What a build finds out about an Otter or nbgrader course. It reports, and refuses only leaks."""

import json
import re
import textwrap
from collections.abc import Iterator, Mapping

from autograder.assignment.manifest import MANIFEST_FILE
from autograder.assignment.model import Assignment
from autograder.assignment.notebooks import template_draft
from autograder.authoring.leaks import repeated_secrets
from autograder.errors import AssignmentError
from autograder.grading.grader import Grader
from autograder.grading.solution import explain
from autograder.records.results import SubmissionResult

_MOST_NAMED = 8
_MARKER_LEFT = re.compile(
    r"^\s*#+\s*(BEGIN|START)[ _]+(SOL\w*|HID\w*( \w+)?)\W*$|# ?SOLUTION *$", re.MULTILINE
)


def findings(grader: Grader, solved: SubmissionResult) -> Iterator[str]:
    assignment = grader.assignment
    assert assignment.other_tool
    yield f"Read as a course for {assignment.other_tool.name}."
    yield from assignment.other_tool.notices
    possible = assignment.outline.auto_max
    lost = [q for q in solved.questions if any(check.status != "passed" for check in q.checks)]
    if lost:
        yield (
            f"The solution earns {_earned(solved):g} of {possible:g} autograded points "
            "with the libraries installed here. Students will lose these points too:"
        )
        yield from (f"  {q.name}: {textwrap.shorten(explain(q), 200)}" for q in lost)
    else:
        yield f"The solution earns all {possible:g} autograded points."

    (blank,) = grader.grade([grader.submission_of("template", template_draft(assignment))])
    if blank.problem:
        raise AssignmentError(f"The template could not be graded: {blank.problem}")
    if earning := [question.name for question in blank.questions if question.score]:
        yield f"The template earns {_earned(blank):g} points, in {_some(earning)}."
    else:
        yield "The template earns nothing."


def leak_findings(assignment: Assignment, received: Mapping[str, bytes]) -> Iterator[str]:
    """Text that the course's own tool gives students too is reported. Any other leak raises."""
    for cell in assignment.cells:
        if cell.kind == "code" and (left := _MARKER_LEFT.search(cell.template or "")):
            raise AssignmentError(
                f'{cell.place}: "{left[0].strip()}" would reach students with what it marks. '
                "Spell the marker as its tool documents it."
            )
    given = json.loads(received[MANIFEST_FILE])["assignment"]["foreign"]
    cases = [case for cases in given["tests"].values() for case in cases]
    if given.get("full_cells") or any(case.get("hidden") for case in cases):
        raise AssignmentError(f"{MANIFEST_FILE}, which students receive, holds hidden tests.")
    yield "Students receive no solution region, hidden test or saved output."
    places = [what for what, _, _ in repeated_secrets(assignment, received)]
    if numbers := list(dict.fromkeys(re.findall(r", cell (\d+)", " ".join(places)))):
        yield (
            f"The solution in cell {_some(numbers)} repeats text that students receive in another "
            "cell, test or file, as they do with the course's own tool."
        )


def _earned(result: SubmissionResult) -> float:
    return round(sum(check.score for q in result.questions for check in q.checks), 4)


def _some(names: list[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more

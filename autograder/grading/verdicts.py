"""From check results and executed cells to each question's result."""

import re
from collections.abc import Sequence

from autograder.assignment import wording
from autograder.checks.failure import shorten
from autograder.grading.plan import Plan
from autograder.kernel.bindings import bound_names
from autograder.kernel.blanks import find_blanks
from autograder.records.outline import Question
from autograder.records.results import Cell, CheckResult, QuestionResult

_MOST_NOTES = 10
_LOOKS_LIKE_CODE = re.compile(r"^(?:def \w+\(|[\w.\[\]\"']+ = \S)", re.MULTILINE)


def note_errors(cells: Sequence[Cell]) -> None:
    for cell in cells:
        errors = [output for output in cell.outputs if output.get("output_type") == "error"]
        if errors and not cell.problem:
            name, text = errors[-1].get("ename"), errors[-1].get("evalue")
            is_blank = name == "UnfilledBlank"
            cell.problem = shorten(f"{text}" if is_blank else f"It raised {name}: {text}")


def judge_autograded(
    question: Question, plan: Plan, checks: tuple[CheckResult, ...]
) -> QuestionResult:
    perfect = all(check.status == "passed" for check in checks)
    broken = [check.title for check in checks if check.status == "error"]
    reason = f'The check "{broken[0]}" broke on this answer.' if broken else ""
    reason = reason or ("" if perfect else plan.spans[question.name].doubt)
    return QuestionResult(
        name=question.name,
        score=None if reason else round(sum(check.score for check in checks), 6),
        review_reason=reason,
        checks=checks,
        notes=() if perfect else _notes(question, plan),
    )


def judge_written(question: Question, plan: Plan) -> QuestionResult:
    span = plan.spans[question.name]
    answer = tuple(cell.number for cell in plan.cells[span.start : span.end] if _is_answer(cell))
    if answer or span.doubt:
        reason = span.doubt or "A written answer awaits marking."
        return QuestionResult(
            name=question.name, score=None, review_reason=reason, answer_cells=answer
        )
    return QuestionResult(name=question.name, score=0, notes=("No answer was written.",))


def _is_answer(cell: Cell) -> bool:
    return not cell.provided and cell.source.strip() not in ("", wording.WRITTEN_PLACEHOLDER)


def _notes(question: Question, plan: Plan) -> tuple[str, ...]:
    span, notes = plan.spans[question.name], []
    if span.start == span.end:
        return ("This question was not found in the notebook.",)
    for cell in plan.cells[span.start : span.end]:
        if cell.kind == "markdown":
            if (
                not cell.provided
                and _LOOKS_LIKE_CODE.search(cell.source)
                and bound_names(cell.source)
            ):
                notes.append(
                    f"Cell {cell.number} holds code but is a text cell, so it was not run."
                )
        elif blanks := find_blanks(cell.source):
            notes += [f"{blank.label} in question {question.number} is still ?" for blank in blanks]
        elif cell.problem:
            notes.append(f"Cell {cell.number} did not finish. {cell.problem}")
    return tuple(dict.fromkeys(notes))[:_MOST_NOTES]

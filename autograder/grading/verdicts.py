"""From check results and executed cells to each question's result."""

import re
from collections.abc import Sequence

from autograder.assignment import wording
from autograder.checks.failure import shorten
from autograder.grading.layout import Span
from autograder.grading.plan import Plan
from autograder.notebook.code import bound_names, find_blanks
from autograder.records.outline import Question
from autograder.records.results import AWAITS_MARKING, Cell, CheckResult, QuestionResult

_MOST_NOTES = 10
_CELL_FILE = re.compile(r"(?<=\()\d+\.py, (?=line \d+\)$)")  # as a SyntaxError names its cell
_LOOKS_LIKE_CODE = re.compile(r"^(?:def \w+\(|[\w.\[\]\"']+ = \S)", re.MULTILINE)


def note_errors(cells: Sequence[Cell]) -> None:
    for cell in cells:
        errors = [output for output in cell.outputs if output.get("output_type") == "error"]
        if errors and not cell.problem:
            name, text = errors[-1].get("ename"), _CELL_FILE.sub("", str(errors[-1].get("evalue")))
            is_blank = name == "UnfilledBlank"
            cell.problem = shorten(text if is_blank else f"It raised {name}: {text}")


def judge_autograded(
    question: Question, plan: Plan, checks: tuple[CheckResult, ...]
) -> QuestionResult:
    perfect = all(check.status == "passed" for check in checks)
    broken = [check.title for check in checks if check.status == "error"]
    if broken:
        reason = plan.interruption or f'The check "{broken[0]}" broke on this answer.'
    elif perfect:
        reason = ""
    else:
        reason = plan.spans[question.name].doubt or _lacks_a_module(question, plan, checks)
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
    doubt = span.doubt
    if not answer and (astray := _text_that_may_answer(span, plan)):
        answer, doubt = astray, doubt or "Nothing is under the heading, but this may be the answer."
    return awaiting_marks(question, answer, doubt) if answer or doubt else unanswered(question)


def awaiting_marks(question: Question, answer: tuple[int, ...], doubt: str) -> QuestionResult:
    reason = doubt or AWAITS_MARKING
    return QuestionResult(name=question.name, score=None, review_reason=reason, answer_cells=answer)


def unanswered(question: Question) -> QuestionResult:
    return QuestionResult(name=question.name, score=0, notes=("No answer was written.",))


def _is_answer(cell: Cell) -> bool:
    return not cell.provided and cell.source.strip() not in ("", wording.WRITTEN_PLACEHOLDER)


def _text_that_may_answer(span: Span, plan: Plan) -> tuple[int, ...]:
    """The student's own text elsewhere, unless the place for the answer is plainly untouched."""
    if any(
        c.source.strip() == wording.WRITTEN_PLACEHOLDER for c in plan.cells[span.start : span.end]
    ):
        return ()
    return tuple(cell.number for cell in plan.cells if cell.kind == "markdown" and _is_answer(cell))


def _lacks_a_module(question: Question, plan: Plan, checks: Sequence[CheckResult]) -> str:
    """A right answer may rest on a library, or a helper file, that only the student has."""
    if not plan.missing_modules:
        return ""
    span = plan.spans[question.name]
    if any(c.kind == "code" and find_blanks(c.source) for c in plan.cells[span.start : span.end]):
        return ""
    told = [f"{check.feedback} {check.staff_detail}" for check in checks]
    if any("NameError" in text for text in told):
        return f"The answer may need {plan.missing_modules[0]}, which the grader lacks."
    return ""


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

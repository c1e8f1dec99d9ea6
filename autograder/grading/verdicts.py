"""From check results and executed cells to each question's score, and the reasons to wait."""

import itertools
import re
from collections.abc import Collection, Iterable, Iterator, Sequence

from autograder.grading.layout import OURS
from autograder.grading.plan import Plan
from autograder.notebook.code import bare_text, bound_names, find_blanks
from autograder.records.holds import Hold
from autograder.records.outline import Question
from autograder.records.results import AWAITS_MARKING, Cell, CheckResult, QuestionResult

_MOST_NOTES = 10
_LOOKS_LIKE_CODE = re.compile(r"^(?:def \w+\(|[\w.\[\]\"']+ = \S)", re.MULTILINE)
_LOOKS_LIKE_PROSE = re.compile(r"^\s*#\s*\w|\b(?:[^\W\d]{1,30}[,.]? ){4}[^\W\d]")
# Lines that any two assignments share.
_COMMONPLACE = re.compile(
    r"\W*$|\s*(?:import |from \S+ import |%|raise NotImplementedError|pass\b)|.*\bcheck\("
    r"|\W*(?:your (?:code|answer) here|(?:type|write) your answer here)",
    re.IGNORECASE,
)
_LEAST_RESEMBLANCE = 0.3  # the share of the template's own lines that an answer to it has


def judge_autograded(
    question: Question, plan: Plan, checks: tuple[CheckResult, ...]
) -> QuestionResult:
    if all(check.status == "passed" for check in checks):
        reason, notes = "", []
    else:
        doubt = plan.spans[question.name].doubt
        reason = _broken_check(checks) or doubt or _lacking_module(question, plan, checks)
        notes = list(dict.fromkeys(_notes(question, plan)))
    return QuestionResult(
        name=question.name,
        score=None if reason else round(sum(check.score for check in checks), 6),
        review_reason=reason,
        checks=checks,
        notes=tuple(notes[:_MOST_NOTES]),
    )


def judge_written(question: Question, plan: Plan) -> QuestionResult:
    answer, doubt = _answer_in_place(question, plan), plan.spans[question.name].doubt
    tool = plan.assignment.other_tool
    if not answer and tool and question.name in tool.tasks:  # it is marked whatever the cells hold
        answer = [cell for cell in plan.cells_of(question.name) if cell.number != OURS]
        doubt = doubt or AWAITS_MARKING
    if not answer and (answer := _text_that_may_answer(question, plan)):
        doubt = doubt or "Nothing is under the heading, but this may be the answer."
    if not (answer or doubt):
        return QuestionResult(name=question.name, score=0, notes=("No answer was written.",))
    return QuestionResult(
        name=question.name,
        score=None,
        review_reason=doubt or AWAITS_MARKING,
        answer_cells=tuple(cell.number for cell in answer),
    )


def holds(
    plan: Plan, results: Sequence[QuestionResult], failed_by_solution: Collection[str], machine: str
) -> Iterator[Hold]:
    """Why the points that were lost may not be the student's loss. `machine` is its trouble."""
    checks = [check for result in results for check in result.checks]
    earned, possible = sum(c.score for c in checks), sum(c.points for c in checks)
    if earned <= possible / 2 and _is_other_work(plan):
        cause = "The notebook has little or nothing of the template in it."
        yield Hold(kind="other_assignment", cause=cause)
    if all(check.status == "passed" for check in checks):
        return
    if machine:
        yield Hold(kind="machine", cause=machine)
    if names := ", ".join(plan.missing_files):
        yield Hold(kind="missing_file", cause=f"The student was to hand in {names}, and did not.")
    for result in results:
        lost = sum(c.points - c.score for c in result.checks if c.id in failed_by_solution)
        if lost and _was_attempted(result.name, plan):
            cause = f"The solution itself loses points in {result.name} with the libraries here."
            yield Hold(
                kind="solution_fails", cause=cause, question=result.name, points=round(lost, 6)
            )


def _broken_check(checks: Sequence[CheckResult]) -> str:
    for check in checks:
        if check.status == "error" and check.trouble and check.trouble.kind == "gave_up":
            return check.trouble.detail
        if check.status == "error":
            return f'The check "{check.title}" broke on this answer.'
    return ""


def _lacking_module(question: Question, plan: Plan, checks: Sequence[CheckResult]) -> str:
    """A right answer may rest on a library, or a helper file, that only the student has."""
    code = [cell for cell in plan.cells_of(question.name) if cell.kind == "code"]
    if plan.missing_files or any(find_blanks(cell.source) for cell in code):
        return ""  # a missing file holds the whole submission
    troubles = [check.trouble for check in checks if check.status in ("failed", "partial")]
    if None in troubles:  # a wrong value may be one that a cell did not finish changing
        troubles += [cell.trouble for cell in code]
    for trouble in troubles:
        if trouble and trouble.kind == "missing_module":
            return f"The answer may need {trouble.name or 'a module'}, which the grader lacks."
    return ""


def _notes(question: Question, plan: Plan) -> Iterator[str]:
    if not (cells := plan.cells_of(question.name)):
        yield "This question was not found in the notebook."
    for cell in cells:
        if cell.kind == "markdown":
            is_own_code = not cell.provided and _LOOKS_LIKE_CODE.search(cell.source)
            if is_own_code and bound_names(cell.source):
                yield f"Cell {cell.number} holds code but is a text cell, so it was not run."
        elif blanks := find_blanks(cell.source):
            yield from (f"{b.label} in question {question.number} is still ?" for b in blanks)
        elif cell.problem:
            yield f"Cell {cell.number} did not finish. {cell.problem}"


def _answer_in_place(question: Question, plan: Plan) -> list[Cell]:
    own = [cell for cell in plan.cells_of(question.name) if not cell.provided]
    template = plan.assignment.cells
    asked = [c for c in template if c.question == question.name and c.role == "answer"]
    wants_code = any(cell.kind == "code" and cell.template for cell in asked)
    if wants_code or not plan.has_blank_answer(question.name):
        return own
    # The place for the answer is untouched, so code counts only if it holds the student's words.
    given = _lines(cell.template for cell in template)
    for cell in own:
        lines = (line for line in cell.source.split("\n") if bare_text(line) not in given)
        if cell.kind == "markdown" or any(map(_LOOKS_LIKE_PROSE.search, lines)):
            return own
    return []


def _text_that_may_answer(question: Question, plan: Plan) -> list[Cell]:
    """The student's own text just above the question or, if its place is gone, anywhere."""
    text = [cell for cell in plan.cells if cell.kind == "markdown" and not cell.provided]
    above = reversed(plan.cells[: plan.spans[question.name].start])
    is_own = itertools.takewhile(lambda cell: not (cell.provided and cell.source.strip()), above)
    just_above = {cell.number for cell in is_own}
    candidates = just_above if plan.has_blank_answer(question.name) else {c.number for c in text}
    for other in plan.assignment.questions:
        if other.written and other is not question:
            # The question above keeps its first cell, and may have ended with this one's answer.
            first, *rest = [cell.number for cell in _answer_in_place(other, plan)] or [OURS]
            candidates = candidates - {first} - (set(rest) - just_above)
    return [cell for cell in text if cell.number in candidates]


def _was_attempted(question: str, plan: Plan) -> bool:
    """A test may follow another test, so the answer is the nearest one above the question's end."""
    if any(file.handed_in for file in plan.assignment.file_table()):
        return True
    if any(cell.kind == "code" and not cell.provided for cell in plan.cells_of(question)):
        return True
    for index in reversed(range(plan.spans[question].end)):
        if plan.cells[index].kind == "code" and index in plan.blank_answers:
            return False
        if plan.cells[index].kind == "code" and not plan.cells[index].provided:
            return True
    return False


def _is_other_work(plan: Plan) -> bool:
    """Judged by content, since one course's assignments share question names and cell ids."""
    cells = [cell for cell in plan.cells if cell.number != OURS]
    if all(cell.provided for cell in cells):
        return False  # no work at all is a plain 0
    if all(span.start == span.end for span in plan.spans.values()):
        return True
    kinds = {cell.kind for cell in cells}  # a student may have deleted all of the text
    template = [c for c in plan.assignment.cells if c.id != "setup" and c.kind in kinds]
    wanted = _lines(cell.template for cell in template if not cell.locked or cell.kind != "code")
    found = wanted & _lines(cell.source for cell in cells)
    return len(found) < _LEAST_RESEMBLANCE * len(wanted)


def _lines(sources: Iterable[str | None]) -> set[str]:
    lines = (line for source in sources for line in (source or "").split("\n"))
    return {bare_text(line) for line in lines if not _COMMONPLACE.match(line)} - {""}

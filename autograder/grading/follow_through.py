"""Charging for a mistake once: later questions are judged again with the solution standing in."""

import dataclasses
from collections import defaultdict
from collections.abc import Collection, Sequence

from msgspec.structs import replace

from autograder.assignment.model import Assignment
from autograder.grading.layout import OURS
from autograder.grading.plan import Plan
from autograder.notebook.code import words_in
from autograder.records.results import Cell, FollowThrough, QuestionResult

_REWIND = "__import__('importlib').import_module('autograder.runtime.guest.rewind')"


def worth_another_look(plan: Plan, failed: Sequence[str]) -> list[str]:
    """Those of the `failed` questions that have an answer, and follow another that failed."""
    chosen = []
    for index, name in enumerate(failed):
        end = plan.spans[name].end
        before = [other for other in failed if other != name and _stand_in_at(plan, other) < end]
        is_answered = any(cell.kind == "code" and not cell.provided for cell in plan.cells_of(name))
        # In a rearranged notebook, a later question's solution could give this one away.
        if is_answered and before and set(before) <= set(failed[:index]):
            chosen.append(name)
    return chosen


def with_stand_ins(plan: Plan, questions: Collection[str]) -> Plan:
    """The solution to each of these runs after the student's cells for it, and after its checks.

    The student's cells stay, since later answers lean on the helpers that they define.
    """
    keeping, standing_in = defaultdict(list), defaultdict(list)
    for name in questions:
        sources = _solution_of(plan.assignment, name)
        used = sorted(words_in("\n".join(sources)))
        keep = f"{_REWIND}.keep({name!r}, globals(), {used})"
        if plan.cells_of(name):
            keeping[plan.spans[name].start].append(_our_cell(keep, name))
        sources.insert(0, f"{_REWIND}.restore({name!r})")
        standing_in[_stand_in_at(plan, name)].append([_our_cell(code, name) for code in sources])

    cells: list[Cell] = []
    ends, starts, seeded_at = [], [], set()  # the new index for an end or a start at each old one
    for index in range(len(plan.cells) + 1):
        ends.append(len(cells))
        for solution in standing_in[index]:
            seeded_at.add(len(cells))
            cells += solution
        cells += keeping[index]
        starts.append(len(cells))
        cells += [replace(cell, outputs=[]) for cell in plan.cells[index : index + 1]]
    spans = {}
    for name, span in plan.spans.items():
        start, end = min(starts[span.start], ends[span.end]), ends[span.end]
        # At the end of the notebook, a question would be checked after its own solution.
        spans[name] = dataclasses.replace(span, start=start, end=end, other_end=None)
    return dataclasses.replace(
        plan,
        cells=cells,
        spans=spans,
        seeded_at=seeded_at | {starts[index] for index in plan.seeded_at},
        blank_answers={starts[index] for index in plan.blank_answers},
        adaptations=[],
        runs_to_the_end=False,
    )


def better_of(own: QuestionResult, second: QuestionResult, after: Sequence[str]) -> QuestionResult:
    """Nothing of the second run but its points is for students: it could read the solution."""
    earned, at_best = (sum(check.score for check in each.checks) for each in (own, second))
    gained = round(max(at_best - earned, 0), 6)
    is_settled = not second.has_failure or None not in (own.score, second.score)
    return replace(
        own,
        score=round(earned + gained, 6) if is_settled else None,
        follow_through=FollowThrough(gained, tuple(after), second.checks, second.review_reason),
    )


def _solution_of(assignment: Assignment, question: str) -> list[str]:
    cells = [cell for cell in assignment.cells if cell.kind == "code" and cell.solution]
    own = [cell for cell in cells if cell.question == question and cell.role != "check"]
    if own and assignment.other_tool and assignment.other_tool.name == "nbgrader":
        # Its question is a test cell, and the answer lies between that and the one before.
        above = cells[: cells.index(own[0])]
        start = max((i + 1 for i, cell in enumerate(above) if cell.question), default=0)
        own = above[start:]
    return [cell.solution or "" for cell in own]


def _stand_in_at(plan: Plan, question: str) -> int:
    """The end of the question or, if the student deleted it, the start of the next."""
    if plan.cells_of(question):
        return plan.spans[question].end
    later = plan.assignment.questions[plan.assignment.question(question).number :]
    return min((plan.spans[other.name].start for other in later), default=len(plan.cells))


def _our_cell(source: str, question: str) -> Cell:
    return Cell(number=OURS, kind="code", source=source, question=question, provided=True)

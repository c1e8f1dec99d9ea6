"""The build grades its own notebooks, and stops unless each gets what it should.

Another tool would grade with its course as it is, so there the build only says what it finds.
"""

import math
import textwrap
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence

from msgspec.structs import replace

from autograder.assignment.model import Assignment
from autograder.assignment.notebooks import Draft, solution_draft, template_draft
from autograder.authoring.answers import Answer, Loss
from autograder.errors import AssignmentError
from autograder.grading.grader import Grader
from autograder.grading.jobs import Job
from autograder.grading.solution import explain
from autograder.records.results import QuestionResult, SubmissionResult

_MOST_NAMED = 8


def solution_findings(assignment: Assignment, solved: SubmissionResult) -> Iterator[str]:
    possible = assignment.outline.auto_max
    if assignment.other_tool:
        yield f"Read as a course for {assignment.tool}."
        yield from assignment.other_tool.notices
    lost = [q for q in solved.questions if q.has_failure]
    if lost:
        yield (
            f"The solution earns {_earned(solved):g} of {possible:g} autograded points "
            "with the libraries installed here. Students who lose them too wait for your decision:"
        )
        yield from (f"  {q.name}: {textwrap.shorten(explain(q), 200)}" for q in lost)
    else:
        yield f"The solution earns all {possible:g} autograded points."

    for adaptation in () if assignment.other_tool else solved.adaptations:
        yield f"The solution needed help that Jupyter will not give: {adaptation}"


def prove(
    grader: Grader,
    solved: SubmissionResult,
    answers: Mapping[str, tuple[Answer, Draft]],
    report: Callable[[str], None],
) -> None:
    assignment = grader.assignment
    template = grader.submission_of("the template", template_draft(assignment))
    if assignment.other_tool:
        report(_template_finding(*grader.grade([template])))
        return
    graded = [question.name for question in assignment.questions if not question.written]
    tried = {}
    for name, (answer, draft) in answers.items():
        if missing := answer.missing_modules:
            report(f"answers/{name}.toml was not tried: {', '.join(missing)} is not installed.")
        else:
            tried[f"answers/{name}.toml"] = answer, draft

    jobs = [Job(submission=grader.submission_of(n, draft)) for n, (_, draft) in tried.items()]
    jobs.append(Job(submission=template))
    left_blank = {f"{name} left blank": name for name in graded}
    for index, (label, name) in enumerate(left_blank.items()):
        alone = grader.submission_of(label, solution_draft(assignment, [name]))
        if assignment.gives_follow_through:  # one run shows both what it earns and what it costs
            only = tuple(graded[index:])
            jobs.append(Job(submission=alone, only=only, stand_in_for=name, follow_through=False))
        else:
            jobs.append(Job(submission=alone, only=(name,)))

    faults, knock_ons = [], []
    for result in grader.run(jobs):
        if result.problem:
            found = [f"could not be graded: {result.problem}"]
        elif result.student_id in tried:
            found = list(answer_faults(assignment, tried[result.student_id][0], result))
        elif name := left_blank.get(result.student_id, ""):
            found = list(_unearned_points(assignment, result.questions[:1]))
            if later := ", ".join(q.name for q in result.questions[1:] if q.has_failure):
                knock_ons.append(f"With {name} left blank, points are also lost in {later}.")
        else:
            found = list(_unearned_points(assignment, result.questions))
        faults += [f"\n{result.student_id}: {fault}" for fault in found]
    if faults:
        raise AssignmentError(
            f"{assignment.name} does not grade as it should.{''.join(sorted(faults))}"
        )
    report("The template earns nothing, nor does any question when it alone is left blank.")
    if assignment.gives_follow_through:
        for line in sorted(knock_ons) or ["A question left blank costs no other question a point."]:
            report(line)
    for line in _copyable_questions(assignment, solved, grader.expected.copyable):
        report(line)
    if tried:
        report(f"Each entry of answers/ gets the outcome that it declares ({len(tried)} tried).")


def answer_faults(
    assignment: Assignment, answer: Answer, result: SubmissionResult
) -> Iterator[str]:
    for found in result.questions:
        question, loss = assignment.question(found.name), answer.loses.get(found.name)
        if question.written or found.name in answer.may_lose:
            continue
        fault = _fault(found, question.points, loss)
        if fault and loss and found.follow_through and not found.review_reason:
            # It may be declared as the knock-on loss that it is without follow-through marks.
            own_score = sum(check.score for check in found.checks)
            fault = _fault(replace(found, score=own_score), question.points, loss) and fault
        if fault:
            yield f"question {question.name} {fault}.\n{explain(found)}".rstrip()


def _fault(found: QuestionResult, points: float, loss: Loss | None) -> str:
    if found.score is None:
        return "breaks a check"
    lost = round(points - found.score, 2)
    if loss is None:
        return f"loses {lost:g} points and should lose none" if lost else ""
    if not lost:
        return "earns full marks and should not"
    if loss.points is not None and not math.isclose(lost, loss.points, abs_tol=0.011):
        return f"loses {lost:g} points and should lose {loss.points:g}"
    if loss.says.lower() not in explain(found, for_staff=False).lower():
        return f"is not told {loss.says!r}"
    return ""


def _copyable_questions(
    assignment: Assignment, solved: SubmissionResult, copyable: Collection[str]
) -> Iterator[str]:
    for found in solved.questions:
        points = assignment.question(found.name).points
        copied = sum(check.points for check in found.checks if check.id in copyable)
        if copied > points / 2 + 1e-6:
            yield (
                f"Question {found.name} gives {copied:g} of its {points:g} points for values that "
                "students can read. Move points to a hidden check, such as like_solution."
            )


def _unearned_points(assignment: Assignment, blank: Sequence[QuestionResult]) -> Iterator[str]:
    for found in blank:
        place = next(cell.place for cell in assignment.cells if cell.question == found.name)
        for check in found.checks:
            if check.score:
                yield (
                    f"{check.id} gives {check.score:g} points for no work ({place}). Give question "
                    f"{found.name} answer names of its own, or make this check require one that "
                    "needs the answer."
                )
            elif check.status == "error":
                yield f"{check.id} breaks on a blank answer ({place}):\n{check.staff_detail}"


def _template_finding(blank: SubmissionResult) -> str:
    if blank.problem:
        raise AssignmentError(f"The template could not be graded: {blank.problem}")
    earning = [question.name for question in blank.questions if question.score]
    if not earning:
        return "The template earns nothing."
    named = ", ".join(earning[:_MOST_NAMED])
    more = f" and {len(earning) - _MOST_NAMED} more" if len(earning) > _MOST_NAMED else ""
    return f"The template earns {_earned(blank):g} points, in {named}{more}."


def _earned(result: SubmissionResult) -> float:
    return round(sum(check.score for q in result.questions for check in q.checks), 4)

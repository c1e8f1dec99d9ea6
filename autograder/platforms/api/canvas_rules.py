"""Which scores Canvas would turn wrong or pass to someone else, and what else a push would undo."""

import math
from collections.abc import Mapping, Sequence

from autograder.errors import AutograderError
from autograder.platforms.api.canvas_client import AssignmentSettings, CanvasSubmission
from autograder.platforms.delivery import Delivery, Entry
from autograder.platforms.matching import Recipient

SECONDS_A_DAY = 24 * 60 * 60
CHANGED_MEANWHILE = "changed on Canvas while this push was waiting. Push again."


def refuse_unfit_assignment(settings: AssignmentSettings) -> None:
    if not settings.published:
        raise AutograderError(f'"{settings.name}" is not published, so Canvas takes no grades.')
    if settings.grading_type in ("pass_fail", "not_graded"):
        raise AutograderError(f'Set "{settings.name}" to display its grade as points.')
    if settings.moderated_grading:
        raise AutograderError(
            f'"{settings.name}" is moderated, and a push would bypass or replace what its '
            'moderator decides. Turn off "Moderated Grading", or push to another assignment.'
        )


def why_withheld(entry: Entry, submission: CanvasSubmission, both_deduct: bool) -> str:
    """`both_deduct`: the course on Canvas has a late penalty, and so has the assignment here."""
    grade = entry.grade
    graded_a_canvas_file = grade.student.platform == "canvas" and grade.student.attempt
    if graded_a_canvas_file and not submission.file_ids:
        return (
            "the file that was graded is not their submission to this assignment. "
            "Check the address, or pull and grade again."
        )
    if both_deduct and submission.late:
        return (
            "late, and both Canvas and this assignment have a late policy. Turn off Canvas's "
            "(Gradebook settings > Late Policies), or remove [late] and grade again."
        )
    seconds_late = submission.seconds_late_by_teacher
    days_late = None if seconds_late is None else math.ceil(seconds_late / SECONDS_A_DAY)
    if days_late is not None and grade.late_penalty and grade.days_late > days_late:
        return (
            f"penalised here for {grade.days_late} day(s), but a teacher on Canvas counts "
            f"{days_late}. Pull and grade again, or give them an extension."
        )
    return entry.why_it_would_undo_a_change("canvas")


def add_partners(delivery: Delivery) -> None:
    """A download names one member of a group, but its grade is for all who handed it in."""
    by_files = {
        entry.recipient.attempts: entry for entry in delivery.entries if entry.recipient.attempts
    }
    without_submission = []
    for recipient in delivery.without_submission:
        if recipient.attempts not in by_files:
            without_submission.append(recipient)
        elif recipient.locked:
            delivery.withheld[recipient.label] = recipient.locked
        else:
            delivery.entries.append(by_files[recipient.attempts]._replace(recipient=recipient))
    delivery.without_submission = without_submission


def why_group_is_withheld(members: Sequence[Recipient], scores: Mapping[str, float]) -> str:
    """Canvas gives one member's score to all of `members`. `scores` are those ready to go."""
    if left_out := [recipient.label for recipient in members if recipient.id not in scores]:
        problem = f"{', '.join(left_out)} must be left out. Settle that first"
    elif len({scores[recipient.id] for recipient in members}) > 1:
        problem = "their scores differ. Make them equal"
    else:
        return ""
    return (
        f"Canvas gives one score to the whole group, but {problem}, or tick "
        '"Assign grades to each student individually" in the assignment\'s settings.'
    )

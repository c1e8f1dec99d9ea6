"""What may go to a platform, by file or by API, and why the rest may not."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from html import escape
from typing import NamedTuple

from autograder.errors import AutograderError
from autograder.platforms.matching import Recipient, match, short_digest
from autograder.platforms.tables import number
from autograder.records.grades import Grade, Platform, format_points

PAGE_NAME = "feedback.html"  # what the platform calls a student's page
# Our comment, within whatever a person wrote beside it, in plain text or HTML.
OUR_COMMENT = re.compile(r"(?:<p>)?Autograder: [^<\n]*? \[ref (?P<ref>[0-9a-f]{8})\](?:</p>)?")
SCORE_IN_OUR_COMMENT = re.compile(r"Autograder: (\S+) of ")
UNKNOWN_MAXIMUM = (
    "The platform's maximum is not known. Set the assignment's points there and, for an export, "
    "give a --roster that shows them, or"
)


def same_score(one: float | None, other: float | None) -> bool:
    """Platforms keep two decimals."""
    return one is not None and other is not None and abs(one - other) < 0.005


class Entry(NamedTuple):
    """A grade on its way to one person on the platform."""

    recipient: Recipient
    grade: Grade
    score: float
    maximum: float

    @property
    def text(self) -> str:
        return format_points(self.score)

    @property
    def ref(self) -> str:
        """Changes when the feedback says something new, and not when a rerun repeats it."""
        marks = [
            (q.score, q.mark.comment, [e.text for e in q.rubric]) for q in self.grade.questions
        ]
        checks = [
            (check.id, check.status, check.feedback and check.feedback.summary)
            for question in self.grade.result.questions
            for check in question.checks
        ]
        said = (self.score, self.maximum, self.grade.student.attempt, marks, checks)
        return short_digest(repr(said))

    @property
    def comment(self) -> str:
        scores = ", ".join(f"{q.name} {format_points(q.score)}" for q in self.grade.questions)
        if self.grade.late_penalty:
            penalty = format_points(self.grade.late_penalty)
            scores += f"; {self.grade.days_late} day(s) late, -{penalty}"
        total = f"{self.text} of {format_points(self.maximum)}"
        return f"Autograder: {total} ({scores}) [ref {self.ref}]"

    @property
    def has_score(self) -> bool:
        return same_score(number(self.recipient.current), self.score)

    @property
    def has_comment(self) -> bool:
        return OUR_COMMENT.findall(self.recipient.comment)[-1:] == [self.ref]

    @property
    def has_outdated_comment(self) -> bool:
        return bool(OUR_COMMENT.search(self.recipient.comment)) and not self.has_comment

    def why_it_would_undo_a_change(self, platform: Platform) -> str:
        """Empty unless someone changed the score that we gave. Our comments are its record."""
        sent = SCORE_IN_OUR_COMMENT.findall(self.recipient.comment)
        ours, current = number(sent[-1] if sent else ""), number(self.recipient.current)
        if self.has_score or ours is None or current is None or same_score(ours, current):
            return ""
        return (
            f"someone changed our score to {self.recipient.current} on {platform.title()}. "
            f"Give the same score in `autograder review`, or clear it on {platform.title()}."
        )

    def refreshed(self, recipients: Mapping[str, Recipient]) -> "Entry":
        """With its recipient as a later reading found them, if they are still there."""
        return self._replace(recipient=recipients.get(self.recipient.id, self.recipient))


@dataclass
class Delivery:
    entries: list[Entry] = field(default_factory=list)
    withheld: dict[str, str] = field(default_factory=dict)  # by student id or recipient, with why
    unmatched: dict[str, str] = field(default_factory=dict)
    without_submission: list[Recipient] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def withhold(self, why: Callable[[Entry], str]) -> None:
        """Takes out each entry for which `why` gives a reason."""
        reasons = [(entry, why(entry)) for entry in self.entries]
        self.withheld |= {entry.recipient.label: reason for entry, reason in reasons if reason}
        self.entries = [entry for entry, reason in reasons if not reason]


def plan(
    grades: Sequence[Grade],
    recipients: Sequence[Recipient],
    platform: Platform,
    maximum: float | None,
    *,
    matches: Mapping[str, Sequence[str]],
    scale: bool | None,
    cap: bool,
) -> Delivery:
    """Only final grades go.

    Where the platform's `maximum` is not ours, `scale` must say whether to convert them to it.
    With `cap`, a score above it is cut to it.
    """
    matching = match(grades, recipients, platform, matches)
    delivery = Delivery(
        unmatched=matching.unmatched, without_submission=matching.without_submission
    )
    if not grades:
        return delivery
    ours = grades[0].max_score
    _require_choice_of_scale(ours, maximum, scale)
    if cap and maximum is None:
        raise AutograderError(f"{UNKNOWN_MAXIMUM} leave out --cap.")
    theirs = ours if maximum is None else maximum
    factor = theirs / ours if scale else 1

    for recipient, grade in matching.pairs:
        if why := _why_withheld(recipient, grade, platform):
            delivery.withheld[recipient.label] = why
            continue
        assert grade.score is not None
        score = round(grade.score * factor, 2)
        if score > theirs and cap:
            score = theirs
        elif score > theirs and platform == "moodle":
            delivery.withheld[recipient.label] = (
                f"Moodle takes no score above {theirs:g}, and this is {score:g}. "
                "Cut it with --cap, or raise Moodle's maximum and give --no-scale"
            )
            continue
        elif score > theirs and platform == "brightspace":
            delivery.warnings.append(
                f'{recipient.label}: {score:g} needs the item\'s "Can Exceed".'
            )
        delivery.entries.append(Entry(recipient, grade, score, theirs if scale else ours))
    return delivery


def _require_choice_of_scale(ours: float, theirs: float | None, scale: bool | None) -> None:
    if theirs is None:
        if scale:
            raise AutograderError(f"{UNKNOWN_MAXIMUM} leave out --scale.")
        return
    maxima = f"The maximum is {ours:g} here and {theirs:g} on the platform."
    if scale and (ours <= 0 or theirs <= 0):
        raise AutograderError(f"{maxima} Nothing can be scaled to or from 0 points.")
    if scale is None and not same_score(theirs, ours):
        raise AutograderError(
            f"{maxima} Give --scale to convert the scores, or --no-scale to keep their points."
        )


def with_our_comment(existing: str, entry: Entry) -> str:
    """For platforms with one HTML comment for each student. What a person wrote stays."""
    return f"{OUR_COMMENT.sub('', existing).strip()}<p>{escape(entry.comment)}</p>"


def _why_withheld(recipient: Recipient, grade: Grade, platform: Platform) -> str:
    student = grade.student
    if grade.status != "graded":
        return " ".join([grade.status, *grade.holds])
    known = student.platform == platform and student.attempt and recipient.attempts
    if known and student.attempt not in recipient.attempts:
        return "resubmitted after this was downloaded"
    return recipient.locked

"""What may go to a platform, by file or by API, and why the rest may not."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from html import escape
from typing import NamedTuple

from autograder.platforms.matching import Seat, match
from autograder.platforms.tables import number
from autograder.records.grades import Grade, Platform, format_points

# Our comment, within whatever a person wrote beside it, in plain text or HTML.
OUR_COMMENT = re.compile(r"(?:<p>)?Autograder: [^<\n]*? \[ref (?P<ref>[0-9a-f]{8})\](?:</p>)?")


class Entry(NamedTuple):
    seat: Seat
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
        return hashlib.sha256(repr(said).encode()).hexdigest()[:8]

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
        current = number(self.seat.current)
        return current is not None and abs(current - self.score) < 0.005

    @property
    def has_comment(self) -> bool:
        return OUR_COMMENT.findall(self.seat.comment)[-1:] == [self.ref]


@dataclass
class Delivery:
    entries: list[Entry] = field(default_factory=list)
    withheld: dict[str, str] = field(default_factory=dict)  # by student id or seat, with why
    unmatched: dict[str, str] = field(default_factory=dict)
    without_submission: list[Seat] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def plan(
    grades: Sequence[Grade],
    seats: Sequence[Seat],
    platform: Platform,
    maximum: float | None,
    *,
    matches: Mapping[str, Sequence[str]],
    scale: bool,
) -> Delivery:
    """Only final grades go. With `scale`, they are converted to the platform's `maximum`."""
    matching = match(grades, seats, platform, matches)
    delivery = Delivery(
        unmatched=matching.unmatched, without_submission=matching.without_submission
    )
    ours = grades[0].max_score if grades else 0
    theirs = ours if maximum is None else maximum
    differs = abs(theirs - ours) >= 0.005
    scaled = differs and scale and ours > 0 and theirs > 0
    if differs:
        outcome = "were scaled" if scaled else "go as they are; --scale converts them"
        delivery.warnings.append(
            f"The maximum is {ours:g} here and {theirs:g} on the platform. Scores {outcome}."
        )
    elif scale and maximum is None:
        delivery.warnings.append("The platform's maximum is not known, so nothing was scaled.")

    for seat, grade in matching.pairs:
        if why := _why_withheld(seat, grade, platform):
            delivery.withheld[seat.label] = why
            continue
        assert grade.score is not None
        score = round(grade.score * (theirs / ours if scaled else 1), 2)
        if score > theirs and platform == "moodle":
            if differs and not scaled:
                delivery.withheld[seat.label] = f"Moodle ignores {score:g}, above its maximum"
                continue
            delivery.warnings.append(f"{seat.label}: {score:g} was cut to Moodle's maximum.")
            score = theirs
        elif score > theirs and platform == "brightspace":
            delivery.warnings.append(f'{seat.label}: {score:g} is capped without "Can Exceed".')
        delivery.entries.append(Entry(seat, grade, score, theirs if scaled else ours))
    return delivery


def with_our_comment(existing: str, entry: Entry) -> str:
    """For platforms with one HTML comment for each student. What a person wrote stays."""
    return f"{OUR_COMMENT.sub('', existing).strip()}<p>{escape(entry.comment)}</p>"


def _why_withheld(seat: Seat, grade: Grade, platform: Platform) -> str:
    student = grade.student
    if grade.status != "graded":
        return " ".join([grade.status, *grade.holds])
    known = student.platform == platform and student.attempt and seat.attempts
    if known and student.attempt not in seat.attempts:
        return "resubmitted after this was downloaded"
    return seat.locked

"""Recorded reasons why a grade is not final yet, and what a person can decide about each."""

from typing import Literal, NamedTuple

from msgspec import Struct

HoldKind = Literal[
    # What grading itself can find. The scores beside such a hold are what the checks gave.
    "other_assignment",  # the work is not an answer to this assignment
    "solution_fails",  # points were lost on a test that the solution fails here too
    "missing_file",  # a file that the student must write was not handed in
    "machine",  # trouble on the grader's machine, so another try can help
    # What the gradebook finds.
    "out_of_date",
    "attempt_order",
    "answer_changed",
    "question_changed",
    "points_changed",
    "rubric_changed",
    "no_due_date",
    "unknown_time",
    "earlier_time",
    "unknown_extension",
]


class Hold(Struct, frozen=True, kw_only=True):
    kind: HoldKind
    cause: str  # a whole sentence, for staff
    question: str = ""  # empty where it concerns the whole submission
    points: float = 0  # how many of the lost points are in doubt, where that is known
    in_hidden_run: bool = False  # so even that it happened is secret until grades are published
    facts: str = ""  # set by the gradebook: a digest of what a decision about it would rest on

    @property
    def description(self) -> str:
        return f"{self.question}: {self.cause}" if self.question else self.cause


class HoldAdvice(NamedTuple):
    title: str
    next_step: str  # what ends the hold without a decision
    decisions: dict[str, str]  # each with its effect


_ACCEPT = "Take the scores that the checks gave"
_CLEAR = "Clear the marks, which stay in the history"
_ON_TIME = "Count the work as on time"

ADVICE: dict[HoldKind, HoldAdvice] = {
    "machine": HoldAdvice(
        "Trouble on the grading machine",
        "Mend the cause and run `autograder grade` again, which tries these again.",
        {"accept": _ACCEPT},
    ),
    "out_of_date": HoldAdvice(
        "The result is out of date",
        "Run `autograder grade` on submissions that include this work.",
        {"accept": "Take the earlier result"},
    ),
    "other_assignment": HoldAdvice(
        "Not an answer to this assignment",
        "Grade the right file, or give every question a score in `autograder review`.",
        {"zero": "Give 0 for every question that no person has scored", "accept": _ACCEPT},
    ),
    "missing_file": HoldAdvice(
        "A required file is missing",
        "Grade a zip of the notebook and the missing file, with --student.",
        {"accept": _ACCEPT},
    ),
    "solution_fails": HoldAdvice(
        "The solution fails the same test",
        "Mend the test or the installed libraries, and run `autograder grade` again.",
        {"give": "Give the points of those tests", "accept": _ACCEPT},
    ),
    "attempt_order": HoldAdvice(
        "Which attempt is the latest is not known",
        "If the other attempt is the latest, grade it with --allow-older.",
        {"keep": "Keep the attempt that was graded"},
    ),
    "answer_changed": HoldAdvice(
        "The answer changed after it was marked",
        "Mark it again in `autograder review`.",
        {"keep": "Let the marks count for the new answers", "clear": _CLEAR},
    ),
    "question_changed": HoldAdvice(
        "The question changed after it was marked",
        "Mark it again in `autograder review`.",
        {"keep": "Let the marks count for the new question", "clear": _CLEAR},
    ),
    "points_changed": HoldAdvice(
        "The points changed after marking",
        "Mark it again in `autograder review`, or restore the question's points.",
        {
            "scale": "Give the same share of the new points",
            "keep": "Keep the number, up to the new points",
            "clear": _CLEAR,
        },
    ),
    "rubric_changed": HoldAdvice(
        "The rubric changed after marking",
        "Mark it again or edit the rubric in `autograder review`.",
        {"keep": "Count the chosen items as the gradebook's rubric has them", "clear": _CLEAR},
    ),
    "no_due_date": HoldAdvice(
        "The late policy has no due date",
        "Add `due` to [late] in assignment.toml, and run `autograder grade` again.",
        {"on_time": _ON_TIME},
    ),
    "unknown_time": HoldAdvice(
        "The time of submission is not known",
        "Give it in the `submitted` column of a CSV file that `extensions` in [late] names, "
        "and run `autograder grade` again.",
        {"on_time": _ON_TIME},
    ),
    "earlier_time": HoldAdvice(
        "The given time belongs to an earlier attempt",
        "Put this attempt's time in the extensions file, and run `autograder grade` again.",
        {"keep": "Use that time for this attempt too", "on_time": _ON_TIME},
    ),
    "unknown_extension": HoldAdvice(
        "Late, unless there is an extension",
        "Give each extension in a CSV file that `extensions` in [late] names, "
        "and run `autograder grade` again.",
        {"late": "Apply the late penalty", "on_time": _ON_TIME},
    ),
}

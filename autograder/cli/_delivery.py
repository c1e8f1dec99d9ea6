"""What `export`, `pull` and `push` have in common."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from autograder.cli._terminal import section

if TYPE_CHECKING:
    from autograder.platforms.delivery import Delivery, Entry

INPUT_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)

folder_argument = click.argument(
    "folder", metavar="DIR", type=click.Path(exists=True, file_okay=False, path_type=Path)
)
matches_option = click.option(
    "--matches",
    type=INPUT_FILE,
    help="A CSV of student_id and roster_id, for those who could not be matched.",
)
scale_option = click.option(
    "--scale/--no-scale",
    default=None,
    help="Where the platform's maximum differs: convert the scores to it, or keep their points.",
)
cap_option = click.option(
    "--cap", is_flag=True, help="Cut a score that is above the platform's maximum down to it."
)


def describe_change(entry: "Entry") -> str:
    if entry.has_score:
        return f"{entry.recipient.label}: feedback only"
    return f"{entry.recipient.label}: {entry.recipient.current or 'none'} -> {entry.text}"


def show_reasons(title: str, reasons: dict[str, str]) -> None:
    section(title, [f"{who}: {why}" for who, why in reasons.items()])


def show_left_out(delivery: "Delivery") -> None:
    without_submission = [recipient.label for recipient in delivery.without_submission]
    section("No submission, left as they are", without_submission)
    show_reasons("Left out", delivery.withheld)
    advice = "list them as student_id,roster_id in a CSV, and give it as --matches"
    show_reasons(f"Unmatched ({advice})", delivery.unmatched)
    section("Warnings", delivery.warnings)

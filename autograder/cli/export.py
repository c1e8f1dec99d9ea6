from pathlib import Path
from typing import Any

import click

from autograder.cli import _delivery
from autograder.cli._terminal import say, section


@click.command("export")
@_delivery.folder_argument
@click.option(
    "--to",
    required=True,
    type=click.Choice(["canvas", "moodle", "blackboard", "brightspace"], case_sensitive=False),
)
@click.option(
    "--roster",
    type=_delivery.INPUT_FILE,
    help="The gradebook or worksheet that you downloaded from the platform.",
)
@click.option(
    "--out",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="The CSV file to upload. Only an earlier export of DIR is overwritten.",
)
@click.option("--column", help="The roster's column for this assignment, if its title differs.")
@_delivery.matches_option
@_delivery.scale_option
@_delivery.cap_option
@click.option(
    "--comments",
    is_flag=True,
    help="Moodle: also fill in Feedback comments. Not where a grade can reopen an attempt.",
)
def command(**options: Any) -> None:
    """Write the final grades in DIR as a file that your LMS imports."""
    from autograder.classroom.export import export

    done = export(**options)
    entries = done.delivery.entries
    replaced = [entry for entry in entries if entry.recipient.current and not entry.has_score]
    section("Grades that the upload will replace", list(map(_delivery.describe_change, replaced)))
    _delivery.show_left_out(done.delivery)
    say(f'{len(entries)} grade(s) for "{done.column}": {done.file}')
    if done.feedback_zip:
        say(f"Feedback, to upload after the grades: {done.feedback_zip}")
    if not entries:
        raise click.ClickException("No grade is both final and matched, so the file is empty.")

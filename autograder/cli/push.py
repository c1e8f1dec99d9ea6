from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import Any

import click

from autograder.cli import _delivery
from autograder.cli._terminal import progress_bar, say, section


@click.command("push")
@_delivery.folder_argument
@click.argument("url")
@click.option("--yes", is_flag=True, help="Do not ask first.")
@click.option("--dry-run", is_flag=True, help="Only show what would change.")
@_delivery.matches_option
@_delivery.scale_option
@_delivery.cap_option
def command(folder: Path, url: str, yes: bool, dry_run: bool, **options: Any) -> None:
    """Send the final grades and feedback in DIR to Canvas or Moodle.

    URL and the token are as for `pull`. It is safe to repeat: only what is missing is sent.
    """
    from autograder.classroom.push import PushSummary, push

    def confirm(plan: PushSummary) -> bool:
        changes = list(map(_delivery.describe_change, plan.changes))
        section(f'Changes to "{plan.title}"', changes)
        _delivery.show_left_out(plan.delivery)
        say(f"{len(changes)} to send, {len(plan.delivery.entries) - len(changes)} there already.")
        return bool(changes) and not dry_run and (yes or click.confirm("Send them?", abort=True))

    with ExitStack() as stack:
        bar = cache(lambda: stack.enter_context(progress_bar()))  # it would draw over the question
        done = push(folder, url, confirm=confirm, progress=lambda *state: bar()(*state), **options)
    _delivery.show_reasons("Not delivered", done.failed)
    if done.sent:
        say(f"{len(done.changes) - len(done.failed)} sent and read back.")
    if done.failed:
        raise click.ClickException("Some did not arrive. Pushing again sends only those.")

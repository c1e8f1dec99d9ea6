"""Printing for the commands that work on a class. Names and messages can be a student's."""

import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import click

CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def say(text: str = "") -> None:
    encoding = sys.stdout.encoding or "utf-8"
    click.echo(CONTROL.sub(" ", text).encode(encoding, "backslashreplace").decode(encoding))


def section(title: str, lines: Sequence[str]) -> None:
    if lines:
        say(f"{title}:")
        for line in lines:
            say(f"  {line}")
        say()


@contextmanager
def progress_bar() -> Iterator[Callable[[str, int, int], None]]:
    """A bar on a terminal, and elsewhere a line for each stage. A total of 0 means unknown."""
    if not sys.stderr.isatty():
        seen = set()

        def announce(stage: str, done: int, total: int) -> None:
            if stage not in seen:
                seen.add(stage)
                click.echo(f"{stage}...", err=True)

        yield announce
        return

    from rich import progress
    from rich.console import Console

    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn("{task.completed}/{task.total}"),
        progress.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        refresh_per_second=4,
    ) as bar:

        def show(stage: str, done: int, total: int) -> None:
            for task in bar.tasks:
                if task.description == stage:
                    return bar.update(task.id, completed=done)
                bar.remove_task(task.id)
            bar.add_task(stage, total=total or None, completed=done)
            return None

        yield show

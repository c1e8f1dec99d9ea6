from pathlib import Path

import click

from autograder.cli._delivery import show_reasons
from autograder.cli._terminal import progress_bar, say, section


@click.command("pull")
@click.argument("url")
@click.option(
    "--out",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="Folder for the submissions. Give it to `autograder grade`.",
)
def command(url: str, out: Path) -> None:
    """Download submissions from Canvas or Moodle.

    URL is the assignment's page. The token comes from CANVAS_TOKEN or MOODLE_TOKEN, or from your
    keyring (keyring set ml-autograder HOST).
    """
    from autograder.classroom.pull import pull

    with progress_bar() as progress:
        done = pull(url, out, progress=progress)
    section("Handed in no file", done.without_files)
    for remark, students in done.remarks.items():
        section(remark, students)
    show_reasons("Not downloaded", done.failed)
    say(f'{done.students} submission(s) to "{done.title}", {done.downloaded} new file(s): {out}')
    if done.failed:
        raise click.ClickException("Some submissions are missing. Pull again to fetch them.")

from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from autograder.classroom.summary import Summary

ROWS_SHOWN = 25


def _choices(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    if any("=" not in value for value in values):
        raise click.BadParameter("write it as STUDENT=NOTEBOOK")
    return dict(value.split("=", 1) for value in values)


@click.command("grade")
@click.argument("assignment", type=click.Path(exists=True, path_type=Path))
@click.argument("submissions", type=click.Path(exists=True, path_type=Path))
@click.option(
    "--out",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="Folder for the grades, the reports and the gradebook.",
)
@click.option("--jobs", type=click.IntRange(min=1), help="Submissions to grade at once.")
@click.option("--no-sandbox", is_flag=True, help="Run students' code with all of your rights.")
@click.option(
    "--device", type=click.Choice(["auto", "cpu", "cuda", "mps"]), default="auto", show_default=True
)
@click.option(
    "--jobs-per-gpu", type=click.IntRange(min=1), help="Submissions that may share one GPU."
)
@click.option("--scheduler", metavar="ADDRESS", help="Grade on this Dask cluster.")
@click.option(
    "--choose",
    multiple=True,
    metavar="STUDENT=NOTEBOOK",
    callback=_choices,
    help="The notebook to grade, where a student handed in several. Remembered.",
)
@click.option("--student", metavar="ID", help="Whose work SUBMISSIONS is, such as a repaired file.")
@click.option(
    "--allow-older", is_flag=True, help="Take SUBMISSIONS even over a later attempt or a repair."
)
@click.option(
    "--same-assignment", is_flag=True, help="The grades in --out are of this, much edited."
)
@click.option("--drop-missing", is_flag=True, help="Remove students who are not in SUBMISSIONS.")
@click.option("--regrade", is_flag=True, help="Also grade the submissions that have not changed.")
def command(
    assignment: Path,
    submissions: Path,
    out: Path,
    jobs: int | None,
    no_sandbox: bool,
    device: str,
    jobs_per_gpu: int | None,
    scheduler: str | None,
    choose: dict[str, str],
    student: str | None,
    allow_older: bool,
    same_assignment: bool,
    drop_missing: bool,
    regrade: bool,
) -> None:
    """Grade a notebook, a folder, or the zip that your LMS gives you.

    Run it again with the same --out to grade only what changed. Marks and comments are kept.
    """
    from autograder.classroom.run import RunStopped, grade
    from autograder.cli._terminal import progress_bar
    from autograder.files import WriteError

    try:
        with progress_bar() as progress:
            summary = grade(
                assignment,
                submissions,
                out,
                jobs=jobs,
                sandbox=not no_sandbox,
                device=device,
                jobs_per_gpu=jobs_per_gpu,
                scheduler=scheduler,
                choose=choose,
                student=student,
                allow_older=allow_older,
                same_assignment=same_assignment,
                drop_missing=drop_missing,
                regrade=regrade,
                progress=progress,
            )
    except (WriteError, RunStopped) as error:
        raise click.ClickException(str(error)) from error
    _show(summary)
    raise SystemExit(0 if summary.ok else 1)


def _show(summary: "Summary") -> None:
    from collections import Counter
    from shlex import quote

    from autograder.cli._holds import show_holds
    from autograder.cli._terminal import say, section
    from autograder.records.grades import format_points

    rows = summary.rows
    if len(rows) <= ROWS_SHOWN:
        width = max(len(row.student_id) for row in rows)
        for row in rows:
            score = f"{format_points(row.score) or '-'} / {format_points(row.max_score)}"
            auto = f"{format_points(row.auto_score) or '-'} / {format_points(row.auto_max)}"
            part = f"autograded {auto}" if row.auto_max != row.max_score else ""
            if (row.auto_score or 0) > row.auto_max:
                part += " with extra credit"
            say(f"{row.student_id:{width}}  {score:>14}  {row.status:12}  {part}".rstrip())
        say()
    section("Notes", summary.notices)
    section("Grades that moved", [
        f"{student_id}: {format_points(before) or 'none'} -> {format_points(after) or 'none'}"
        for student_id, before, after in summary.moved
    ])  # fmt: skip
    unscored = [row for row in rows if row.score is None]
    section("No score", [f"{row.student_id}: {row.problems[0]}" for row in unscored])
    show_holds(summary.folder, summary.waiting)
    section("To choose a notebook, run again with one of these for each student", [
        f"--choose {quote(f'{student_id}={path}')}"
        for student_id, paths in summary.choices.items()
        for path in paths
    ])  # fmt: skip
    statuses = Counter(row.status for row in rows)
    counts = ", ".join(f"{count} {status}" for status, count in statuses.most_common())
    unchanged = len(rows) - summary.graded
    total = f"{len(rows)} submission{'s' if len(rows) != 1 else ''}"
    say(f"{total}{f' ({unchanged} unchanged)' if unchanged else ''}: {counts}")
    say(f"Grades: {summary.grades_csv}")
    say(f"Report: {summary.report}")
    if statuses["needs_review"]:
        say(f"To mark what awaits you: autograder review {quote(str(summary.folder))}")

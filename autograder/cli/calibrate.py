from pathlib import Path
from typing import Any

import click


@click.command("calibrate")
@click.argument("assignment", type=click.Path(path_type=Path))
@click.option("--confirm", is_flag=True, help="Run the correct answers on fresh seeds.")
@click.option(
    "--answer",
    "answers",
    multiple=True,
    metavar="NAME",
    help="Run only this entry of answers/, or 'solution'. Can be repeated.",
)
@click.option("--seeds", type=int, help="For the solution.  [default: 20; 100 with --confirm]")
@click.option(
    "--answer-seeds", type=int, help="For each other answer.  [default: 10; 20 with --confirm]"
)
@click.option(
    "--margin",
    default=4.0,
    show_default=True,
    help="Standard deviations between the worst correct answer and a proposed threshold.",
)
@click.option("--jobs", type=click.IntRange(min=1), help="Notebooks to run at once.")
@click.option("--out", type=click.Path(path_type=Path), default="dist", show_default=True)
def command(assignment: Path, out: Path, **options: Any) -> None:
    """Measure each metric's spread over seeds, and how safe its threshold is.

    Exits with 1 if a correct answer loses points, or a wrong answer or a constant passes.
    """
    from autograder.authoring.calibration.run import calibrate
    from autograder.authoring.calibration.text import as_text
    from autograder.cli._terminal import progress_bar

    with progress_bar() as progress:
        calibration = calibrate(assignment, out, progress=progress, **options)
    click.echo(as_text(calibration))
    if calibration.faults:
        raise SystemExit(1)

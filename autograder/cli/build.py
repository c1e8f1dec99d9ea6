from pathlib import Path

import click


@click.command("build")
@click.argument("assignments", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--out", type=click.Path(path_type=Path), default="dist", show_default=True)
def command(assignments: tuple[Path, ...], out: Path) -> None:
    """Prove that assignments grade as they should, and write their bundles."""
    from autograder.authoring.build import build

    for assignment in assignments:
        click.secho(f"Building {assignment}", bold=True)
        built = build(assignment, out, report=lambda line: click.echo(f"  {line}"))
        click.echo(f"Wrote {built.folder}. Give students {built.student_zip}.")

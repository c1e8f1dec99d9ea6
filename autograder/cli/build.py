from pathlib import Path

import click


@click.command("build")
@click.argument("assignments", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--out", type=click.Path(path_type=Path), default="dist", show_default=True)
@click.option("--otter", is_flag=True, help="Also write bundles for a course that stays on Otter.")
@click.option(
    "--new-cut", is_flag=True, help="Cut the tables afresh, if no student has an earlier build."
)
def command(assignments: tuple[Path, ...], out: Path, otter: bool, new_cut: bool) -> None:
    """Prove that assignments grade as they should, and write their bundles.

    Each is a folder, or the path of an Otter master or nbgrader source notebook.
    """
    from autograder.authoring.build import build

    for assignment in assignments:
        click.secho(f"Building {assignment}", bold=True)
        built = build(
            assignment,
            out,
            otter=otter,
            new_cut=new_cut,
            report=lambda line: click.echo(f"  {line}"),
        )
        click.echo(f"Wrote {built.folder}. Give students {built.student_zip}.")

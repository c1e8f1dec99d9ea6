from pathlib import Path

import click


@click.command("new")
@click.argument("name", type=click.Path(path_type=Path))
def command(name: Path) -> None:
    """Start a small, working assignment in the folder NAME."""
    from autograder.authoring.new import new

    new(name)
    click.echo(f"Made {name}. Edit {name / 'master.py'} and {name / 'checks'}, then run:")
    click.echo(f"  autograder build {name}")

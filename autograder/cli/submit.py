from pathlib import Path

import click

_MOST_FILES_LISTED = 12


@click.command("submit")
@click.argument("notebook", type=click.Path(path_type=Path))
def command(notebook: Path) -> None:
    """List what is unanswered, and pack your work for hand-in."""
    from autograder.local.submit import submit

    packed = submit(notebook)
    if packed.still_open:
        click.secho("Still open in the saved notebook:", bold=True, fg="yellow")
        click.echo("".join(f"  {line}\n" for line in packed.still_open))
    else:
        click.echo("Every blank is filled and every written question is answered.")
    listed, rest = packed.files[:_MOST_FILES_LISTED], packed.files[_MOST_FILES_LISTED:]
    click.echo(f"Packed {', '.join(listed)}{f' and {len(rest)} more' if rest else ''}.")
    click.secho(f"Now upload {packed.archive}", bold=True)

from pathlib import Path

import click


@click.command("check")
@click.argument("notebook", type=click.Path(path_type=Path))
def command(notebook: Path) -> None:
    """Run your notebook from a clean start, with its public checks."""
    from autograder.assignment.manifest import find_manifest
    from autograder.local.notebook import check_notebook
    from autograder.reports.terminal import print_result

    result = check_notebook(notebook)
    print_result(find_manifest(notebook.parent).assignment.outline, result)
    if any(check.status != "passed" for question in result.questions for check in question.checks):
        raise SystemExit(1)

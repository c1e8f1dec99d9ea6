from pathlib import Path

import click


@click.command("settle")
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@click.argument("reason", required=False)
@click.argument("decision", required=False)
@click.option("--student", metavar="ID", help="Decide for this student only.")
@click.option("--question", metavar="NAME", help="Decide for this question only.")
def command(
    folder: Path,
    reason: str | None,
    decision: str | None,
    student: str | None,
    question: str | None,
) -> None:
    """Decide about all the grades that are on hold for one reason.

    With DIR alone, it lists the reasons and the decisions that each allows.
    """
    from autograder.classroom.settle import settle
    from autograder.classroom.summary import listed
    from autograder.cli._holds import show_holds
    from autograder.cli._terminal import say
    from autograder.files import WriteError

    try:
        done = settle(folder, reason, decision, student=student, question=question)
    except WriteError as error:
        raise click.ClickException(str(error)) from error
    if reason:
        say(f"Decided for: {listed(done.students)}" if done.students else "Nothing to decide.")
        say()
    show_holds(folder, done.waiting)
    if not done.waiting:
        say("No grade is on hold.")

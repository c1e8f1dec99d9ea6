from pathlib import Path

import click


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@click.option(
    "--port", type=click.IntRange(0, 65535), default=0, help="Default: any port that is free."
)
@click.option("--browser/--no-browser", default=True, help="Open the app in your browser.")
def command(folder: Path, port: int, browser: bool) -> None:
    """Mark written answers and override scores in your browser.

    DIR is the folder that `autograder grade --out` wrote.
    """
    import signal
    import threading
    import webbrowser

    from autograder.review.server import serve

    def announce(address: str) -> None:
        click.echo(f"Review at {address}")
        click.echo("Keep this address to yourself. Changes are saved as you go; Ctrl+C stops.")
        if browser:
            # Some browsers do not return until they are closed.
            threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    serve(folder, port, announce)

"""The command line. Each module here holds one command and imports its work only when run."""

import importlib
import pkgutil
from typing import Any

import click

from autograder.errors import AutograderError


class Refusal(click.ClickException):
    exit_code = 2


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [found.name for found in pkgutil.iter_modules(__path__) if found.name[0] != "_"]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = importlib.import_module(f"{__name__}.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (AutograderError, OSError) as error:
            raise Refusal(str(error)) from error
        except ModuleNotFoundError as error:
            extra = "cluster" if error.name == "distributed" else "instructor"
            advice = f'From a clone of ml-autograder, run: pip install ".[{extra}]"'
            raise Refusal(f"This command needs {error.name}. {advice}") from error


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="ml-autograder")
def main() -> None:
    """Write, check and grade machine-learning notebooks."""

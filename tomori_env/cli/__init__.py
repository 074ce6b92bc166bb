"""The `tomori` command. Each subcommand is the `command` of the module named after it."""

import importlib
import io
import pkgutil
import sys
from typing import Any

import click

from tomori_env.errors import TomoriError


class _Commands(click.Group):
    """Imports only the subcommand that runs, and prints expected errors without a traceback."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(m.name for m in pkgutil.iter_modules(__path__) if not m.name.startswith("_"))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = importlib.import_module(f"{__name__}.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (TomoriError, OSError) as error:
            raise click.ClickException(str(error)) from error


@click.group(cls=_Commands, context_settings={"show_default": True})
@click.version_option(package_name="tomori-env")
def main() -> None:
    """Evaluate and train agents that mix music."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # On Windows, a pipe would get a code page.
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")

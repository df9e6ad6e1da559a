"""The `strata` command. Subcommand `x` is the `command` of this package's module `x`, imported only when used.

A command that is a Python keyword has an underscore after it in its module's name.
"""

import atexit
import importlib
import io
import keyword
import pkgutil
import sys
from gc import freeze
from typing import Any

import click

from strata_protocol.errors import StrataError
from strata_sidecar.cli._common import printable

atexit.register(freeze)  # collecting garbage on the way out would take a sixth of a command's time


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        names = (module.name for module in pkgutil.iter_modules(__path__))
        return sorted(name.removesuffix("_") for name in names if not name.startswith("_"))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        module = cmd_name + "_" * keyword.iskeyword(cmd_name)
        command: click.Command = importlib.import_module(f"{__name__}.{module}").command
        command.name = cmd_name
        return command

    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):  # the locale may lack a character of a conversation
            sys.stdout.reconfigure(errors="replace")
        try:
            return super().invoke(ctx)
        except StrataError as error:
            raise click.ClickException(printable(" ".join(error.message.splitlines()))) from error


@click.group(
    "strata", cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(package_name="strata-sidecar", prog_name="strata")
def main() -> None:
    """Keep an LLM agent's context small, with every original one call away."""

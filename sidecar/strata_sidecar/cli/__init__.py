"""The `strata` command. Subcommand `x` is the `command` of this package's module `x`, imported only when used."""

import importlib
import pkgutil
from typing import Any

import click

from strata_protocol.errors import StrataError


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(module.name for module in pkgutil.iter_modules(__path__) if not module.name.startswith("_"))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = importlib.import_module(f"{__name__}.{cmd_name}").command
        command.name = cmd_name
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except StrataError as error:
            raise click.ClickException(" ".join(error.message.splitlines())) from error


@click.group("strata", cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="strata-sidecar", prog_name="strata")
def main() -> None:
    """Keep an LLM agent's context small, with every original one call away."""

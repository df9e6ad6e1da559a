"""Writes the reference part of docs/cli.md from the commands. Run it after changing a command's help."""

from pathlib import Path

import click

from strata_sidecar.cli import main

PAGE = Path(__file__).parents[2] / "docs" / "cli.md"
HEADING = "\n## Reference\n"


def current_page():
    written = PAGE.read_text(encoding="utf-8").partition(HEADING)[0]
    note = "This part is each command's `--help`. `python tests/support/cli_reference.py` writes it again."
    sections = _sections(main, click.Context(main, info_name="strata", terminal_width=110))
    return "\n".join([written + HEADING, note + "\n", *sections])


def _sections(group, context):
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        inner = click.Context(command, context, info_name=name, help_option_names=[])
        yield f"### `{inner.command_path}`\n\n```\n{command.get_help(inner)}\n```\n"
        if isinstance(command, click.Group):
            yield from _sections(command, inner)


if __name__ == "__main__":
    PAGE.write_text(current_page(), encoding="utf-8", newline="\n")

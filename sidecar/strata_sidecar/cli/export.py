"""`strata export`."""

import sys
from contextlib import suppress
from pathlib import Path

import click

from strata_sidecar.cli._common import choose_session, running, say, session_option
from strata_sidecar.transcripts.exporting import export, write


@click.command()
@click.option(
    "--output",
    "-o",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="A new file to write, for you alone to read.  [default: standard output]",
)
@click.option("--dropped", is_flag=True, help="Include what the host has since rewound or compacted away.")
@session_option
def command(output: Path | None, dropped: bool, session_name: str | None) -> None:
    """Write a session's original messages as JSON Lines.

    `strata import` and `strata replay` read the result.
    """
    with running() as service, service.session(choose_session(service.library, session_name)) as session:
        lines = export(session, dropped=dropped)
        if output and output != Path("-"):
            write(lines, output)
        elif sys.stdout.isatty():
            for line in lines:
                say(line.decode().rstrip("\n"))
        else:
            with suppress(BrokenPipeError):  # the reader has seen enough, and the archive is not at fault
                sys.stdout.buffer.writelines(lines)

"""`strata replay`."""

import json
import tempfile
from pathlib import Path
from typing import get_args

import click
import msgspec
from rich.console import Console
from rich.progress import Progress

from strata_sidecar import transcripts
from strata_sidecar.cli._replay_output import Replayed, as_json, print_problems, print_result
from strata_sidecar.settings import Settings, data_home, load_settings
from strata_sidecar.transcripts.replay import SAMPLE, Options, replay

_WINDOW = 200_000
_SAMPLE_WINDOW = 32_000


@click.command()
@click.argument("file", required=False, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option(
    "--window",
    type=click.IntRange(1_000, 1_000_000_000),
    metavar="TOKENS",
    help=f"The model's context window.  [default: {_WINDOW}, or {_SAMPLE_WINDOW} for the sample]",
)
@click.option("--model", metavar="NAME", help="Price the cache as for this model.  [default: the one in FILE]")
@click.option(
    "--policy",
    type=click.Choice(get_args(Settings.__annotations__["policy"]), case_sensitive=False),
    help="Overrides the policy in config.toml.",
)
@click.option("--json", "json_wanted", is_flag=True, help="Print the figures as JSON.")
def command(file: Path | None, window: int | None, model: str | None, policy: str | None, json_wanted: bool) -> None:
    """Show what Strata would have saved on a conversation.

    FILE is a list of messages, or a session saved by Claude Code, Codex, pi, opencode, DeepSeek Harness or
    mini-swe-agent. With no FILE, a bundled sample runs. No model is called, and nothing is kept.
    """
    settings = msgspec.to_builtins(load_settings(data_home(), {"policy": policy}))
    options = Options(window or (_WINDOW if file else _SAMPLE_WINDOW), model, settings)
    saved = transcripts.read(file or SAMPLE)
    stderr = Console(stderr=True)
    print_problems(stderr, file or SAMPLE, saved.problems)
    with (
        tempfile.TemporaryDirectory(prefix="strata-replay-") as home,
        Progress(console=stderr, transient=True, disable=not stderr.is_terminal) as progress,
    ):
        task = progress.add_task("Replaying", total=sum(len(each.messages) for each in saved.conversations))
        outcomes = replay(saved.conversations, Path(home), options, lambda count: progress.advance(task, count))
    replayed = Replayed(file, options.window, saved, outcomes)
    if json_wanted:
        click.echo(json.dumps(msgspec.to_builtins(as_json(replayed)), indent=2))
    else:
        print_result(Console(), replayed)
    if lost := sum(outcome.figures.messages - outcome.figures.recovered for outcome in outcomes):
        raise click.ClickException(f"{lost:,} of the originals did not come back as they were sent.")

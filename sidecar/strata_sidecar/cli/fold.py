"""`strata fold`."""

import click

from strata_protocol.tools import ToolParams
from strata_sidecar.cli._common import json_option, session_option
from strata_sidecar.cli._steering import steer


@click.command()
@click.argument("span", metavar="RANGE")
@click.option("--summary", "-m", required=True, metavar="TEXT", help="What the model should still know of it.")
@click.option("--topic", metavar="TEXT", help="A few words that name it.")
@session_option
@json_option
def command(span: str, summary: str, topic: str | None, session_name: str | None, json_wanted: bool) -> None:
    """Replace a range of messages with your summary.

    RANGE is such as m3-m40, and `strata status` lists those worth folding. The fold lands at the agent's next step,
    whether or not it pays for the cache miss.
    """
    arguments = {"ranges": [{"range": span, "summary": summary, "topic": topic}]}
    steer(
        session_name,
        json_wanted,
        lambda service, session_id: service.tool("compress", ToolParams(session_id, arguments, force=True)),
    )

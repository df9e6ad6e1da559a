"""`strata unfold`."""

import click

from strata_protocol.watching import UnfoldParams
from strata_sidecar.cli._common import json_option, session_option
from strata_sidecar.cli._steering import steer


@click.command()
@click.argument("fold")
@session_option
@json_option
def command(fold: str, session_name: str | None, json_wanted: bool) -> None:
    """Put a fold's contents back in the model's view.

    FOLD is one that `strata status` lists, such as f2. It opens by one tier at the agent's next step.
    """
    steer(session_name, json_wanted, lambda service, session_id: service.unfold(UnfoldParams(session_id, fold)))

"""`strata pin`."""

import click

from strata_protocol.watching import PinParams
from strata_sidecar.cli._common import json_option, session_option
from strata_sidecar.cli._steering import steer


@click.command()
@click.argument("ref")
@click.option("--remove", is_flag=True, help="Take the pin out.")
@session_option
@json_option
def command(ref: str, remove: bool, session_name: str | None, json_wanted: bool) -> None:
    """Keep a message in the model's view.

    REF is a message, such as m12. The pin holds from the agent's next step.
    """
    steer(session_name, json_wanted, lambda service, session_id: service.pin(PinParams(session_id, ref, not remove)))

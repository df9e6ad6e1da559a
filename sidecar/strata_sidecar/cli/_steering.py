"""What `fold`, `unfold` and `pin` share."""

from collections.abc import Callable

import click

from strata_protocol.tools import ToolResult
from strata_sidecar.cli._common import choose_session, print_json, running, say
from strata_sidecar.cli._output import answer
from strata_sidecar.service import Service
from strata_sidecar.session.imported import is_imported


def steer(session_name: str | None, json_wanted: bool, ask: Callable[[Service, str], ToolResult]) -> None:
    """`ask` is given the session's id."""
    with running() as service:
        session_id = choose_session(service.library, session_name)
        with service.session(session_id) as session:
            if is_imported(session.options):
                raise click.ClickException(
                    f"{session.prefix} was imported from a file, so it has no context to change."
                )
        result = answer(ask(service, session_id), ToolResult)
    if json_wanted:
        print_json(result)
    else:
        say(result.text)

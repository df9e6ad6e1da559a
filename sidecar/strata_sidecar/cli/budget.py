"""`strata budget`."""

from typing import BinaryIO

import click

from strata_protocol.tools import BudgetResult, ToolParams
from strata_sidecar.cli._common import choose_session, json_option, print_json, running, say, session_option
from strata_sidecar.cli._output import answer
from strata_sidecar.session.imported import is_imported, without_window


@click.command()
@click.argument("file", required=False, type=click.File("rb"))
@click.option("--wanted", type=click.IntRange(0), metavar="TOKENS", help="Ask how many of these may be added.")
@click.option("--name", metavar="NAME", help="Who is asking. One that ends in :profile gets more when room is tight.")
@session_option
@json_option
def command(
    file: BinaryIO | None, wanted: int | None, name: str | None, session_name: str | None, json_wanted: bool
) -> None:
    """Show how much room a session's context has.

    With FILE, also count the tokens of that UTF-8 text. A FILE of - is standard input.
    """
    try:
        arguments = {"name": name, "wanted": wanted, "text": file.read().decode("utf-8-sig") if file else None}
    except UnicodeError as error:
        raise click.ClickException("FILE is not UTF-8 text.") from error
    with running() as service:
        session_id = choose_session(service.library, session_name)
        result = answer(service.tool("budget", ToolParams(session_id, arguments)), BudgetResult)
        with service.session(session_id) as session:
            result = without_window(result) if is_imported(session.options) else result
    if json_wanted:
        print_json(
            {
                "sessionId": session_id,
                "pressure": result.pressure,
                "allowance": result.allowance,
                "tokens": result.tokens,
            }
        )
    else:
        say(result.text)

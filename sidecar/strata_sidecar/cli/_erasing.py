"""How `purge` and `gc` list what they erase."""

from typing import Any

from strata_sidecar.cli._common import console
from strata_sidecar.cli._output import cell, counted, moment, size, table
from strata_sidecar.upkeep.purge import Holding


def print_holdings(holdings: list[Holding], *, stderr: bool = False) -> None:
    rows = table("Session", "Last used", "Size", "First request", right=("Size",))
    for held in holdings:
        title = "(cannot be read)" if held.session_id is None else cell(held.title)
        rows.add_row(held.short_id, moment(held.last_used), size(held.bytes), title)
    console(stderr=stderr).print(rows, "")


def amount(holdings: list[Holding]) -> str:
    return f"{counted(len(holdings), 'session')} ({size(sum(held.bytes for held in holdings))})"


def as_json(held: Holding) -> dict[str, Any]:
    return {"sessionId": held.session_id, "shortId": held.short_id, "lastUsed": held.last_used, "bytes": held.bytes}

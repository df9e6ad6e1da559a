"""`strata gc`."""

import re
from collections.abc import Mapping

import click

from strata_sidecar.cli._common import json_option, print_json, say
from strata_sidecar.cli._erasing import amount, as_json, print_holdings
from strata_sidecar.cli._output import counted, size
from strata_sidecar.session.library import Library
from strata_sidecar.settings import data_home
from strata_sidecar.upkeep.rotation import rotate

_SECONDS = {"h": 3_600, "d": 86_400, "w": 7 * 86_400}
_BYTES = {"b": 1} | {
    letter + suffix: base**power
    for power, letter in enumerate("kmgt", 1)
    for suffix, base in (("", 1_000), ("b", 1_000), ("ib", 1_024))
}


def _quantity(text: str | None, units: Mapping[str, int], examples: str) -> int | None:
    """A number alone is refused, since a wrong guess at its unit would erase too much."""
    if text is None:
        return None
    found = re.fullmatch(r"([0-9]{1,15}(?:\.[0-9]{1,15})?) ?([a-z]+)", text.strip().lower())
    if not found or found[2] not in units:
        raise click.BadParameter(f"Give a number and a unit, such as {examples}.")
    return round(float(found[1]) * units[found[2]])


@click.command()
@click.option(
    "--older-than",
    metavar="AGE",
    callback=lambda _context, _option, text: _quantity(text, _SECONDS, "12h, 30d or 8w"),
    help="Erase sessions unused for this long, such as 12h, 30d or 8w.",
)
@click.option(
    "--max-size",
    metavar="SIZE",
    callback=lambda _context, _option, text: _quantity(text, _BYTES, "500MB or 2GB"),
    help="Erase sessions until the rest fit in this, such as 500MB or 2GB.",
)
@click.option("--dry-run", is_flag=True, help="Only list what would go.")
@json_option
def command(older_than: int | None, max_size: int | None, dry_run: bool, json_wanted: bool) -> None:
    """Erase the oldest sessions of all workspaces, to make room.

    Nothing goes without a limit. A session that is open, or was used in the last hour, always stays. So do lessons.
    """
    rotation = rotate(Library(data_home()), older_than, max_size, dry_run=dry_run)
    if json_wanted:
        erased = [as_json(held) for held in rotation.erased]
        print_json({"dryRun": dry_run, "erased": erased, "spared": rotation.spared, "bytes": rotation.remaining_bytes})
    elif older_than is None and max_size is None:
        say(f"Sessions take {size(rotation.remaining_bytes)}. None is erased without --older-than or --max-size.")
    else:
        if rotation.erased:
            print_holdings(rotation.erased)
        verb = "Would erase" if dry_run else "Erased"
        say(f"{verb} {amount(rotation.erased)}, leaving {size(rotation.remaining_bytes)}.")
        if rotation.spared:
            say(f"Spared {counted(rotation.spared, 'session')} in use now or in the last hour.")

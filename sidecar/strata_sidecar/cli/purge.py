"""`strata purge`."""

from pathlib import Path

import click

from strata_sidecar.cli._common import archive_named, choose_session, json_option, print_json, say, session_option
from strata_sidecar.cli._erasing import amount, as_json, print_holdings
from strata_sidecar.session.library import Library
from strata_sidecar.session.options import workspace_key
from strata_sidecar.settings import data_home
from strata_sidecar.upkeep.files import by_archive
from strata_sidecar.upkeep.purge import Holding, holding, purge


@click.command()
@click.argument("ids", metavar="[ID]...", nargs=-1)
@session_option
@click.option("--workspace", type=click.Path(), metavar="DIR", help="Erase every session of this workspace.")
@click.option("--all", "everything", is_flag=True, help="Erase every session of every workspace.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
@json_option
def command(
    ids: tuple[str, ...],
    session_name: str | None,
    workspace: str | None,
    everything: bool,
    yes: bool,
    json_wanted: bool,
) -> None:
    """Erase sessions for good.

    Each ID is as for --session. Their archives, search indexes, damaged copies and restored files go, and so do the
    lessons that were learned nowhere else.
    """
    names = [*ids, *([] if session_name is None else [session_name])]
    if bool(names) + (workspace is not None) + everything > 1:
        raise click.UsageError("Give only one of: ids, --workspace, --all.")
    library = Library(data_home())
    chosen = _holdings(library, _archives(library, names, workspace, everything))
    if chosen and not yes:
        print_holdings(chosen, stderr=True)
        click.confirm(f"Erase {amount(chosen)}? This cannot be undone.", abort=True, err=True)
        chosen = _holdings(library, [held.archive for held in chosen])  # more may have been written meanwhile
    for held in chosen:
        if purge(library, held):
            say(
                f"{held.short_id} was open. A host that carries on with it will archive its history again.", stderr=True
            )
        if held.session_id is None:
            say(f"{held.short_id} could not be read, so any files restored from it are still there.", stderr=True)
    if json_wanted:
        print_json({"erased": [as_json(held) for held in chosen]})
    else:
        say(f"Erased {amount(chosen)}.")


def _archives(library: Library, names: list[str], workspace: str | None, everything: bool) -> list[Path]:
    if everything:
        return sorted(by_archive(library))
    if workspace is not None:
        return [one.archive.path for one in library.each() if one.options.workspace == workspace_key(workspace)]
    return list(dict.fromkeys(archive_named(library, name) for name in names or [choose_session(library, None)]))


def _holdings(library: Library, archives: list[Path]) -> list[Holding]:
    files = by_archive(library)
    return [holding(library, archive, files[archive]) for archive in archives if archive in files]

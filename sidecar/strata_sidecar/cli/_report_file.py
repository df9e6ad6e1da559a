"""Saving a report, for `strata report` and `strata replay --report`."""

import os
from pathlib import Path

import click

_PRIVATE = 0o600


def save(page: str, path: Path) -> None:
    """The page quotes the conversation, so only its owner may read the file."""
    try:
        with open(path, "wb", opener=lambda name, flags: os.open(name, flags, _PRIVATE)) as file:
            if path.is_file():
                path.chmod(_PRIVATE)
            file.write(page.encode())
    except OSError as error:
        raise click.ClickException(f"Cannot write {click.format_filename(path)}: {error.strerror}.") from error

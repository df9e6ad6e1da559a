"""`strata uninstall`."""

import click

from strata_sidecar import hosts


@click.command()
@click.argument("host", type=click.Choice(hosts.names(), case_sensitive=False))
def command(host: str) -> None:
    """Remove Strata from an agent harness.

    The harness's conversations and Strata's archives are kept.
    """
    try:
        click.echo(hosts.load(host).uninstall())
    except OSError as error:
        raise click.ClickException(str(error)) from error

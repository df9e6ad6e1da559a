"""`python -m strata_sidecar` is the `strata` command."""

from strata_sidecar.cli import main

main(prog_name="strata")

"""Strata for a Python agent loop: pass `strata.view(history)` to the model instead of the history."""

from strata_client.aio import AsyncStrata
from strata_client.client import Options, Strata
from strata_client.sidecar import Sidecar
from strata_protocol.errors import Code, StrataError
from strata_protocol.host import FoldLanded, Mark, Pressure, Prices

__all__ = [
    "AsyncStrata",
    "Code",
    "FoldLanded",
    "Mark",
    "Options",
    "Pressure",
    "Prices",
    "Sidecar",
    "Strata",
    "StrataError",
]

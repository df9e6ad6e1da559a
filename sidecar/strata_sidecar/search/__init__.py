"""Finding text in a session's archive."""

from strata_sidecar.search.access import rebuild
from strata_sidecar.search.background import Indexer

__all__ = ["Indexer", "rebuild"]

"""Finding text in a session's archive."""

from strata_sidecar.search.access import is_sound, rebuild, refresh
from strata_sidecar.search.background import Indexer

__all__ = ["Indexer", "is_sound", "rebuild", "refresh"]

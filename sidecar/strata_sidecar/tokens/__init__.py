"""Token counts, with no network."""

from strata_sidecar.tokens.counter import Counter
from strata_sidecar.tokens.vocabulary import preload

__all__ = ["Counter", "preload"]

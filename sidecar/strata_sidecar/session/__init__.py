"""A session joins the core to its archive."""

from strata_sidecar.session.session import Session

__all__ = ["Session"]

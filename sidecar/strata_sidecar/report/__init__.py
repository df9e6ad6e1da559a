"""One session as a self-contained HTML page."""

from strata_sidecar.report.page import Replay, render

__all__ = ["Replay", "render"]

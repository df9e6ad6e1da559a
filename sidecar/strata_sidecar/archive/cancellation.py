"""Lets work that may take long, or wait for another process, notice that nobody wants it any more."""

from collections.abc import Callable
from contextvars import ContextVar

from strata_protocol.errors import Code, StrataError

is_cancelled: ContextVar[Callable[[], bool]] = ContextVar("is_cancelled", default=lambda: False)
"""Set by whoever runs a request, on the thread that runs it."""


class CancelledError(StrataError):
    def __init__(self) -> None:
        super().__init__(Code.CANCELLED, "The request was cancelled.")


def stop_if_cancelled() -> None:
    if is_cancelled.get()():
        raise CancelledError

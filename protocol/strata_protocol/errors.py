"""The errors that a request can end in."""

from enum import IntEnum


class Code(IntEnum):
    PARSE_ERROR = -32700
    INVALID_REQUEST = -32600
    METHOD_NOT_FOUND = -32601
    INVALID_PARAMS = -32602
    INTERNAL_ERROR = -32603
    CANCELLED = -32800
    UNKNOWN_SESSION = 1001
    """The session is not stored, or this process has not opened it. Open it."""
    HISTORY_MISMATCH = 1002
    """`base` and `head` do not name the stored history. Resend from 0."""
    ARCHIVE_UNAVAILABLE = 1003
    """The archive cannot be read or written. Nothing new was hidden: keep the last edits."""
    TOO_LARGE = 1004
    """A stated limit was passed."""


class StrataError(Exception):
    """A failure with a message that is safe to show and to log: it quotes no conversation text."""

    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = code
        self.message = message

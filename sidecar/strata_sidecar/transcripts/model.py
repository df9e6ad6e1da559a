"""What a saved file is read into."""

from typing import Any

from msgspec import Struct

from strata_protocol.host import DialectName, Native


class Conversation(Struct, frozen=True):
    format: str
    dialect: DialectName
    messages: list[Native]
    """The originals, as if the host had never compacted. As a file grows, all before its last reply stay the same."""
    injected: tuple[int, ...] = ()
    """The positions of messages that have the user's role, but that no person wrote."""
    session_id: str | None = None
    workspace: str | None = None
    model: str | None = None
    preamble: str = ""
    """A system prompt and tool definitions that the host sent apart from the messages."""


class Problem(Struct, frozen=True):
    """Something that was skipped. It quotes no conversation text."""

    line: int
    reason: str


class Transcripts(Struct, frozen=True):
    conversations: list[Conversation]
    problems: list[Problem]


class Record(Struct, frozen=True):
    """One JSON value of a file, and the line on which it starts."""

    line: int
    value: Any

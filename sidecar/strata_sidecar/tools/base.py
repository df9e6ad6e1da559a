"""What every tool is given, and how it reports a model's mistake."""

from collections.abc import Callable, Iterator
from typing import Any

from msgspec import Struct

from strata_protocol.tools import ToolResult
from strata_sidecar.session import Session
from strata_sidecar.session.library import Library


class Mistake(Exception):
    """Its message goes to the model, and says how to get the call right."""


class Call(Struct, frozen=True):
    session: Session
    arguments: dict[str, Any]
    force: bool
    library: Library

    def neighbours(self) -> Iterator[Session]:
        """The other sessions of this workspace, newest first. Each is closed when the next is asked for."""
        workspace = self.session.options.workspace
        for other in self.library.each() if workspace else ():
            if other.options.workspace == workspace and other.id != self.session.id:
                yield other


class Tool(Struct, frozen=True):
    name: str
    description: str
    parameters: dict[str, Any]
    result_type: type[ToolResult]
    run: Callable[[Call], ToolResult]
    writes: bool = False

"""What the sidecar last heard of a history, and the edits that it answered with."""

import itertools
import operator
from collections.abc import Iterable, Sequence
from typing import Any

from strata_client.values import imprint, plain
from strata_protocol.errors import Code, StrataError
from strata_protocol.host import Edit, Mark, SyncResult


class Mirror:
    def __init__(self) -> None:
        self.last: SyncResult | None = None
        self._sent: list[Any] = []
        self._edits: list[Edit] = []
        self._marks: dict[int, tuple[Mark, Any]] = {}
        self._unsent_marks: set[int] = set()

    def base(self, history: Sequence[Any]) -> int:
        """How many messages at the start are still as they were sent."""
        changed = itertools.compress(itertools.count(), map(operator.ne, self._sent, history))
        return next(changed, min(len(self._sent), len(history)))

    def mark(self, history: Sequence[Any], marks: Iterable[Mark]) -> None:
        """Marks are kept here too, to outlast an outage and to go with a message that is sent again."""
        for mark in marks:
            if not 0 <= mark.index < len(history):
                raise StrataError(Code.INVALID_PARAMS, f"A mark's index, {mark.index}, is outside the history.")
            self._marks[mark.index] = mark, imprint(history[mark.index])
            self._unsent_marks.add(mark.index)

    def marks_to_send(self, history: Sequence[Any], base: int) -> list[Mark]:
        return [
            mark
            for index, (mark, message) in self._marks.items()
            if (index >= base or index in self._unsent_marks) and index < len(history) and message == history[index]
        ]

    def forget_marks(self) -> None:
        """Those not yet accepted: the sidecar would refuse them again."""
        for index in self._unsent_marks:
            del self._marks[index]
        self._unsent_marks.clear()

    def accept(self, base: int, messages: list[Any], result: SyncResult) -> None:
        """`messages` are the imprints of those that were sent."""
        self._sent[base:] = messages
        self._unsent_marks.clear()
        self.last = result
        if result.edits is not None:
            self._edits = result.edits

    def view(self, history: Sequence[Any], synced: bool) -> list[Any]:
        """After a failed sync, only the edits whose messages are still in place apply."""
        view: list[Any] = []
        at = 0
        for edit in self._edits:
            if synced or self._fits(edit, history):
                view += history[at : edit.start]
                view += plain(edit.messages)
                at = edit.end
        view += history[at:]
        return view

    def _fits(self, edit: Edit, history: Sequence[Any]) -> bool:
        start = edit.start if edit.start < edit.end else max(edit.start - 1, 0)  # An insertion needs what it follows.
        return self._sent[start : edit.end] == list(history[start : edit.end])

"""What the core is given for a landing, and what it gives back."""

from collections.abc import Callable, Sequence

from msgspec import Struct

from strata_sidecar.context.budget import Budget
from strata_sidecar.context.desk import Desk
from strata_sidecar.context.history import History
from strata_sidecar.context.layout import Layout, Pending, Piece, size
from strata_sidecar.context.model import Meter
from strata_sidecar.context.notes import Notes
from strata_sidecar.context.shelving import Made
from strata_sidecar.context.steps import Entry


class Scene(Struct, frozen=True):
    """A session as the core sees it."""

    history: History
    entries: Sequence[Entry]
    """The messages that no fold hides."""
    layout: Layout
    pending: Sequence[Pending]
    next_fold: int
    meter: Meter
    budgets: Sequence[Budget]
    durable: bool
    strips_reasoning: bool
    desk: Callable[[], Desk]
    notes: Callable[[int], Notes]


class Landing(Struct, frozen=True):
    layout: Layout
    entries: list[Entry]
    view: list[Piece]
    made: list[Made]
    next_fold: int

    @property
    def tokens(self) -> int:
        return size(self.view)

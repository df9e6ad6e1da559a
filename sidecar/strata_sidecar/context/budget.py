"""How many tokens each part of a view gets at a landing, and the order in which they give way."""

from msgspec import Struct

from strata_sidecar.context.briefing import Allowance
from strata_sidecar.context.desk_text import DeskBudget

LADDER = ((1.0, 1.0), (0.6, 1.0), (0.3, 1.0), (0.1, 1.0), (0.1, 0.5), (0.0, 0.2), (0.0, 0.0))
"""Shares of the recent work and of what is kept by rule, tried in turn until the view fits."""

_TIER_SHARES = (0.03, 0.04, 0.05)


class Budget(Struct, frozen=True):
    recent: int
    """For the newest steps, the cards, the desk and the briefings."""
    ruled: int
    """The room of which the user's words, the model's summaries and loaded rules each get a share."""
    chronological: bool
    rung: int = 0

    @property
    def verbatim(self) -> int:
        return int(0.15 * self.recent)

    @property
    def cards(self) -> int:
        return int(0.1 * self.recent)

    @property
    def rules(self) -> int:
        return min(int(0.2 * self.ruled), 10_000)

    @property
    def words(self) -> int:
        return int(0.3 * self.ruled)

    @property
    def folds(self) -> int:
        """Above this, all the folds become one."""
        return int(0.4 * self.ruled + 0.25 * self.recent)

    @property
    def desk(self) -> DeskBudget:
        return DeskBudget(min(int(0.1 * self.ruled), 2_000), int(0.25 * self.recent), int(0.4 * self.recent))

    def fold(self, tier: int, most: int) -> Allowance:
        briefing = min(int(_TIER_SHARES[tier - 1] * self.recent), most)
        return Allowance(self.words, min(int(0.15 * self.ruled) + 50, 8_000), briefing, self.chronological)


def budgets(room: int, keep_tokens: int, chronological: bool) -> list[Budget]:
    """`room` is what the view may take before a landing is forced. It is rounded, so that budgets seldom move."""
    grain = 2 ** max(room.bit_length() - 4, 0)
    room -= room % grain
    recent = min(keep_tokens, 0.6 * room)
    return [Budget(int(a * recent), int(b * room), chronological, rung) for rung, (a, b) in enumerate(LADDER)]

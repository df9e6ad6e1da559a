"""What the requests so far have cost, beside what they would have cost with no management."""

from msgspec import Struct

from strata_protocol.tools import Savings


class Request(Struct, frozen=True, array_like=True):
    """One model call, in the provider's tokens."""

    messages: int
    layers: tuple[int, ...]
    """In the order of `Layers`."""
    cached: int
    billed: int
    unmanaged: int
    unmanaged_billed: int
    window: int
    landed: bool


class Account(Struct):
    requests: int = 0
    landings: int = 0
    refetches: int = 0
    sent: int = 0
    cached: int = 0
    billed: int = 0
    unmanaged: int = 0
    peak: int = 0
    unmanaged_peak: int = 0

    def add(self, request: Request, refetch: bool) -> None:
        """A request that only reads back what Strata hid would not have been made without it."""
        prompt = sum(request.layers)
        self.requests += 1
        self.landings += request.landed
        self.refetches += refetch
        self.sent += prompt
        self.cached += request.cached
        self.billed += request.billed
        self.unmanaged += 0 if refetch else request.unmanaged_billed
        self.peak, self.unmanaged_peak = max(self.peak, prompt), max(self.unmanaged_peak, request.unmanaged)

    def correct(self, request: Request, prompt: int, cached: int, billed: int) -> None:
        """Puts what the provider reported in the place of the estimate."""
        self.sent += prompt - sum(request.layers)
        self.cached += cached - request.cached
        self.billed += billed - request.billed

    def savings(self) -> Savings:
        hit_rate = round(self.cached / max(self.sent, 1), 4)
        return Savings(
            self.requests,
            self.landings,
            self.billed,
            self.unmanaged,
            self.refetches,
            hit_rate,
            self.peak,
            self.unmanaged_peak,
        )

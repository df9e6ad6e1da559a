"""Which ref stands at which position of a history, in space that grows with rewinds and not with length."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import accumulate

Run = tuple[int, int]
"""Consecutive refs: the first, and how many."""


class History:
    def __init__(self, runs: Iterable[Run] = ()) -> None:
        self.runs: list[Run] = []
        for first, count in runs:
            if self.runs and sum(self.runs[-1]) == first:
                self.runs[-1] = (self.runs[-1][0], self.runs[-1][1] + count)
            elif count:
                self.runs.append((first, count))
        self._starts = list(accumulate((count for _, count in self.runs), initial=0))
        self._by_ref = sorted(zip(self.runs, self._starts, strict=False))

    def __len__(self) -> int:
        return self._starts[-1]

    def __iter__(self) -> Iterator[int]:
        for first, count in self.runs:
            yield from range(first, first + count)

    def ref(self, position: int) -> int:
        run = bisect_right(self._starts, position) - 1
        return self.runs[run][0] + position - self._starts[run]

    def position(self, ref: int) -> int | None:
        """None for a ref that the host has dropped, or never sent."""
        at = bisect_right(self._by_ref, ref, key=lambda item: item[0][0]) - 1
        if at < 0:
            return None
        (first, count), start = self._by_ref[at]
        return start + ref - first if ref < first + count else None

    def slice(self, start: int, end: int) -> "History":
        spans = zip(self.runs, self._starts, strict=False)
        return History(
            (first + max(start - at, 0), min(end, at + count) - max(start, at))
            for (first, count), at in spans
            if at < end and start < at + count
        )

    def extended(self, refs: Iterable[int]) -> "History":
        return History([*self.runs, *((ref, 1) for ref in refs)])

    def find(self, runs: list[Run]) -> int | None:
        """Where these refs stand, if they still stand together and in order."""
        start = self.position(runs[0][0])
        if start is None or self.slice(start, start + sum(count for _, count in runs)).runs != runs:
            return None
        return start

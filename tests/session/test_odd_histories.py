"""Whatever a host sends, the view fits and is no worse than the history."""

import random

import pytest

from support.natives import DIALECT_NAMES
from support.oddities import jumble, mangled
from support.pipe import Host
from support.wire import faults
from support.work import compress


def drive(host, rng, history):
    """Yields each history that was synced, with its view. It grows, and now and then is cut at either end."""
    start, end, part = 0, 0, []
    while end < len(history):
        end = rng.randint(start, end) if rng.random() < 0.08 else end + rng.randint(0, 5)
        start = rng.randint(start, end) if rng.random() < 0.03 else start
        part, options = history[start:end], {"overflow": rng.random() < 0.05, "turnEnd": rng.random() < 0.1}
        if part and rng.random() < 0.15:
            options["marks"] = [{"index": rng.randrange(len(part)), "kind": rng.choice(["pinned", "injected", "none"])}]
        yield part, host.view(part, **options)
        if rng.random() < 0.2:
            compress(host, *(f"m{ref}" for ref in sorted(rng.choices(range(end + 1), k=2))))
    assert host.call("strata/read", start=0, end=len(part))["messages"] == part


def kinds_of(found):
    return {" ".join(word for word in fault.split() if "_" not in word) for fault in found}


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("dialect", DIALECT_NAMES)
def test_messages_in_any_order(sidecar, session_id, dialect, seed):
    rng = random.Random(f"{dialect} {seed}")
    host = Host(sidecar, session_id, dialect, contextWindow=rng.choice([4_000, 12_000]))
    for history, view in drive(host, rng, jumble(rng, dialect, 30)):
        assert kinds_of(faults(dialect, view, history)) <= kinds_of(faults(dialect, history))
        assert host.pressure["ratio"] <= 1


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("dialect", DIALECT_NAMES)
def test_fields_that_are_missing_or_of_the_wrong_type(sidecar, session_id, dialect, seed):
    rng = random.Random(f"{dialect} {seed}")
    host = Host(sidecar, session_id, dialect, contextWindow=rng.choice([4_000, 40_000]))
    for _ in drive(host, rng, mangled(rng, dialect, 30)):
        assert host.pressure["ratio"] <= 1

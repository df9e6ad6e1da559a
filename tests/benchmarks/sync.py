"""Times a sync over the pipe: in each dialect, as the history grows, for other kinds of host, and for many sessions.

Run it as `python tests/benchmarks/sync.py`. Each row is also given as a ratio to the first.
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from strata_client import Sidecar as ClientSidecar
from strata_client import Strata
from support.natives import DIALECT_NAMES, user
from support.pipe import Sidecar
from support.work import chores, turn

STEPS = 100


def opening(dialect, messages):
    """About this many messages, of 1.2 KB on average."""
    turns = (turn(dialect, number, 9, 35) for number in range(messages // 20))
    return [*(message for one in turns for message in one), user(dialect, "Go on.")]


class Appending:
    def __init__(self, sidecar, name, dialect, history):
        self.call = lambda method, **params: sidecar.call(method, sessionId=name, **params)
        self.call("strata/open", dialect=dialect, contextWindow=200_000)
        self.last = self.call("strata/sync", base=0, messages=history)
        self.history = history

    def step(self, new):
        known = {"base": self.last["length"], "head": self.last["head"], "revision": self.last["revision"]}
        self.last = self.call("strata/sync", messages=new, **known)


class Resending(Appending):
    def step(self, new):
        self.history += new
        self.call("strata/sync", base=0, messages=self.history)


class Rewinding(Appending):
    """Replaces its last message at every step, as a host does that keeps its runtime context last."""

    def step(self, new):
        self.last["length"] -= 1
        super().step([*new, user("openai-chat", f"Context at {self.last['length']}")])


class ThroughClient:
    def __init__(self, sidecar, history):
        self.strata, self.history = Strata(f"client {len(history)}", "openai-chat", 200_000, sidecar=sidecar), history
        self.strata.view(history)

    def step(self, new):
        self.history += new
        self.strata.view(self.history)


def timed(hosts, dialect="openai-chat"):
    times = []
    for number in range(max(STEPS, 3 * len(hosts))):
        new = chores(dialect, 10**7 + number, 1, 35)
        started = time.perf_counter()
        hosts[number % len(hosts)].step(new)
        times.append(1000 * (time.perf_counter() - started))
    return statistics.median(times), max(times)


def rows(home):
    chat = "openai-chat"
    with Sidecar(home) as sidecar:
        for dialect in DIALECT_NAMES:
            yield f"{dialect}, 200", timed([Appending(sidecar, dialect, dialect, opening(dialect, 200))], dialect)
        yield "appending, 20,000", timed([Appending(sidecar, "long", chat, opening(chat, 20_000))])
        for size in (200, 2_000):
            yield f"resending all, {size:,}", timed([Resending(sidecar, f"all {size}", chat, opening(chat, size))])
        for size in (200, 20_000):
            yield f"rewinding one, {size:,}", timed([Rewinding(sidecar, f"back {size}", chat, opening(chat, size))])
        for count in (30, 200):
            hosts = [Appending(sidecar, f"{count} {at}", chat, opening(chat, 40)) for at in range(count)]
            yield f"{count} sessions in turn", timed(hosts)
    with ClientSidecar(home=home) as sidecar:
        for size in (200, 20_000):
            yield f"Python client, {size:,}", timed([ThroughClient(sidecar, opening(chat, size))])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        print(f"{'host, messages':28}{'median ms':>10}{'ratio':>7}{'worst ms':>10}")
        first = None
        for name, (median, worst) in rows(Path(folder)):
            first = first or median
            print(f"{name:28}{median:10.2f}{median / first:7.1f}{worst:10.1f}", flush=True)

"""The invariants of docs/architecture.md, over generated histories and the real pipe."""

import itertools
import random

import pytest

from support.histories import conversation, requests
from support.natives import DIALECT_NAMES, user
from support.pipe import Host, Sidecar
from support.views import tokens
from support.wire import check_sdk_types, faults, speaker
from support.work import compress


def check(host, dialect, history, view, model=None, squeezed=False):
    """Invariants 2 and 3. After an overflow, or under bound reasoning, the newest results may have to give way."""
    assert set(faults(dialect, view, history)) <= set(faults(dialect, history))
    window = host.pressure["window"]
    assert tokens(dialect, view, model) <= host.pressure["totalTokens"] <= window
    opening = list(itertools.takewhile(lambda message: speaker(dialect, message) == "system", history))
    assert view[: len(opening)] == opening
    ask = next(message for message in reversed(history) if speaker(dialect, message) == "user")
    results = list(itertools.takewhile(lambda message: speaker(dialect, message) == "tool", reversed(history)))
    if not squeezed and tokens(dialect, [ask, *history[-2 * len(results) - 2 :]]) < window / 2:
        assert all(message in view for message in results)
        assert ask in view or any(speaker(dialect, m) == "tool" and "text" in str(m) for m in history)


def everything_comes_back(host, history):
    """Invariant 1."""
    assert host.call("strata/read", start=0, end=len(history))["messages"] == history


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("dialect", DIALECT_NAMES)
def test_views_are_valid_fit_and_lose_nothing(sidecar, session_id, dialect, seed):
    history = conversation(dialect, seed, 70, reasoning=seed > 0, broken=seed == 2, awkward=seed == 1)
    host = Host(sidecar, session_id, dialect, contextWindow=(24_000, 12_000, 6_000)[seed])
    for length in requests(dialect, history):
        view = host.view(history[:length])
        check(host, dialect, history[:length], view)
        check_sdk_types(dialect, [message for edit in host.edits for message in edit["messages"]])
    assert host.landed
    everything_comes_back(host, history)


@pytest.mark.parametrize("dialect", DIALECT_NAMES)
def test_between_landings_the_view_is_only_appended_to(sidecar, session_id, dialect):
    history = conversation(dialect, 7, 120)
    host = Host(sidecar, session_id, dialect)
    views = [host.view(history[:length]) for length in requests(dialect, history)]
    breaks = [(old, new) for old, new in itertools.pairwise(views) if new[: len(old)] != old]
    assert 0 < len(breaks) <= len(views) // 8
    assert len(breaks) == host.tool("strata_status")["status"]["savings"]["landings"]


@pytest.mark.parametrize("dialect", DIALECT_NAMES[:3])
def test_the_same_calls_give_the_same_bytes_across_restarts(sidecar, home, dialect):
    history = conversation(dialect, 11, 60, reasoning=True, awkward=True)
    lengths = requests(dialect, history)
    steady = Host(sidecar, f"twin {dialect}", dialect, contextWindow=16_000)
    expected = [(steady.view(history[:length]), steady.head, steady.revision, steady.pressure) for length in lengths]
    found = []
    for part in (lengths[:25], lengths[25:]):
        with Sidecar(home) as process:
            host = Host(process, f"twin {dialect}", dialect, contextWindow=16_000)
            for length in part:
                found.append((host.view(history[:length]), host.head, host.revision, host.pressure))
                host.call("strata/close")
                host.call("strata/open", dialect=dialect, contextWindow=16_000)
    assert found == expected


class Walk:
    """A host that does everything a host may do, in a random order."""

    def __init__(self, process, name, dialect, seed):
        self.rng, self.process, self.dialect, self.name = random.Random(seed), process, dialect, name
        self.model = "claude-fable-5-1" if dialect == "anthropic" and seed % 2 else None
        self.script = conversation(dialect, seed, 150, reasoning=True, awkward=seed % 2 == 0, broken=seed % 3 == 2)
        self.stops = requests(dialect, self.script)
        self.history, self.step, self.branches, self.restored = [], 0, [], {}
        self.window, self.announced = 16_000, set()
        self.host = self.opened()

    def opened(self, **options):
        return Host(self.process, self.name, self.dialect, contextWindow=self.window, model=self.model, **options)

    def advance(self):
        for _ in range(self.rng.randint(1, 3)):
            at = self.step % len(self.stops)
            self.history += self.script[self.stops[at - 1] : self.stops[at]] if at else self.script[: self.stops[0]]
            self.step += 1

    def rewind(self):
        self.branches.append(self.history)
        self.history = self.history[: self.rng.choice(requests(self.dialect, self.history))]

    def switch_branch(self):
        self.branches.append(self.history)
        self.history = list(self.rng.choice(self.branches))

    def edit_a_turn(self):
        at = self.rng.choice([at for at, one in enumerate(self.history) if speaker(self.dialect, one) == "user"])
        self.history = [*self.history[:at], user(self.dialect, f"Edited {self.rng.random()}"), *self.history[at + 1 :]]

    def host_compacts(self):
        cut = self.rng.choice(requests(self.dialect, self.history))
        self.history = [user(self.dialect, f"Summary {self.rng.random()}"), *self.history[cut:]]

    def fork(self):
        parent, self.name = self.name, f"{self.name}+"
        self.host = self.opened(parentSessionId=parent)

    def restart(self):
        self.host.call("strata/close")
        self.window = self.rng.choice([5_000, 16_000, 60_000])
        self.host = self.opened()

    def compress(self):
        first, last = sorted(self.rng.randrange(len(self.history) + 5) for _ in range(2))
        result = compress(self.host, f"m{first}", f"m{last}", force=self.rng.random() < 0.7)
        assert result["isError"] == (result["status"] == "rejected")

    def restore(self):
        ref = f"m{self.rng.randrange(20)}"
        result = self.host.tool("decompress", id=ref)
        if not result["isError"]:
            assert self.restored.setdefault(ref, result["content"]) == result["content"]

    def run(self, moves):
        rare = [self.rewind, self.switch_branch, self.edit_a_turn, self.host_compacts, self.fork, self.restart]
        self.advance()
        squeezed = False
        for _ in range(moves):
            options = {}
            if self.rng.random() < 0.08:
                options["marks"] = [{"index": self.rng.randrange(len(self.history)), "kind": "pinned"}]
            if self.rng.random() < 0.03:
                options["overflow"] = True
            view = self.host.view(self.history, **options)
            squeezed = (squeezed and view[-1:] != self.history[-1:]) or "overflow" in options
            check(self.host, self.dialect, self.history, view, self.model, squeezed or bool(self.model))
            self.rng.choice([self.advance] * 14 + [self.compress] * 4 + [self.restore] + rare)()
        self.host.view(self.history)
        everything_comes_back(self.host, self.history)
        folds = [fold["foldId"] for fold in self.host.landed]
        assert len(folds) == len(set(folds))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("dialect", DIALECT_NAMES)
def test_any_order_of_sync_rewind_fork_compress_restore_and_restart(sidecar, session_id, dialect, seed):
    Walk(sidecar, session_id, dialect, seed).run(80)

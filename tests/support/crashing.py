"""Kills a busy sidecar again and again, and checks what the next one finds."""

import re
import threading
from collections import Counter
from contextlib import closing, suppress
from random import Random

from strata_sidecar.session.library import Library
from strata_sidecar.upkeep.verifying import faults
from support import wire
from support.natives import user
from support.pipe import Host, Sidecar
from support.work import chores, compress

CHAT = "openai-chat"
OWN_FILE = re.compile(r"[0-9a-f]{32}\.(refs|(db|index)(-wal|-shm|-journal)?)")


class Talk:
    """What a host has sent, and how much of it was acknowledged."""

    def __init__(self, name, parent=None):
        self.name, self.parent = name, parent and parent.name
        self.history = list(parent.history) if parent else [user(CHAT, f"Run the jobs of {name}.")]
        self.inherited = len(self.history) if parent else 0
        self.acknowledged, self.landed, self.asked = 0, set(), set()
        self.host = None

    def open(self, sidecar):
        self.host = Host(sidecar, self.name, contextWindow=12_000, parentSessionId=self.parent)
        self.acknowledged = max(self.acknowledged, self.inherited)

    def sync(self, steps=0):
        self.history += chores(CHAT, len(self.history), steps, lines=30)
        view = self.host.view(self.history)
        self.acknowledged = len(self.history)
        self.landed |= {fold["foldId"] for fold in self.host.landed}
        return view

    def compress(self):
        result = compress(self.host, f"m{max(len(self.history) - 8, 1)}", f"m{len(self.history) - 1}")
        self.asked = set(result.get("folds") or ())

    def check(self, sidecar):
        self.open(sidecar)
        host, length = self.host, self.host.opened["length"]
        assert length in (self.acknowledged, len(self.history)), "a sync was lost, or half stored"
        assert host.call("strata/read", start=0, end=length)["messages"] == self.history[:length]
        pending = {fold["id"] for fold in host.tool("strata_status")["status"]["pending"]}
        for fold in self.landed | self.asked - pending:
            assert not host.tool("decompress", id=fold)["isError"], f"{fold} was lost"
        assert wire.faults(CHAT, self.sync(), self.history) == []
        assert host.pressure["ratio"] <= 1
        assert host.tool("decompress", id=f"m{len(self.history) - 1}")["content"] == self.history[-1]["content"]
        assert host.tool("search_context", query='"Run the jobs"')["hits"]


def crash(home, kills, seed):
    """Returns how many kills cut each kind of request short."""
    random, library, talks, cut = Random(seed), Library(home), [], Counter()
    for round_ in range(kills + 1):
        with Sidecar(home) as sidecar:
            for talk in talks:
                talk.check(sidecar)
                _check_file(library, talk.name)
            assert [file for file in library.folder.glob("*") if not OWN_FILE.fullmatch(file.name)] == []
            if round_ < kills:
                talks = talks[-3:]
                cut[_work_until_killed(sidecar, talks, random, round_)] += 1
    return cut


def _check_file(library, name):
    session = library.find(name)
    with closing(session.archive), session.transaction(write=False):
        session.archive.verify(whole=True)
        assert list(faults(session)) == []


def _work_until_killed(sidecar, talks, random, round_):
    Host(sidecar, "warm-up").view([user(CHAT, "Hello.")])
    threading.Timer(random.uniform(0, 0.25), sidecar.process.kill).start()
    with suppress(EOFError, BrokenPipeError):
        while True:
            (deed,) = random.choices(["sync", "load", "compress", "search", "fork", "create"], [12, 1, 3, 1, 2, 2])
            talk = random.choice(talks) if talks else None
            if talk is None or deed in ("fork", "create"):
                deed = deed if talk else "create"
                talks.append(talk := Talk(f"{round_}-{len(talks)}", talk if deed == "fork" else None))
                talk.open(sidecar)
                talk.sync()
            elif deed == "compress":
                talk.compress()
            elif deed == "search":
                talk.host.tool("search_context", query="parser")
            else:
                talk.sync(20 if deed == "load" else 1)
    return deed

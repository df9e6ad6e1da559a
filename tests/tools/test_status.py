import json

import pytest

from support.natives import DIALECT_NAMES, step, user
from support.pipe import Host
from support.work import chores, grow

CHAT = "openai-chat"


@pytest.mark.parametrize("dialect", DIALECT_NAMES)
def test_guidance_and_tools_are_small(sidecar, session_id, dialect):
    manifest = sidecar.call("strata/manifest", dialect=dialect)
    text = manifest["guidance"] + json.dumps(manifest["tools"])
    assert len(manifest["tools"]) == 5
    assert Host(sidecar, session_id).tool("budget", text=text)["tokens"] <= 900


def test_layers_add_up_and_savings_are_net_of_refetches(sidecar, session_id):
    host, history = Host(sidecar, session_id, contextWindow=24_000, overheadTokens=2_000), [user(CHAT, "Go.")]
    grow(host, history, chores(CHAT, 0, 60))
    before = host.tool("strata_status")["status"]["savings"]
    grow(host, history, step(CHAT, "decompress", {"id": "m2"}, "text"))
    result = host.tool("strata_status")
    status, after = result["status"], result["status"]["savings"]
    assert sum(status["layers"].values()) == result["pressure"]["totalTokens"]
    assert (after["refetches"], after["unmanaged"]) == (1, before["unmanaged"])
    assert before["billed"] < after["billed"] < after["unmanaged"]
    assert 0.7 < after["cacheHitRate"] < 1
    assert status["archiveBytes"] > 0


@pytest.mark.parametrize(("state", "warned"), [("on", False), ("off", True), ("failing", True)])
def test_it_warns_when_the_host_has_no_last_resort(sidecar, session_id, state, warned):
    host = Host(sidecar, session_id)
    host.view([user(CHAT, "Go.")], hostCompaction=state)
    assert ("Warning: The host's own compaction" in host.tool("strata_status")["text"]) == warned

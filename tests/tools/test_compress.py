import json

import pytest

from support.natives import user
from support.pipe import Host
from support.views import text_of
from support.work import chores, compress, grow, turn

CHAT = "openai-chat"
RANGE = {"start": "m1", "end": "m8", "summary": "Ran the jobs."}


@pytest.fixture
def history():
    return [*turn(CHAT, 1), *turn(CHAT, 2), user(CHAT, "What now?")]


@pytest.fixture
def host(sidecar, session_id, history):
    host = Host(sidecar, session_id)
    host.view(history)
    return host


@pytest.mark.parametrize(
    "arguments",
    [
        {"ranges": [RANGE]},
        json.dumps({"ranges": [RANGE]}),
        {"ranges": json.dumps([RANGE])},
        {"topic": "jobs", "content": json.dumps([{"startId": "m0001", "endId": "m0008", "summary": "Ran the jobs."}])},
        {"ranges": [{"start": 1, "end": "8", "summary": "Ran the jobs."}]},
        RANGE,
        [RANGE],
        "m1-m8: Ran the jobs.",
        {"ranges": ["[m1..m8] Ran the jobs."]},
        {"range": "m1 to m8", "summary": "Ran the jobs."},
    ],
)
def test_it_accepts_what_models_send(host, history, arguments):
    assert host.call("compress", arguments=arguments)["status"] == "accepted"
    assert not host.landed
    assert "\nRan the jobs." in text_of(host.view(history))
    (fold,) = host.landed
    assert (fold["range"], fold["tier"], fold["auto"]) == ({"start": "m1", "end": "m8"}, 1, False)
    assert fold["reclaimedTokens"] > 2_000


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [
        ({}, "ranges"),
        ("{not json", "JSON"),
        ({"ranges": [{**RANGE, "end": "m99"}]}, "m0 to m20"),
        ({"ranges": [{**RANGE, "start": "soon"}]}, "m12"),
        ({"ranges": [{**RANGE, "start": "m9"}]}, "before it starts"),
        ({"ranges": [{**RANGE, "summary": " "}]}, "needs a summary"),
        ({"ranges": [{**RANGE, "start": "m20", "end": "m20"}]}, "stays in view"),
        ({"ranges": [{**RANGE, "start": "m9", "end": "m9"}]}, "free nothing"),
        ({"ranges": [RANGE, {**RANGE, "start": "m5", "end": "m15"}]}, "overlaps"),
    ],
)
def test_a_mistake_says_how_to_get_it_right_and_changes_nothing(host, history, arguments, hint):
    result = host.call("compress", arguments=arguments)
    assert (result["isError"], result["status"]) == (True, "rejected")
    assert hint in result["text"]
    assert host.view(history) == history


def test_a_range_snaps_to_whole_steps_and_says_so(host):
    assert "m1-m8 (moved from m2-m7" in compress(host, "m2", "m7")["text"]


def test_a_fold_that_does_not_pay_waits_and_says_so_first(sidecar, session_id):
    host, history = Host(sidecar, session_id, prices={"cacheRead": 0.02}), [user(CHAT, "Go.")]
    grow(host, history, chores(CHAT, 0, 20))
    result = compress(host, "m1", "m4", "MY SUMMARY", force=False)
    assert (result["status"], result["text"][:8]) == ("deferred", "Deferred")
    assert "MY SUMMARY" not in text_of(host.view(history))
    assert "cache misses" in host.tool("strata_status")["status"]["pending"][0]["waiting"]
    while not host.landed:
        view = grow(host, history, chores(CHAT, len(history), 1))
    assert "MY SUMMARY" in text_of(view)


def test_a_summary_replaces_an_automatic_one_at_its_tier(sidecar, session_id):
    host, history = Host(sidecar, session_id, contextWindow=16_000), [user(CHAT, "Go.")]
    while not host.landed:
        grow(host, history, chores(CHAT, len(history), 1))
    assert compress(host, "f1", "f1", "MY SUMMARY")["status"] == "accepted"
    assert "MY SUMMARY" in text_of(host.view(history))
    first, second = host.landed
    assert (second["range"], second["tier"], second["auto"]) == (first["range"], 1, False)


def test_an_automatic_fold_keeps_the_summaries_inside_it(sidecar, session_id):
    host, history = Host(sidecar, session_id, contextWindow=16_000), []
    grow(host, history, turn(CHAT, 1))
    compress(host, "m1", "m6", "MY SUMMARY")
    while not any(fold["tier"] == 3 for fold in host.landed):
        view = grow(host, history, turn(CHAT, len(history), 8))
    assert "MY SUMMARY" in text_of(view)

"""When a landing happens, and what the provider's rules allow it to do."""

import pytest

from support.natives import Call, assistant, reply, results, user
from support.pipe import Host
from support.views import kinds, text_of
from support.wire import faults
from support.work import chores, compress, grow, log

CHAT, CLAUDE = "openai-chat", "anthropic"


def steps_until_landing(sidecar, name, sync=None, **options):
    host, history = Host(sidecar, name, **options), [user(CHAT, "Go.")]
    while not host.landed:
        history += chores(CHAT, len(history), 1)
        host.view(history, **(sync or {}))
    return len(history) // 2


def test_cheap_cache_reads_put_a_landing_off(sidecar, session_id):
    waits = [
        steps_until_landing(sidecar, f"{session_id} {read}", prices={"cacheRead": read}) for read in (0.5, 0.1, 0.02)
    ]
    assert waits[0] < waits[1] < waits[2]


def test_a_cold_cache_brings_it_forward(sidecar, session_id):
    warm, cold = (
        steps_until_landing(sidecar, f"{session_id} {idle}", {"idleSeconds": idle}, model="claude-sonnet-4-5")
        for idle in (5, 4_000)
    )
    assert cold < warm


def test_idle_time_proves_nothing_where_the_cache_lasts(sidecar, session_id):
    waits = {
        steps_until_landing(sidecar, f"{session_id} {idle}", {"idleSeconds": idle}, model="deepseek-v4")
        for idle in (5, 4_000)
    }
    assert len(waits) == 1


def test_a_turns_end_brings_it_forward(sidecar, session_id):
    host, history = Host(sidecar, session_id), [user(CHAT, "Go.")]
    grow(host, history, chores(CHAT, 0, steps_until_landing(sidecar, f"{session_id} twin") - 2))
    assert not host.landed
    host.view([*history, assistant(CHAT, "Done.")], turnEnd=True)
    assert host.landed


def test_one_reminder_names_ranges_that_compress_takes(sidecar, session_id):
    host = Host(sidecar, session_id, prices={"cacheRead": 0.001}, settings={"reminder": "TIDY UP"})
    history = [user(CHAT, "Go.")]
    view = grow(host, history, chores(CHAT, 0, 70))
    assert kinds(host) == ["reminder"]
    assert "TIDY UP" in text_of(view)
    assert "./job 0" in text_of(host.edits)
    span = host.tool("strata_status")["status"]["foldable"][0]["range"]
    assert f'"start":"{span["start"]}"' in text_of(host.edits)
    assert compress(host, span["start"], span["end"])["status"] == "accepted"
    host.view(history)
    assert "reminder" not in kinds(host)


def thinking_loop(first, count):
    messages = []
    for number in range(first, first + count):
        calls = [Call(f"call_{number}", "bash", {"command": f"./job {number}"}, log(number))]
        messages += [*reply(CLAUDE, "", calls, thought=f"Thought {number}"), *results(CLAUDE, calls)]
    return messages


@pytest.mark.parametrize(
    "options", [{"model": "claude-opus-4-5"}, {"model": "claude-fable-5-1", "reasoning": "serverDrops"}]
)
def test_reasoning_that_may_stay_is_left_alone(sidecar, session_id, options):
    host, history = Host(sidecar, session_id, CLAUDE, **options), [user(CLAUDE, "Go.")]
    view = grow(host, history, thinking_loop(0, 60))
    assert host.landed
    assert view[-2] == history[-2]


def test_bound_reasoning_waits_for_the_end_of_the_loop_and_is_then_stripped(sidecar, session_id):
    host, history = Host(sidecar, session_id, CLAUDE, model="claude-fable-5-1"), [user(CLAUDE, "Go.")]
    grow(host, history, thinking_loop(0, 30))
    assert compress(host, "m1", "m20")["status"] == "deferred"
    grow(host, history, thinking_loop(30, 1))
    assert not host.landed
    view = grow(host, history, [*reply(CLAUDE, "Done.", thought="Last thought"), user(CLAUDE, "Thanks.")])
    assert host.landed
    assert "signature" not in str(view)
    assert not faults(CLAUDE, view)


def test_under_pressure_a_loop_with_bound_reasoning_is_folded_whole(sidecar, session_id):
    host = Host(sidecar, session_id, CLAUDE, model="claude-fable-5-1", contextWindow=20_000)
    history = [user(CLAUDE, "Go.")]
    while not host.landed:
        view = grow(host, history, thinking_loop(len(history), 1))
    assert {message["role"] for message in view} == {"user"}
    assert log(len(history) - 2) in text_of(view[-1])
    assert grow(host, history, thinking_loop(100, 1))[-2:] == history[-2:]


def snapshot_steps(host, history, count, lines, work):
    for _ in range(count):
        history += [*chores(CHAT, len(history), 1, work), user(CHAT, f"SNAPSHOT-{len(history)} {log(0, lines)}")]
        view = host.view(history, marks=[{"index": len(history) - 1, "kind": "snapshot", "key": "runtime"}])
    return view


def test_large_superseded_snapshots_become_placeholders_and_none_is_stored(sidecar, session_id):
    host, history = Host(sidecar, session_id), [user(CHAT, "Go.")]
    view = snapshot_steps(host, history, 5, lines=100, work=2)
    assert view[-1] == history[-1]
    assert kinds(host) == ["placeholder"] * 4
    assert host.call("strata/read", start=3, end=4)["messages"] == [None]
    assert host.tool("search_context", query="SNAPSHOT")["hits"] == []


def test_a_small_superseded_snapshot_is_not_worth_a_cache_miss(sidecar, session_id):
    host, history = Host(sidecar, session_id), [user(CHAT, "Go.")]
    snapshot_steps(host, history, 1, lines=2, work=100)
    grow(host, history, chores(CHAT, 50, 4))
    assert snapshot_steps(host, history, 1, lines=2, work=100) == history


def test_the_newest_snapshot_outlives_the_folds_around_it(sidecar, session_id):
    host, history = Host(sidecar, session_id, contextWindow=12_000), [user(CHAT, "Go.")]
    snapshot_steps(host, history, 3, lines=2, work=60)
    newest = history[-1]
    view = grow(host, history, chores(CHAT, 50, 60))
    assert newest in view
    assert text_of(view).count("SNAPSHOT") == 1


def test_durable_edits_only_grow_and_folds_are_announced_when_applied(sidecar, session_id):
    host = Host(sidecar, session_id, contextWindow=12_000, durableEdits=True)
    history, committed = [user(CHAT, "Go.")], []
    for number in range(80):
        history += chores(CHAT, number, 1) + (
            [assistant(CHAT, "Done."), user(CHAT, f"More {number}.")] if number % 9 == 0 else []
        )
        heard = len(host.landed)
        host.view(history, applied=[edit["id"] for edit in committed])
        assert len(host.landed) == heard or any(edit["kind"] == "fold" for edit in committed)
        for old in committed:
            assert any(new["start"] <= old["start"] and old["end"] <= new["end"] for new in host.edits)
        for new in [edit for edit in host.edits if edit not in committed]:
            assert new["end"] > new["start"] or new["start"] == len(history)
            assert {message["role"] for message in new["messages"]} <= {"user", "tool"}
        committed = host.edits
    host.view(history, applied=[edit["id"] for edit in committed])
    names = [fold["foldId"] for fold in host.landed]
    assert sorted(names) == sorted(f"f{number + 1}" for number in range(len(names)))

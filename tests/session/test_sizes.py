"""Input far larger or more repetitive than people bring still lands, and in good time."""

import pytest

from support.natives import Call, assistant, reply, results, step, user
from support.pipe import Host
from support.views import text_of
from support.work import chores, log

CHAT, CLAUDE = "openai-chat", "anthropic"
MEGABYTE = 2**20


def lands(host, history, **options):
    view = host.view(history, **options)
    assert host.edits
    assert host.pressure["ratio"] <= 1
    return view


@pytest.mark.parametrize("unit", ["x", " ", "7", "缓", "\n"])
def test_a_megabyte_of_one_character_in_every_place(sidecar, session_id, unit):
    text = f"a{unit * (MEGABYTE // len(unit.encode()))}b"
    history = [
        user(CHAT, text),
        assistant(CHAT, text),
        user(CHAT, "Go."),
        *step(CHAT, "bash", {"command": text}, f"Exit code 1\nerror: {text}"),
    ]
    host = Host(sidecar, session_id, contextWindow=16_000)
    lands(host, history)
    lands(host, [*history, *chores(CHAT, 0, 12)])


def test_ten_thousand_parallel_calls(sidecar, session_id):
    def call(at):
        return [
            Call(f"c{at}", "read", {"path": f"/project/{at}.py"}, "a\nb\nc"),
            Call(f"c{at}", "read", {"path": "a.py", "offset": at, "limit": 3}, "a\nb\nc"),
            Call(f"c{at}", "edit", {"path": "a.py", "old": f"old {at}.", "new": "new"}, "ok"),
            Call(f"c{at}", "bash", {"command": "./job"}, f"Command running in background with ID: j{at}x"),
        ][at % 4]

    calls = [call(at) for at in range(10_000)]
    lands(Host(sidecar, session_id, CLAUDE), [user(CLAUDE, "Go."), *reply(CLAUDE, "", calls), *results(CLAUDE, calls)])


@pytest.mark.parametrize("kind", ["pinned", "injected", "snapshot"])
def test_thousands_of_marks_on_folded_messages(sidecar, session_id, kind):
    history = [message for at in range(2_000) for message in (assistant(CHAT, "Yes."), user(CHAT, f"Remark {at}."))]
    host = Host(sidecar, session_id, contextWindow=8_000)
    lands(host, history)
    view = lands(host, history, marks=[{"index": at, "kind": kind, "key": "k"} for at in range(1, 4_000, 2)])
    assert view[-1] == history[-1]
    assert history[-101] in view if kind == "pinned" else "the user's earlier words" not in text_of(view)


def test_a_history_that_is_thinned_out_and_reversed(sidecar, session_id):
    history = [user(CHAT, f"Remark {at}.") for at in range(6_000)]
    host = Host(sidecar, session_id, contextWindow=16_000)
    for changed in (history, history[::2], history[::-1]):
        assert lands(host, changed)[-1] == changed[-1]


def test_a_pin_too_large_for_the_window_leaves_its_ref_and_the_other_pins(sidecar, session_id):
    history = [user(CHAT, "SMALL PIN"), user(CHAT, log(1, 900)), assistant(CHAT, "Yes."), user(CHAT, "Go.")]
    host = Host(sidecar, session_id, contextWindow=8_000)
    view = lands(host, history, marks=[{"index": at, "kind": "pinned"} for at in (0, 1)])
    assert view[0] == history[0]
    assert "pinned in m1" in text_of(view)

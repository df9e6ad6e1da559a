import copy

import pytest
from anthropic.types import TextBlock, ThinkingBlock

from strata_client import Strata
from strata_client.markers import place_markers
from support.chats import chat

MARKER = {"type": "ephemeral"}


def text(words, **extra):
    return {"type": "text", "text": words, **extra}


def marked(view):
    return [
        (at, index)
        for at, message in enumerate(view)
        for index, block in enumerate(message["content"])
        if "cache_control" in block
    ]


def test_the_end_and_the_boundary_are_marked_on_copies(shared, session_id):
    history = chat(300, "anthropic")
    before = copy.deepcopy(history)
    with Strata(session_id, "anthropic", 16_000, sidecar=shared) as strata:
        view = strata.view(history)
        boundary = shared.call("strata/sync", shared.syncs[-1])["cacheBoundary"]
    assert 0 < boundary < len(view)
    assert [at for at, _ in marked(view)] == [boundary - 1, len(view) - 1]
    assert history == before


@pytest.mark.parametrize("options", [{"reserved_markers": 4}, {"cache": "prefix"}])
def test_markers_can_be_left_out(shared, session_id, options):
    with Strata(session_id, "anthropic", 16_000, sidecar=shared, **options) as strata:
        assert strata.view(chat(2, "anthropic")) == chat(2, "anthropic")


def test_a_spare_marker_goes_where_the_last_request_ended(shared, session_id):
    with Strata(session_id, "anthropic", 200_000, sidecar=shared, reserved_markers=0) as strata:
        strata.view(chat(1, "anthropic"))
        assert {(2, 0), (26, 0)} <= set(marked(strata.view(chat(13, "anthropic"))))


def test_thinking_and_empty_text_are_passed_over():
    thinking = ThinkingBlock(type="thinking", thinking="Hm", signature="s")
    view = [
        {"role": "user", "content": "Hello"},
        {"role": "assistant", "content": [thinking]},
        {"role": "assistant", "content": [TextBlock(type="text", text="Hi"), thinking, text("")]},
    ]
    place_markers(view, [3, 2], 4)
    assert view[0]["content"] == [text("Hello", cache_control=MARKER)]
    assert view[1]["content"] == [thinking]
    assert view[2]["content"] == [text("Hi", cache_control=MARKER), thinking.model_dump(), text("")]


def test_the_callers_own_markers_count_wherever_they_are():
    view = chat(4, "anthropic")
    view[2]["content"][0]["content"] = [text("a", cache_control=MARKER), text("b", cache_control=MARKER)]
    view[8]["content"][0]["cache_control"] = MARKER
    place_markers(view, [9, 5, 7], 4)
    assert marked(view) == [(4, 0), (8, 0)]


def test_a_marker_never_precedes_a_longer_lived_one():
    view = chat(3, "anthropic")
    view[4]["content"][0]["cache_control"] = hour = {"type": "ephemeral", "ttl": "1h"}
    place_markers(view, [7, 3], 4)
    assert [view[at]["content"][0]["cache_control"] for at in (2, 6)] == [hour, MARKER]

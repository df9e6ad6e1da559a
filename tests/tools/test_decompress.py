import itertools
import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from support.histories import DIALECT_NAMES, assistant, conversation, step, user
from support.natives import Call, png, reply, results
from support.pipe import Host

CHAT = "openai-chat"
LOG = "".join(f"line {n}\r\n" for n in range(1, 1001))
ODD = ["\r\n", "\n", "\r", "\0", "\x1b[31m", "👩‍💻", "缓存", "\ud83d.", "\udc00", "\u2028", "</history-0>", "a b", " "]
TEXTS = st.builds(
    lambda bits, times: "".join(bits) * times, st.lists(st.sampled_from(ODD), min_size=1), st.integers(1, 400)
)
_numbers = itertools.count()


def pages(host, **arguments):
    offset = 0
    while offset is not None:
        page = host.tool("decompress", offset=offset, **arguments)
        assert not page["isError"], page["text"]
        assert len(page["text"].encode()) < 8_192
        yield page
        offset = page["nextOffset"]


def restored(host, **arguments):
    return "".join(page["content"] for page in pages(host, **arguments))


def fold(host, history, summary):
    """Folds everything but the first message, with enough new text for that to be worth it."""
    dialect = host.dialect
    history += [*step(dialect, "bash", {"command": "cat log"}, LOG, f"c{len(history)}"), assistant(dialect, "Seen.")]
    last = len(history) - 1
    history += [user(dialect, "Go on."), assistant(dialect, "Yes."), user(dialect, "Further.")]
    host.view(history)
    ranges = [{"start": "m1", "end": f"m{last}", "summary": summary}]
    result = host.call("compress", arguments={"ranges": ranges}, force=True)
    assert result["status"] == "accepted", result["text"]
    history += [assistant(dialect, "Folded."), user(dialect, "Good.")]
    host.view(history)


def opened(sidecar, name, dialect=CHAT, **options):
    host = Host(sidecar, name, dialect, **options)
    host.dialect = dialect
    return host


@pytest.fixture
def host(sidecar, session_id):
    host = opened(sidecar, session_id)
    host.view([user(CHAT, "Read it."), *step(CHAT, "bash", {"command": "cat log"}, LOG, "bash:0")])
    return host


@pytest.mark.parametrize("dialect", DIALECT_NAMES)
@settings(max_examples=10, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(said=TEXTS, argument=TEXTS, output=TEXTS, depth=st.integers(0, 4))
def test_any_message_comes_back_exactly_from_any_depth(sidecar, session_id, dialect, said, argument, output, depth):
    host = opened(sidecar, f"{session_id}{next(_numbers)}", dialect)
    history = [user(dialect, "Start."), *step(dialect, "write", {"text": argument}, output), user(dialect, said)]
    host.view(history)
    for tier in range(depth):
        fold(host, history, f"Summary {tier}.")
    assert len(host.landed) >= depth
    assert json.loads(restored(host, id="m1")) == {"text": argument}
    assert restored(host, id="m2") == output
    assert restored(host, id="m3") == said
    everything = restored(host, id=host.landed[-1]["foldId"] if depth else "m1-m3", full=True)
    assert output in everything
    assert said in everything


def test_a_fold_opens_one_tier_at_a_time(sidecar, session_id):
    host, history = opened(sidecar, session_id), [user(CHAT, "Start."), assistant(CHAT, "Deepest."), user(CHAT, "Ok.")]
    fold(host, history, "Inner summary.")
    fold(host, history, "Outer summary.")
    down = restored(host, id="f2")
    assert down.startswith("[f1, ")
    assert "Inner summary." in down
    assert "Folded." in down
    assert "[m1, assistant]\nDeepest.\n" not in down
    assert restored(host, id="f1").startswith("[m1, assistant]\nDeepest.\n")
    assert restored(host, id="f2", full="true").startswith("[m1, assistant]\nDeepest.\n")


def test_pages_can_be_asked_for_in_any_order(sidecar, session_id):
    host = opened(sidecar, session_id)
    host.view(conversation(CHAT, 1, 30, awkward=True))
    read = list(pages(host, id="m0-m999"))
    offsets = [0, *(page["nextOffset"] for page in read[:-1])]
    assert len(read) > 3
    assert [host.tool("decompress", id="m0-m999", offset=at) for at in reversed(offsets)] == read[::-1]
    whole = "".join(page["content"] for page in read)
    for at in (1, 5, 77, offsets[1] - 1, len(whole) - 1):
        content = host.tool("decompress", id="m0-m999", offset=at)["content"]
        assert content
        assert whole.startswith(content, at)


@pytest.mark.parametrize("written", ["M2", "[m2]", " `m2` ", 2, "m2.1", "f9 → f4 → m2", "m2-m2", "bash:0"])
def test_ways_of_writing_an_id(host, written):
    assert restored(host, id=written) == LOG


@pytest.mark.parametrize("written", ["m0..m1", "m0 - m1", "m0–1", "m1-m0", "m0 to m1", ["m0", "m1"]])
def test_ways_of_writing_a_range(host, written):
    assert restored(host, id=written) == '[m0, user]\nRead it.\n[m1, assistant\'s bash call]\n{"command": "cat log"}\n'


@pytest.mark.parametrize(
    ("narrowing", "first", "last"),
    [
        ({"lines": "10-12"}, 10, 12),
        ({"lines": [10, 12]}, 10, 12),
        ({"lines": 7}, 7, 7),
        ({"lines": "998-"}, 998, 1000),
        ({"lines": "999-999999999"}, 999, 1000),
        ({"match": "LINE 500"}, 496, 504),
        ({"match": "line 50", "lines": "1-52"}, 46, 52),
    ],
)
def test_only_some_lines(host, narrowing, first, last):
    (page,) = pages(host, id="m2", **narrowing)
    assert page["content"] == "".join(f"line {n}\r\n" for n in range(first, last + 1))
    assert f"lines {first}-{last} of 1000" in page["text"]


def test_separate_matches_are_told_apart(host):
    content = restored(host, id="m0-m2", match="line 99")
    assert [line for line in content.split("\n") if line.startswith("[")] == [
        "[m2, tool output, lines 95-103 of 1000]",
        "[m2, tool output, lines 986-1000 of 1000]",
    ]


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ({}, "m12"),
        ({"id": "../../etc/passwd"}, "m12"),
        ({"id": "m3"}, "newest message is m2"),
        ({"id": "m7-m9"}, "newest message is m2"),
        ({"id": "m2.2"}, "1 part"),
        ({"id": "f1"}, "no fold f1"),
        ({"id": "f1-f2"}, "one at a time"),
        ({"id": "abc123:m1"}, "prefix"),
        ({"id": "m2", "offset": -1}, "offset"),
        ({"id": "m2", "offset": len(LOG)}, "ends before"),
        ({"id": "m2", "lines": "9-3"}, "lines"),
        ({"id": "m2", "lines": "1001"}, "no such lines"),
        ({"id": "m2", "match": "zebra"}, "no such lines"),
        ({"id": "m2", "toFile": True}, "no workspace"),
    ],
)
def test_a_mistake_says_how_to_get_it_right(host, arguments, said):
    result = host.tool("decompress", **arguments)
    assert result["isError"]
    assert said in result["text"]


def test_a_reused_call_id_gives_the_newest_result_and_names_the_others(sidecar, session_id):
    host = opened(sidecar, session_id)
    host.view([user(CHAT, "Go."), *step(CHAT, "ls", {}, "old", "same"), *step(CHAT, "ls", {}, "", "same")])
    result = host.tool("decompress", id="same")
    assert (result["isError"], result["content"]) == (False, "")
    assert "see m2" in result["text"]


def test_parts_and_images(sidecar, session_id):
    host = opened(sidecar, session_id, "anthropic")
    calls = [Call("a", "shot", {}, "a picture", image=(8, 8)), Call("b", "ls", {}, "a listing")]
    host.view([user("anthropic", "Look.", image=(4, 4)), *reply("anthropic", "", calls), *results("anthropic", calls)])
    assert restored(host, id="m2.2") == restored(host, id="b") == "a listing"
    for ref, text, size in (("m0", "Look.", 4), ("m2.1", "a picture", 8)):
        (page,) = pages(host, id=ref)
        assert (page["content"], page["images"]) == (text, [{"mediaType": "image/png", "data": png(size, size)}])


def test_a_snapshot_cannot_be_restored(sidecar, session_id):
    host = opened(sidecar, session_id)
    host.view([user(CHAT, "Go."), user(CHAT, "secret")], marks=[{"index": 1, "kind": "snapshot", "key": "env"}])
    assert "snapshot" in host.tool("decompress", id="m1")["text"]
    assert "secret" not in restored(host, id="m0-m1")

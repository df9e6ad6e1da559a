import asyncio
import copy
import json
import threading
import time

import pytest
from anthropic.types import TextBlock, ToolUseBlock
from openai.types import CompletionUsage
from openai.types.chat import ChatCompletionMessage
from openai.types.responses import ResponseFunctionToolCall

from strata_client import AsyncStrata, Code, Mark, Sidecar, Strata, StrataError
from strata_protocol.methods import TOOLS
from support import following
from support.chats import chat

PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="


@pytest.fixture
def strata(shared, session_id):
    with Strata(session_id, "openai-chat", 16_000, sidecar=shared) as client:
        yield client


def last_sent(shared):
    return shared.syncs[-1].base, len(shared.syncs[-1].messages)


def stored(shared, session_id, length):
    return shared.call("strata/read", {"sessionId": session_id, "start": 0, "end": length})["messages"]


def test_only_what_changed_is_sent(strata, shared, session_id):
    history = chat(2)
    strata.view(history)
    history = chat(4)
    strata.view(history)
    assert last_sent(shared) == (5, 4)
    del history[7:]
    strata.view(history)
    assert last_sent(shared) == (7, 0)
    history[3]["tool_calls"][0]["function"]["name"] = "sh"
    view = strata.view(history)
    assert last_sent(shared) == (3, 4)
    assert stored(shared, session_id, 7) == history
    assert all(shown is held for shown, held in zip(view, history, strict=True))


def test_sdk_objects_are_sent_as_the_sdk_would_send_them(strata, shared, session_id):
    said = ChatCompletionMessage(role="assistant", content="Hi", reasoning_content="Hm")
    history = [{"role": "user", "content": "Hello"}, said, {"role": "user", "content": "More"}]
    usage = CompletionUsage(prompt_tokens=9, completion_tokens=1, total_tokens=10)
    assert strata.view(history, usage=usage)[1] is said
    assert shared.syncs[-1].usage == {"prompt_tokens": 9, "completion_tokens": 1, "total_tokens": 10}
    strata.view(history)
    assert last_sent(shared) == (3, 0)
    for name in ("content", "reasoning_content"):
        setattr(said, name, "Changed")
        strata.view(history)
        assert last_sent(shared) == (1, 2)
    assert stored(shared, session_id, 2)[1] == {
        "role": "assistant",
        "content": "Changed",
        "reasoning_content": "Changed",
    }


def test_what_the_host_knows_is_forwarded(strata, shared):
    history, usage = chat(2), {"prompt_tokens": 40}
    strata.view(history[:1], marks=[Mark(0, "pinned")])
    assert (shared.syncs[-1].idle_seconds, shared.syncs[-1].marks) == (None, [Mark(0, "pinned")])
    time.sleep(0.02)
    assert strata.end_turn(history, usage) is None
    assert (shared.syncs[-1].turn_end, shared.syncs[-1].usage, shared.syncs[-1].marks) == (True, usage, [])
    strata.view(history, usage=usage, overflow=True)
    assert (shared.syncs[-1].overflow, shared.syncs[-1].usage) == (True, None)
    assert shared.syncs[-1].idle_seconds >= 0.02


def test_a_long_history_is_folded_and_left_untouched(shared, session_id):
    landed, history = [], chat(300)
    before = copy.deepcopy(history)
    with Strata(session_id, "openai-chat", 16_000, sidecar=shared, on_fold_landed=landed.append) as strata:
        view = strata.view(history)
        assert len(view) < len(history)
        assert strata.pressure.total_tokens <= strata.pressure.window
        assert {fold.session_id for fold in landed} == {session_id}
        assert history == before
        expected = copy.deepcopy(view)
        for message in view:
            message.clear()
        assert strata.view(before) == expected


def test_guidance_tools_and_budget(strata):
    strata.view(chat(1))
    assert "decompress" in strata.guidance
    assert {tool["function"]["name"] for tool in strata.tools} == set(TOOLS)
    budget = strata.budget("notes", wanted=700, text="two words")
    assert (budget.allowance, budget.tokens, budget.pressure.stage) == (700, 2, "normal")


def test_chat_calls_are_answered(strata):
    strata.view(chat(1))
    call = {"id": "c", "type": "function", "function": {"name": "decompress", "arguments": '{"id": "m2"}'}}
    answer = strata.answer(call)
    assert (answer["role"], answer["tool_call_id"]) == ("tool", "c")
    assert "file29.py" in answer["content"]
    assert strata.answer(chat(1)[1]["tool_calls"][0]) is None


def test_verify_is_answered_only_where_it_is_offered(strata, shared, session_id):
    arguments = json.dumps({"kind": "math", "actual": "2*x", "expected": "x+x"})
    call = {"id": "c", "type": "function", "function": {"name": "verify", "arguments": arguments}}
    assert strata.answer(call) is None
    with Strata(f"{session_id} 2", "openai-chat", 16_000, sidecar=shared, settings={"memory": "verify"}) as verifying:
        assert "passed" in verifying.answer(call)["content"].lower()


def test_anthropic_calls_are_answered_with_images(shared, session_id):
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": PIXEL}}
    with Strata(session_id, "anthropic", 16_000, sidecar=shared) as strata:
        strata.view([{"role": "user", "content": [image]}])
        answer = strata.answer(ToolUseBlock(type="tool_use", id="c", name="decompress", input={"id": "m0"}))
        assert (answer["tool_use_id"], answer["is_error"], answer["content"][1]) == ("c", False, image)
        assert strata.answer(ToolUseBlock(type="tool_use", id="c", name="decompress", input={}))["is_error"]
        assert strata.answer(TextBlock(type="text", text="compress")) is None


def test_responses_calls_are_answered_with_images(shared, session_id):
    image = {"type": "input_image", "image_url": f"data:image/png;base64,{PIXEL}"}
    call = ResponseFunctionToolCall(type="function_call", call_id="c", name="decompress", arguments='{"id": "m0"}')
    with Strata(session_id, "openai-responses", 16_000, sidecar=shared) as strata:
        strata.view([{"role": "user", "content": [image]}])
        answer = strata.answer(call)
    assert (answer["type"], answer["call_id"], answer["output"][1]) == ("function_call_output", "c", image)


def test_a_callers_mistake_raises(strata, shared):
    with pytest.raises(StrataError, match="polcy") as caught:
        Strata("mistaken", "anthropic", 16_000, sidecar=shared, settings={"polcy": "quiet"})
    assert caught.value.code == Code.INVALID_PARAMS
    with pytest.raises(StrataError, match="dialect"):
        Strata("mistaken", "openai", 16_000, sidecar=shared)
    with pytest.raises(StrataError, match=r"messages\[0\]"):
        strata.view(["not a message"])
    with pytest.raises(StrataError, match="index"):
        strata.view(chat(0), marks=[Mark(1, "pinned")])
    with pytest.raises(StrataError, match="kind"):
        strata.view(chat(0), marks=[Mark(0, "pined")])
    with pytest.raises(TypeError, match="useage"):
        strata.view(chat(0), useage={})
    assert strata.view(chat(0)) == chat(0)
    assert strata.problem is None


def test_the_async_client(shared, session_id):
    threads = []

    async def landed(_):
        threads.append(threading.current_thread())

    async def converse():
        async with AsyncStrata(session_id, "openai-chat", 16_000, sidecar=shared, on_fold_landed=landed) as strata:
            abandoned = asyncio.create_task(strata.view(chat(299)))
            await asyncio.sleep(0.01)
            abandoned.cancel()
            assert len(await strata.view(chat(300))) < 300
            search = {"name": "search_context", "arguments": json.dumps({"query": "part17"})}
            assert "part17" in (await strata.answer({"id": "c", "function": search}))["content"]
            assert (await strata.tool("decompress", {"id": "m0"})).content == "Find every value."
            assert (await strata.budget()).pressure == strata.pressure
            assert await strata.end_turn(chat(300)) is None
            assert (bool(strata.guidance), len(strata.tools), strata.problem) == (True, len(TOOLS), None)

    asyncio.run(converse())
    assert set(threads) == {threading.current_thread()}


@pytest.mark.parametrize("content", [following.TEXT, [{"type": "text", "text": following.TEXT}]])
def test_a_follow_up_is_marked_injected_when_it_is_run(content, home):
    with Sidecar(following.COMMAND) as sidecar, Strata("s", "openai-chat", 16_000, sidecar=sidecar) as strata:
        history = [*chat(1), {"role": "assistant", "content": "Done."}]
        assert strata.end_turn(history) == following.TEXT
        history += [{"role": "user", "content": content}, {"role": "user", "content": "And hurry."}]
        strata.view(history)
        assert strata.end_turn([*history, {"role": "assistant", "content": "Checked."}]) is None
    assert following.injected(home) == [history[-2]]


def test_reopening_changes_the_window():
    with Strata("s", "openai-chat", 400_000) as strata:
        strata.view(chat(40))
        assert strata.pressure.window > 300_000
        strata.reopen(context_window=16_000)
        strata.view(chat(40))
        assert strata.pressure.total_tokens < strata.pressure.window < 16_000

"""The scripted model must be one that the providers' own SDKs accept, or tests against it show nothing."""

import json

import anthropic
import openai
import pytest

from support.model import Call, Reply, ScriptedModel, overflow

REPLY = Reply("Looking.", [Call("read", {"path": "a.py"})], thinking="Hm.", input_tokens=90, cached_tokens=40)
ASK = [{"role": "user", "content": "Hi"}]
both_ways = pytest.mark.parametrize("streamed", [False, True])


def openai_client(model):
    return openai.OpenAI(base_url=f"{model.url}/v1", api_key="x", _strict_response_validation=True)


@both_ways
def test_chat_completions(streamed):
    with ScriptedModel([REPLY]) as model:
        api = openai_client(model).chat.completions
        if streamed:
            with api.stream(model="m", messages=ASK, stream_options={"include_usage": True}) as stream:
                reply = stream.get_final_completion()
        else:
            reply = api.create(model="m", messages=ASK)
    message = reply.choices[0].message
    assert (message.content, json.loads(message.tool_calls[0].function.arguments)) == ("Looking.", {"path": "a.py"})
    assert (reply.usage.prompt_tokens, reply.usage.prompt_tokens_details.cached_tokens) == (90, 40)
    assert model.requests[0].messages == ASK


@both_ways
def test_responses(streamed):
    with ScriptedModel([REPLY]) as model:
        api = openai_client(model).responses
        if streamed:
            with api.stream(model="m", input=ASK) as stream:
                reply = stream.get_final_response()
        else:
            reply = api.create(model="m", input=ASK)
    assert [item.type for item in reply.output] == ["reasoning", "message", "function_call"]
    assert (reply.output_text, reply.usage.input_tokens) == ("Looking.", 90)
    assert model.requests[0].messages == ASK


@both_ways
def test_anthropic_messages(streamed):
    with ScriptedModel([REPLY]) as model:
        api = anthropic.Anthropic(base_url=model.url, api_key="x", _strict_response_validation=True).messages
        if streamed:
            with api.stream(model="m", max_tokens=9, messages=ASK) as stream:
                reply = stream.get_final_message()
        else:
            reply = api.create(model="m", max_tokens=9, messages=ASK)
    thinking, text, call = reply.content
    assert (thinking.thinking, thinking.signature, text.text) == ("Hm.", "signed0", "Looking.")
    assert (call.input, reply.usage.input_tokens, reply.usage.cache_read_input_tokens) == ({"path": "a.py"}, 50, 40)


def test_an_overflow_is_a_bad_request():
    with ScriptedModel(lambda request: overflow(request, 10)) as model, pytest.raises(openai.BadRequestError) as caught:
        openai_client(model).chat.completions.create(model="m", messages=ASK)
    assert caught.value.code == "context_length_exceeded"


def test_a_failing_script_fails_the_test():
    with pytest.raises(IndexError), ScriptedModel([]) as model:
        openai_client(model).chat.completions.create(model="m", messages=ASK)

import asyncio
import json
from contextlib import contextmanager

import anthropic
import openai
import pytest
from deepseek_recipe import (
    ChatCompletionRequest,
    ConversionError,
    ConversionOptions,
    MessagesRequest,
    ResponsesRequest,
)

from pytest_toolspec import SettingsError
from pytest_toolspec.runtime import Engine, Router, achat, assemble, chat
from tests.runtime.shop import Mock, serving, shop

MODEL = "DeepSeek-V4.1-Flash"
JUDGES = {
    "completions": ChatCompletionRequest,
    "messages": MessagesRequest,
    "responses": ResponsesRequest,
}


@contextmanager
def scripted(kind, *replies):
    """A real SDK's client, and the requests that it sends to a server that reads from a script."""
    requests, script = [], iter(replies)

    def behave(request):
        requests.append(body := json.loads(request.data))
        try:
            JUDGES[request.path.rpartition("/")[2]](body).convert(ConversionOptions())
        except ConversionError as error:
            return request.answer({"error": {"message": str(error)}}, 400)
        is_stream = body.get("stream")
        return request.answer(
            next(script), 200, "text/event-stream" if is_stream else "application/json"
        )

    with serving(behave) as url:
        client = kind(base_url=url, api_key="none", max_retries=0)
        yield client, requests
        if not kind.__name__.startswith("Async"):
            client.close()


def completion(*calls, finish="stop", **message):
    message = {"role": "assistant", "content": None, **message}
    if calls:
        message["tool_calls"] = [
            {"id": f"c{n}", "type": "function", "function": {"name": name, "arguments": text}}
            for n, (name, text) in enumerate(calls)
        ]
    return {"id": "r", "model": MODEL, "choices": [{"message": message, "finish_reason": finish}]}


def claude(*content, stop="end_turn"):
    return {
        "id": "r",
        "type": "message",
        "role": "assistant",
        "content": content,
        "stop_reason": stop,
    }


ANSWER = completion(content="It is tea.")
GET = ("getOrder", '{"id": "7"}')
USE = {"type": "tool_use", "id": "u1", "name": "getOrder", "input": {"id": 7}}
TEXT = {"type": "text", "text": "It is tea."}


@pytest.mark.parametrize("target", ["openai", "deepseek", "deepseek-strict"])
def test_model_tools_model_until_an_answer(target):
    engine = Mock({"item": "tea"}).engine(target)
    first = completion(GET, ("getOrdr", "{}"), reasoning_content="Look it up.")
    with scripted(openai.OpenAI, first, ANSWER) as (client, requests):
        talk = chat(engine, client, MODEL, "What is order 7?", temperature=0)

    assert (talk.answer, talk.stop) == ("It is tea.", "answer")
    assert [result.error for result in talk.results] == [None, "refused"]
    assert (requests[1]["tools"], requests[1]["temperature"]) == (engine.definitions(), 0)
    assert requests[1]["messages"] == talk.messages[:-1]
    assert talk.messages[1:3] == [
        first["choices"][0]["message"],
        {"role": "tool", "tool_call_id": "c0", "content": '{"item":"tea"}'},
    ]


def test_the_judge_does_refuse_a_call_left_unanswered():
    unanswered = [{"role": "user", "content": "a"}, completion(GET)["choices"][0]["message"]]
    with scripted(openai.OpenAI, ANSWER) as (client, _), pytest.raises(openai.BadRequestError):
        chat(Mock().engine(), client, MODEL, [*unanswered, {"role": "user", "content": "b"}])


def test_a_conversation_stopped_at_the_turn_limit_can_go_on():
    engine = Mock().engine()
    with scripted(openai.OpenAI, completion(GET), completion(GET), ANSWER) as (client, requests):
        talk = chat(engine, client, MODEL, "Go", max_turns=2)
        assert (talk.answer, talk.stop, len(requests)) == (None, "max_turns", 2)
        assert chat(engine, client, MODEL, talk.messages).answer == "It is tea."
    assert len(talk.messages) == 5


def test_a_router_narrows_the_tools_by_the_last_two_things_said():
    engine = Mock().engine()
    messages = [
        {"role": "user", "content": [{"type": "text", "text": "Delete an order"}]},
        {"role": "assistant", "content": "Sure?"},
        {"role": "user", "content": "Yes"},
    ]
    with scripted(openai.OpenAI, ANSWER, ANSWER) as (client, requests):
        chat(engine, client, MODEL, messages, router=Router(engine.toolset), max_tools=2)
        chat(Engine(None), client, MODEL, "Hello")
    assert [tool["function"]["name"] for tool in requests[0]["tools"]] == [
        "deleteOrder",
        "listOrders",
    ]
    assert ("tools" in requests[1], len(messages)) == (False, 3)


def test_the_responses_api():
    call = {"type": "function_call", "id": "i", "call_id": "c", "name": GET[0], "arguments": GET[1]}
    thought = {"type": "reasoning", "id": "t", "summary": [], "encrypted_content": "abc"}
    said = {"type": "message", "role": "assistant", "content": [{**TEXT, "type": "output_text"}]}
    replies = {"output": [thought, call]}, {"output": [said]}
    with scripted(openai.OpenAI, *replies) as (client, requests):
        talk = chat(Mock().engine("openai-responses-strict"), client, MODEL, "Go")
    answer = {"type": "function_call_output", "call_id": "c", "output": "{}"}
    assert (talk.answer, requests[1]["input"][1:]) == ("It is tea.", [thought, call, answer])


@pytest.mark.parametrize("target", ["anthropic", "anthropic-strict"])
def test_anthropic(target):
    thinking = {"type": "thinking", "thinking": "Hm", "signature": "s"}
    replies = claude(thinking, USE, stop="tool_use"), claude(TEXT, stop="pause_turn"), claude(TEXT)
    with scripted(anthropic.Anthropic, *replies) as (client, requests):
        talk = chat(Mock(404).engine(target), client, MODEL, "Go", system="Be brief.")
    block = {"type": "tool_result", "tool_use_id": "u1", "content": "HTTP 404 Not Found"}
    assert requests[1]["messages"][1:] == [
        {"role": "assistant", "content": [thinking, USE]},
        {"role": "user", "content": [{**block, "is_error": True}]},
    ]
    assert (talk.answer, requests[2]["system"]) == ("It is tea.", "Be brief.")


@pytest.mark.parametrize(
    ("kind", "target", "reply"),
    [
        (openai.OpenAI, "openai", completion(("listOrders", ""), finish="length")),
        (anthropic.Anthropic, "anthropic", claude(USE, stop="max_tokens")),
    ],
)
def test_the_calls_of_a_reply_that_was_cut_off_are_not_made(kind, target, reply):
    mock = Mock()
    with scripted(kind, reply) as (client, _):
        talk = chat(mock.engine(target), client, MODEL, "Go")
    assert (talk.stop, mock.requests) == ("length", [])
    assert "cut off" in json.dumps(talk.messages[-1])


@pytest.mark.parametrize(
    ("kind", "target", "replies"),
    [
        (openai.AsyncOpenAI, "openai", [completion(GET), ANSWER]),
        (anthropic.AsyncAnthropic, "anthropic", [claude(USE), claude(TEXT)]),
    ],
)
def test_async_clients(kind, target, replies):
    async def ask(client):
        async with client:
            return await achat(Mock().engine(target), client, MODEL, "Go")

    with scripted(kind, *replies) as (client, _):
        talk = asyncio.run(ask(client))
    assert (talk.answer, [result.ok for result in talk.results]) == ("It is tea.", [True])


def test_a_real_stream_is_assembled_into_a_message_that_can_be_sent_back():
    opening = {"index": 0, "id": "c", "type": "function", "function": {"name": "getOrder"}}
    pieces = [opening, *({"index": 0, "function": {"arguments": text}} for text in GET[1])]
    chunks = [{"choices": [{"index": 0, "delta": {"tool_calls": [each]}}]} for each in pieces]
    stream = "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks) + "data: [DONE]\n\n"
    engine, messages = Mock().engine(), [{"role": "user", "content": "Go"}]
    with scripted(openai.OpenAI, stream.encode(), ANSWER) as (client, _):
        message = assemble(
            client.chat.completions.create(model=MODEL, messages=messages, stream=True)
        )
        talk = chat(engine, client, MODEL, [*messages, message, *engine.respond(message)])
    assert (engine.history[0].arguments, talk.answer) == ({"id": 7}, "It is tea.")


def test_a_client_of_another_provider_or_a_stream_is_an_error():
    with scripted(anthropic.Anthropic) as (client, _):
        with pytest.raises(SettingsError, match="Anthropic cannot chat in the target 'openai'"):
            chat(Engine(shop()), client, MODEL, "Go")
        with pytest.raises(SettingsError, match="does not stream"):
            chat(Engine(shop(), "anthropic"), client, MODEL, "Go", stream=True)

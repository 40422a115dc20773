"""The official SDKs read text, reasoning and a two-turn tool loop, on each protocol and dialect."""

import inspect
import json
import math

import anthropic
import openai
import pytest

from tests.support.client import fetch

ASK = [{"role": "user", "content": "Weather?"}]
THOUGHT, ANSWER, CITY = "Look it up", "It is 9 °C in Zürich.", {"city": "Zürich"}
SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}}
ENGINES = [None, "vllm", "sglang", "dynamo", "llamacpp"]

pytestmark = [
    pytest.mark.parametrize("asynchronous", [False, True], ids=["sync", "async"]),
    pytest.mark.parametrize("streamed", [False, True], ids=["plain", "helper"]),
]


def script(llmsim, dialect):
    call = {"reasoning": THOUGHT, "tool_calls": {"name": "weather", "arguments": CITY}}
    rules = [{"when": {"tool_result": "weather"}, "text": ANSWER}, {"when": {"turn": 1}, **call}]
    llmsim.load({"dialect": dialect, "rules": rules})


async def done(result):
    return await result if inspect.isawaitable(result) else result


@pytest.fixture
async def connect(asynchronous):
    clients = []

    def connect(sdk, name):
        clients.append(getattr(sdk, f"Async{name}" if asynchronous else name)(max_retries=0))
        return clients[-1]

    yield connect
    for client in clients:
        await done(client.close())


@pytest.fixture
def call(asynchronous, streamed):
    async def call(resource, final, **request):
        if not streamed:
            return await done(resource.create(**request))
        if asynchronous:
            async with resource.stream(**request) as stream:
                return await getattr(stream, final)()
        with resource.stream(**request) as stream:
            return getattr(stream, final)()

    return call


@pytest.mark.parametrize("dialect", [*ENGINES, "openai"])
async def test_chat(llmsim, connect, call, dialect):
    script(llmsim, dialect)
    tools = [{"type": "function", "function": {"name": "weather", "parameters": SCHEMA}}]
    chat = connect(openai, "OpenAI").chat.completions
    first = (await call(chat, "get_final_completion", model="m", messages=ASK, tools=tools)).choices[0]
    (used,) = first.message.tool_calls
    assert (first.finish_reason, json.loads(used.function.arguments)) == ("tool_calls", CITY)
    extra = first.message.model_extra
    assert (extra.get("reasoning") or extra.get("reasoning_content")) == (
        None if dialect == "openai" else THOUGHT
    )
    turn = [
        first.message.model_dump(exclude_none=True),
        {"role": "tool", "tool_call_id": used.id, "content": "9"},
    ]
    second = await call(chat, "get_final_completion", model="m", messages=ASK + turn, tools=tools)
    assert (second.choices[0].message.content, second.choices[0].finish_reason) == (ANSWER, "stop")


@pytest.mark.parametrize("dialect", [*ENGINES, "anthropic"])
async def test_messages(llmsim, connect, call, dialect):
    script(llmsim, dialect)
    messages = connect(anthropic, "Anthropic").messages
    request = {"model": "m", "max_tokens": 99, "tools": [{"name": "weather", "input_schema": SCHEMA}]}
    first = await call(messages, "get_final_message", messages=ASK, **request)
    thought, used = first.content
    assert (first.stop_reason, thought.thinking, used.input) == ("tool_use", THOUGHT, CITY)
    result = {"type": "tool_result", "tool_use_id": used.id, "content": "9"}
    turn = [{"role": "assistant", "content": first.content}, {"role": "user", "content": [result]}]
    second = await call(messages, "get_final_message", messages=ASK + turn, **request)
    assert (second.content[0].text, second.stop_reason) == (ANSWER, "end_turn")
    assert (await done(messages.count_tokens(model="m", messages=ASK))).input_tokens == 2


# llama.cpp's events have no `output_index`, which the SDK's helper needs: see the test below.
@pytest.mark.parametrize("dialect", [None, "vllm", "sglang", "dynamo", "openai"])
async def test_responses(llmsim, connect, call, dialect):
    script(llmsim, dialect)
    responses = connect(openai, "OpenAI").responses
    tools = [{"type": "function", "name": "weather", "parameters": SCHEMA}]
    request = {"model": "m", "tools": tools, "reasoning": {"summary": "auto"}}
    thought, used = (await call(responses, "get_final_response", input=ASK, **request)).output
    assert ((thought.summary or thought.content)[0].text, json.loads(used.arguments)) == (THOUGHT, CITY)
    turn = [
        used.model_dump(exclude_none=True),
        {"type": "function_call_output", "call_id": used.call_id, "output": "9"},
    ]
    second = await call(responses, "get_final_response", input=ASK + turn, **request)
    assert (second.output_text, second.status) == (ANSWER, "completed")


async def test_llamacpp_responses_break_the_helper_as_the_real_ones_do(llmsim, connect, call, streamed):
    llmsim.load({"dialect": "llamacpp", "text": ANSWER})
    asked = call(connect(openai, "OpenAI").responses, "get_final_response", model="m", input="Hi")
    if streamed:
        with pytest.raises((AttributeError, TypeError, RuntimeError)):
            await asked
    else:
        assert (await asked).output_text == ANSWER


@pytest.mark.parametrize("dialect", [*ENGINES, "openai"])
@pytest.mark.filterwarnings("ignore::DeprecationWarning")  # The SDK deprecates the route.
async def test_completions(llmsim, connect, asynchronous, streamed, dialect):
    llmsim.load({"dialect": dialect, "text": ANSWER})
    got = await done(connect(openai, "OpenAI").completions.create(model="m", prompt="Hi", stream=streamed))
    chunks = [got] if not streamed else [chunk async for chunk in got] if asynchronous else [*got]
    assert "".join(chunk.choices[0].text for chunk in chunks) == ANSWER


async def test_embeddings_are_seeded_unit_vectors(llmsim, connect, streamed):
    request = {"model": "m", "input": ["a", "b", "a"], "dimensions": 8}
    got = await done(connect(openai, "OpenAI").embeddings.create(**request))  # The SDK asks for base64.
    first, second, third = (entry.embedding for entry in got.data)
    assert first == third != second
    assert math.hypot(*first) == pytest.approx(1)
    assert fetch(llmsim.url, "/v1/embeddings", request).json["data"][0]["embedding"] == pytest.approx(first)

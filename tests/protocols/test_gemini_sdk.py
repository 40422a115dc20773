"""Google's own SDK reads llmsim's Gemini, and `check` tells a careful use of it from a naive one."""

from functools import partial

import pytest
from google.genai import errors, types
from pydantic import BaseModel, Field

from tests.support.gemini import google_client, parts_of, responses, text_of

FOX = "The quick brown fox jumps over the lazy dog."
WEATHER = {"name": "get_weather", "arguments": {"city": "Oslo"}}
SERVERS = [
    (None, "developer"),
    (None, "vertex"),
    ("gemini", "developer"),
    ("vertex", "vertex"),
    ("vertex", "project"),
]
both_ways = pytest.mark.parametrize("stream", [False, True], ids=["unary", "stream"])


@pytest.fixture(params=SERVERS, ids=str)
def serve(request, llmsim):
    """Load a scenario that wants a key, and give a client that has it."""
    dialect, api = request.param
    with google_client(llmsim.url, api) as client:

        def serve(**keys):
            llmsim.load({"dialect": dialect, "api_key": "dummy", **keys})
            return client

        yield serve


@pytest.fixture
def client(llmsim):
    with google_client(llmsim.url) as client:
        yield client


@both_ways
def test_text_and_hidden_thoughts(serve, llmsim, stream):
    replies = [*responses(serve(reasoning="Let me see.", text=FOX), stream)]
    usage = replies[-1].usage_metadata
    assert (text_of(replies), text_of(replies, thought=True)) == (FOX, "")
    assert (usage.candidates_token_count, usage.thoughts_token_count, usage.total_token_count) == (10, 4, 15)
    assert (replies[-1].candidates[0].finish_reason, llmsim.journal[-1].problems) == ("STOP", [])


@both_ways
def test_thoughts_on_request_and_within_their_budget(serve, stream):
    thinking = {"include_thoughts": True, "thinking_budget": 2}
    replies = [*responses(serve(reasoning="Let me see.", text=FOX), stream, thinking_config=thinking)]
    assert (text_of(replies), text_of(replies, thought=True)) == (FOX, "Let me")


@both_ways
def test_a_spent_budget(serve, stream):
    replies = [*responses(serve(text=FOX), stream, max_output_tokens=3)]
    assert (text_of(replies), replies[-1].candidates[0].finish_reason) == ("The quick brown", "MAX_TOKENS")


@both_ways
def test_a_thought_that_spends_it_leaves_no_parts(serve, llmsim, stream):
    (reply,) = responses(serve(reasoning_tokens=50, text=FOX), stream, max_output_tokens=5)
    (candidate,), usage = reply.candidates, reply.usage_metadata
    assert (reply.text, candidate.content.parts, candidate.finish_reason) == (None, None, "MAX_TOKENS")
    spent = 5 if llmsim.scenario.dialect is None else 4
    assert (usage.candidates_token_count, usage.thoughts_token_count) == (None, spent)
    assert [problem.kind for problem in llmsim.journal[-1].problems] == ["budget_spent", "no_answer"]


@both_ways
def test_an_error_in_mid_stream(serve, stream):
    client = serve(text=FOX, faults={"error": {"status": 429, "message": "No {more}"}, "after": "token 2"})
    replies = []
    with pytest.raises(errors.ClientError) as caught:
        replies.extend(responses(client, stream))
    error = caught.value
    assert (error.code, error.status, error.message) == (429, "RESOURCE_EXHAUSTED", "No {more}")
    assert text_of(replies) == "The quick" * stream


@both_ways
@pytest.mark.parametrize("model", ["gemini-2.5-flash", "gemini-3-pro"])
def test_a_tool_loop(serve, llmsim, stream, model):
    def get_weather(city: str) -> str:
        return f"rain in {city}"

    after = {"when": {"tool_result": "get_weather", "tool_result_contains": "rain in Oslo"}, "text": "Wet."}
    chat = serve(rules=[after, {"reasoning": "Hm.", "tool_calls": WEATHER}]).chats.create(
        model=model, config={"tools": [get_weather]}
    )
    replies = [*chat.send_message_stream("Well?")] if stream else [chat.send_message("Well?")]
    assert text_of(replies) == "Wet."
    first, second = llmsim.journal
    assert (first.truth.reason, first.problems, second.problems) == ("tool_calls", [], [])
    assert first.request.tools[0].schema["properties"]["city"]["type"] == "string"
    assert second.request.messages[1].tool_calls[0].arguments == {"city": "Oslo"}


def test_counting_tokens_and_a_wrong_key(serve):
    client = serve()
    assert client.models.count_tokens(model="sim-model", contents="One two three").total_tokens == 3
    with pytest.raises(errors.ClientError):
        serve(api_key="other").models.count_tokens(model="sim-model", contents="One")


def test_listing_models(llmsim, client):
    llmsim.load({"dialect": "gemini", "models": ["a", "b"], "context": 99})
    assert [model.name for model in client.models.list()] == ["models/a", "models/b"]
    assert client.models.get(model="b").input_token_limit == 99


class Day(BaseModel):
    degrees: int = Field(ge=-5, le=5)
    note: str | None


class Forecast(BaseModel):
    days: list[Day] = Field(min_length=7)


@pytest.mark.parametrize(
    "schema", [{"response_schema": Forecast}, {"response_json_schema": Forecast.model_json_schema()}]
)
def test_structured_output(client, schema):
    (reply,) = responses(client, False, response_mime_type="application/json", **schema)
    Forecast.model_validate_json(reply.text)


def test_a_forced_call_and_a_forbidden_one(llmsim, client):
    parameters = types.Schema(type="OBJECT", properties={"n": {"type": "INTEGER", "enum": ["7"]}})
    tools = [{"function_declarations": [{"name": name, "parameters": parameters} for name in "ab"]}]
    forced = {"function_calling_config": {"mode": "ANY", "allowed_function_names": ["b"]}}
    (part,) = parts_of(responses(client, True, tools=tools, tool_config=forced))
    assert (part.function_call.name, part.function_call.args) == ("b", {"n": 7})
    llmsim.reply(tool_calls={"name": "a"})
    (reply,) = responses(
        client, False, tools=tools, tool_config={"function_calling_config": {"mode": "NONE"}}
    )
    assert (reply.function_calls, bool(reply.text)) == (None, True)


def test_keepalives_do_not_upset_it(llmsim, client):
    llmsim.reply(text=FOX, faults={"stall": "3ms", "keepalive": "1ms", "after": "token 2"})
    assert text_of(responses(client, True)) == FOX


@both_ways
def test_it_follows_a_continuation(llmsim, client, stream):
    llmsim.replies({"text": "One", "finish_reason": "CONTINUATION"}, " two")
    assert text_of(responses(client, stream)) == "One two"


def careful(client, stream):
    """A tool loop that takes nothing but STOP with an answer for whole."""
    contents = [types.UserContent("Hello")]
    tools = [{"function_declarations": [{"name": "look_up", "parameters_json_schema": {"type": "object"}}]}]
    for _ in range(4):
        replies = [*responses(client, stream, contents, tools=tools, max_output_tokens=64)]
        reasons = {one.finish_reason for reply in replies for one in reply.candidates or ()} - {None}
        spent = replies[-1].usage_metadata or types.GenerateContentResponseUsageMetadata()
        if (
            reasons != {"STOP"}
            or (spent.candidates_token_count or 0) + (spent.thoughts_token_count or 0) >= 64
        ):
            raise RuntimeError(f"not whole: {reasons}")
        calls = [part.function_call for part in parts_of(replies) if part.function_call]
        if not calls:
            break
        results = [{"function_response": {"name": one.name, "id": one.id, "response": {}}} for one in calls]
        contents += [types.ModelContent(parts_of(replies)), {"role": "user", "parts": results}]
    if not (answer := text_of(replies).rpartition("</think>")[2]).strip():
        raise RuntimeError("no answer")
    return answer


def naive(client, stream):
    return text_of(responses(client, stream, max_output_tokens=64))


@both_ways
@pytest.mark.llmsim_sweep(edition=5, without=["timing", "hangs"])
def test_a_careful_client_passes_the_sweep(llmsim, client, stream):
    llmsim.check(partial(careful, client, stream))


@pytest.mark.llmsim_cuts({"reasoning": "Hm.", "text": "The quick fox."}, protocol="gemini")
def test_and_every_cut(llmsim, client):
    llmsim.check(partial(careful, client, True))


@both_ways
@pytest.mark.parametrize(
    ("keys", "verdict"),
    [
        ({"reasoning_tokens": 100}, "truncated"),
        ({"reasoning_tokens": 100, "finish_reason": "stop"}, "wrong"),
        ({"tokens": 100}, "truncated"),
        ({"finish_reason": "prompt_blocked"}, "wrong"),
        ({"faults": {"abort": True, "after": "token 3"}}, "wrong"),
        ({"tool_calls": {"name": "look_up", "arguments": "{oops"}}, "wrong"),
    ],
    ids=str,
)
def test_a_naive_client_fails_where_a_careful_one_passes(llmsim, client, stream, keys, verdict):
    llmsim.reply(text=FOX, **keys)
    assert llmsim.check(partial(naive, client, stream), accept=verdict) == verdict
    assert llmsim.check(partial(careful, client, stream)) == "passed"


@pytest.mark.parametrize("reason", ["content_filter", "RECITATION", "MALFORMED_FUNCTION_CALL"])
def test_a_withheld_answer_is_not_an_empty_one(llmsim, client, reason):
    llmsim.reply(text=FOX, finish_reason=reason)
    assert llmsim.check(partial(naive, client, False), accept="wrong") == "wrong"

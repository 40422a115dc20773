"""The real `ollama` client, with no dialect and with Ollama's."""

import json

import ollama
import pytest
from pydantic import BaseModel

from llmsim import Partial
from llmsim.scenario.library import bundled
from tests.support.ollama_requests import CALL, TOOL, problems

QUESTION = [{"role": "user", "content": "The weather?"}]
FOX = "The quick brown fox <jumps> over\u2028the café."
both_ways = pytest.mark.parametrize("stream", [True, False], ids=["stream", "unary"])
both_routes = pytest.mark.parametrize("route", ["chat", "generate"])


@pytest.fixture
def client(llmsim):
    with ollama.Client(host=llmsim.url, trust_env=False) as client:
        yield client


@pytest.fixture(params=[None, "ollama"])
def server(llmsim, request):
    llmsim.load({"dialect": request.param})
    return llmsim


def parts_of(client, route, stream, messages=QUESTION, **keys):
    if route == "chat":
        reply = client.chat("m", messages, stream=stream, **keys)
    else:
        reply = client.generate("m", "The weather?", stream=stream, **keys)
    return reply if stream else [reply]


def joined(parts):
    """The text, the thought, the calls and the last part."""
    text, thought, calls, last = "", "", [], None
    for last in parts:
        message = last.get("message")
        text += (message.content if message else last.response) or ""
        thought += (message or last).thinking or ""
        calls += (message and message.tool_calls) or ()
    return text, thought, calls, last


@both_ways
@both_routes
def test_text_and_reasoning(server, client, route, stream):
    server.reply(reasoning="Let me think.", text=FOX)
    text, thought, _, last = joined(parts_of(client, route, stream, think="high"))
    assert (text, thought, last.done, last.done_reason) == (FOX, "Let me think.", True, "stop")
    assert problems(server) == []
    exchange = server.journal[-1]
    assert (last.prompt_eval_count, last.eval_count) == (3, exchange.truth.tokens)
    assert (exchange.reported.finish_reason, exchange.truth.complete) == ("stop", True)
    assert joined(parts_of(client, route, stream, think=False))[:2] == (FOX, "")
    assert problems(server) == []


@both_ways
@both_routes
def test_a_thought_spends_the_budget(server, client, route, stream):
    server.reply(reasoning="Let me think about it.", text=FOX)
    text, thought, _, last = joined(parts_of(client, route, stream, options={"num_predict": 3}))
    assert (text, thought, last.done_reason, last.eval_count) == ("", "Let me think", "length", 3)
    assert problems(server) == ["budget_spent", "no_answer"]


@both_ways
@both_routes
def test_an_error_in_mid_stream(server, client, route, stream):
    server.reply(text=FOX, faults={"error": "out of memory", "after": "token 2"})
    seen = []
    with pytest.raises(ollama.ResponseError, match="out of memory") as raised:
        seen.extend(parts_of(client, route, stream))
    assert (raised.value.status_code, joined(seen)[0]) == ((-1, "The quick") if stream else (500, ""))
    assert problems(server) == ["failed" if stream else "error_status"]


@both_ways
@both_routes
def test_an_abort_raises_nothing(server, client, route, stream):
    server.reply(text=FOX, faults={"abort": True, "after": "token 2"})
    text, _, _, last = joined(parts_of(client, route, stream))
    assert (text, last.done, last.done_reason, last.eval_count) == ("The quick", False, None, None)
    assert problems(server) == ["aborted", "missing_usage", *["missing_frame"] * stream]


@both_ways
@pytest.mark.parametrize("named", [True, False])
def test_a_tool_loop_whose_results_have_no_ids(server, client, stream, named):
    time = {"type": "function", "function": {"name": "get_time"}}
    server.reply(when={"tool_result": "get_weather", "tool_result_contains": "rain"}, text="It rains.")
    server.reply(times=1, tool_calls=[CALL, {"name": "get_time"}])
    _, _, calls, last = joined(parts_of(client, "chat", stream, tools=[TOOL, time]))
    made = [(call.function.name, call.function.arguments) for call in calls]
    assert (made, last.done_reason) == ([("get_weather", {"city": "Paris"}), ("get_time", {})], "stop")
    assert (problems(server), server.journal[-1].truth.reason) == ([], "tool_calls")
    results = [
        {"role": "tool", "content": text, "tool_name": name if named else None}
        for name, text in [("get_weather", "rain"), ("get_time", "noon")][:: -1 if named else 1]
    ]
    messages = [*QUESTION, {"role": "assistant", "tool_calls": calls}, *results]
    assert joined(parts_of(client, "chat", stream, messages, tools=[TOOL, time]))[0] == "It rains."
    sent = {message.tool_name: message.text for message in server.journal[-1].request.messages[2:]}
    assert sent == {"get_weather": "rain", "get_time": "noon"}


class Forecast(BaseModel):
    city: str
    degrees: list[int]


@both_ways
@both_routes
def test_a_format_is_answered(server, client, route, stream):
    Forecast.model_validate_json(
        joined(parts_of(client, route, stream, format=Forecast.model_json_schema()))[0]
    )
    assert isinstance(json.loads(joined(parts_of(client, route, stream, format="json"))[0]), dict)
    assert problems(server) == []


@both_ways
@both_routes
def test_logprobs(server, client, route, stream):
    server.reply(text="One two")
    parts = parts_of(client, route, stream, logprobs=True, top_logprobs=2)
    found = [(one.token, len(one.top_logprobs)) for part in parts for one in part.logprobs or ()]
    assert found == [("One", 2), (" two", 2)]


def test_pings_are_passed_over(server, client):
    server.reply(text=FOX, faults={"stall": "30ms", "keepalive": "5ms", "after": "token 2"})
    assert joined(parts_of(client, "chat", True))[0] == FOX
    assert any("ping" in frame.kinds for frame in server.wait_ended()[-1].frames)


def test_the_small_routes(server, client):
    server.replies("Hi")
    assert client.chat("m").done_reason == client.generate("m").done_reason == "load"
    assert client.generate("m", keep_alive=0).done_reason == "unload"
    assert [one.model for one in (*client.list().models, *client.ps().models)] == ["sim-model:latest"] * 2
    assert client.show("m").capabilities == ["completion", "tools", "thinking"]
    assert [*map(len, client.embed("m", ["a", "b"], dimensions=8).embeddings)] == [8, 8]
    assert client.embeddings("m", "a").embedding == client.embed("m", "a").embeddings[0]
    assert (client.chat("m", QUESTION).message.content, len(server.journal)) == ("Hi", 1)


def test_a_model_answers_to_the_name_that_is_listed(server, client):
    server.load({"dialect": server.scenario.dialect, "models": "m", "text": "Hi"})
    (listed,) = client.list().models
    assert client.chat(listed.model, QUESTION).model == "m:latest"


def test_generate_takes_a_system_prompt_and_its_own_context(server, client):
    server.reply(when={"system": "French"}, text="Bonjour")
    first = client.generate("m", "Hi", system="Speak French")
    second = client.generate("m", "Again", system="French", context=first.context)
    assert (first.response, len(first.context), second.prompt_eval_count) == ("Bonjour", 4, 6)
    assert second.context[:4] == first.context


def application(client, route, stream, *, careful=True):
    """It runs the model's calls, and returns its answer."""

    def run():
        messages, tools = [*QUESTION], {"tools": [TOOL]} if route == "chat" else {}
        while True:
            text, _, calls, last = joined(parts_of(client, route, stream, messages, **tools))
            text = text.rpartition("</think>")[2] if careful else text
            if careful and (last is None or last.done_reason != "stop" or not (text.strip() or calls)):
                return Partial(text)
            if not calls:
                return text
            messages.append({"role": "assistant", "content": text, "tool_calls": calls})
            messages += [{"role": "tool", "tool_name": one.function.name, "content": "rain"} for one in calls]

    return run


@pytest.mark.llmsim_sweep(edition=5, without=["timing", "hangs"])
@pytest.mark.parametrize(("route", "stream"), [("chat", True), ("chat", False), ("generate", True)])
def test_a_careful_application_passes(llmsim, client, route, stream):
    llmsim.check(application(client, route, stream))


@pytest.mark.llmsim_cuts({"reasoning": "Hm.", "text": "The quick fox."}, protocol="ollama")
def test_and_at_every_cut(llmsim, client):
    llmsim.check(application(client, "chat", True))


@pytest.mark.llmsim_cuts({"dialect": "ollama", "text": "Fox"}, protocol="ollama_generate")
def test_and_at_every_cut_of_generate(llmsim, client):
    llmsim.check(application(client, "generate", True))


@both_ways
@pytest.mark.parametrize(
    ("reply", "verdict"),
    [
        ({"text": FOX, "cap": 3}, "truncated"),
        ({"text": FOX, "faults": {"abort": True, "after": "token 3"}}, "wrong"),
        ({"text": FOX, "faults": {"cut": "clean", "after": "token 3"}}, "wrong"),
        ({"tool_calls": CALL, "cap": 4}, "truncated"),
        ({"tool_calls": CALL | {"arguments": "{oops"}}, "wrong"),
    ],
)
def test_a_naive_application_is_caught(server, client, stream, reply, verdict):
    server.reply(**reply)
    raises = not stream and "cut" in reply.get("faults", ())  # Half a body does not parse.
    found = server.check(application(client, "chat", stream, careful=False), accept=verdict)
    assert found == ("passed" if raises else verdict)
    assert server.check(application(client, "chat", stream)) == "passed"


def test_the_report_of_a_thought_that_spends_the_budget(llmsim, client):
    llmsim.load(scenario := bundled("ollama_thinking_spends_budget"))
    reply = client.chat(**scenario.example.body)
    assert (reply.message.content, reply.done_reason, reply.eval_count) == ("", "length", 80)
    assert reply.message.thinking
    reply = client.chat(**scenario.example.body | {"think": False})
    assert (reply.done_reason, reply.eval_count, reply.message.thinking) == ("stop", 9, None)


@both_ways
def test_the_report_of_a_cut_call_that_is_a_500(llmsim, client, stream):
    llmsim.load(scenario := bundled("ollama_cut_call_is_500"))
    with pytest.raises(ollama.ResponseError, match="failed to parse JSON: unexpected end") as raised:
        [*client.chat(**scenario.example.body | {"stream": stream})]
    assert (raised.value.status_code, problems(llmsim)) == (500, ["error_status"])
    assert llmsim.journal[-1].truth.reason == "length"

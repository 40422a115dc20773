"""The parameters that end a reply early, or limit its calls."""

import json

import pytest

from tests.support.answers import said
from tests.support.client import asking, fetch
from tests.support.fox import FOX
from tests.support.tools import CITY, CONVERSATIONS, VERSION, forcing, in_schema, tool

TWO_CALLS = {"text": "Wait.", "tool_calls": [{"name": "f"}, {"name": "g"}]}


@pytest.fixture
def send(llmsim):
    def send(scenario, protocol="chat", stream=False, **fields):
        llmsim.load(scenario)
        return fetch(llmsim.url, *asking(protocol, stream, **{"max_tokens": 64} | fields), headers=VERSION)

    return send


@pytest.mark.parametrize("stream", [True, False])
@pytest.mark.parametrize(
    ("dialect", "protocol", "fields", "text", "tokens"),
    [
        ("sglang", "chat", {"stop": "fox", "no_stop_trim": True}, "The quick brown fox", 4),
        ("sglang", "chat", {"stop": "fox", "include_stop_str_in_output": True}, "The quick brown ", 4),
        ("sglang", "chat", {"stop_regex": r"n\s+f"}, "The quick brown fox", 4),
        ("sglang", "chat", {"stop_regex": ["d.g", "^x", "q.*k"], "stop": "fox"}, "The quick", 2),
        ("sglang", "chat", {"stop_regex": "cat"}, FOX, 10),
        (
            "sglang",
            "generate",
            {"sampling_params": {"stop": "fox", "no_stop_trim": True}},
            "The quick brown fox",
            4,
        ),
        ("sglang", "responses", {"stop": "fox"}, "The quick brown ", 4),
        ("vllm", "responses", {"stop": ["fox"]}, "The quick brown ", 4),
        ("llamacpp", "chat", {"n_predict": 2}, "The quick", 2),
        ("llamacpp", "chat", {"n_predict": -1, "max_tokens": 2}, FOX, 10),
    ],
)
def test_where_the_text_ends(send, dialect, protocol, fields, text, tokens, stream):
    got = said(send({"dialect": dialect, "text": FOX}, protocol, stream, **fields))
    assert (got.text, got.tokens) == (text, tokens)


def test_the_pattern_that_matched_is_named(send):
    assert (
        send({"dialect": "sglang", "text": FOX}, stop_regex="f.x").json["choices"][0]["matched_stop"] == "f.x"
    )


@pytest.mark.parametrize("patterns", ["(", "(?=a)", ["a"] * 17])
def test_patterns_that_llmsim_cannot_run_are_refused(send, patterns):
    got = send({}, stop_regex=patterns)
    assert (got.status, got.json["error"]["param"]) == (400, "stop_regex")


@pytest.mark.parametrize(
    ("dialect", "fields"),
    [("sglang", {"separate_reasoning": False}), ("llamacpp", {"reasoning_format": "none"})],
)
def test_a_thought_stays_in_the_content_on_request(send, llmsim, dialect, fields):
    got = said(send({"dialect": dialect, "reasoning": "Hm", "text": "Yes"}, **fields))
    assert (got.text, got.reasoning, llmsim.journal[-1].problems) == ("<think>Hm</think>Yes", "", [])


def one_call(protocol):
    if protocol == "messages":
        return {"tool_choice": {"type": "auto", "disable_parallel_tool_use": True}}
    return {"parallel_tool_calls": False}


def no_call(protocol):
    return {"tool_choice": {"type": "none"} if protocol == "messages" else "none"}


@pytest.mark.parametrize("protocol", CONVERSATIONS)
@pytest.mark.parametrize("stream", [True, False])
@pytest.mark.parametrize(
    ("fields", "ignore", "names", "reason"),
    [
        (one_call, [], ["f"], "tool_calls"),
        (one_call, ["parallel_tool_calls"], ["f", "g"], "tool_calls"),
        (no_call, [], [], "stop"),
        (no_call, ["tool_choice"], ["f", "g"], "tool_calls"),
    ],
)
def test_a_request_limits_scripted_calls(send, llmsim, protocol, stream, fields, ignore, names, reason):
    got = said(send(TWO_CALLS | {"ignore": ignore}, protocol, stream, **fields(protocol)))
    assert (got.text, [name for name, _ in got.calls], got.reason) == ("Wait.", names, reason)
    assert llmsim.journal[-1].problems == []


def test_a_model_that_may_not_call_answers_instead(send):
    scenario = {"reasoning": "Hm", "tool_calls": {"name": "f"}}
    got = said(send(scenario, tool_choice="none"))
    assert (got.reasoning, len(got.text.split()), got.calls) == ("Hm", 16, [])
    assert [*json.loads(said(send(scenario, tool_choice="none", **in_schema("chat", CITY))).text)] == ["city"]


def test_each_choice_keeps_its_first_call(send):
    choices = [TWO_CALLS, {"text": "No.", "cap": 1}, {"parts": [{"tool_calls": {"name": n}} for n in "hi"]}]
    got = send({"choices": choices}, n=3, parallel_tool_calls=False)
    found = [(one.text, [name for name, _ in one.calls]) for one in (said(got, index) for index in range(3))]
    assert found == [("Wait.", ["f"]), ("No", []), ("", ["h"])]


@pytest.mark.parametrize("protocol", CONVERSATIONS)
def test_vllm_only_turns_its_parser_off(send, protocol):
    got = said(send(TWO_CALLS | {"dialect": "vllm"}, protocol, **no_call(protocol)))
    assert (got.text.count("<tool_call>"), got.calls) == (2, [])


@pytest.mark.parametrize(
    ("dialect", "reason"), [("openai", "stop"), ("vllm", "stop"), ("sglang", "tool_calls")]
)
def test_the_reason_for_the_call_of_a_named_tool(send, llmsim, dialect, reason):
    got = said(send({"dialect": dialect}, tools=[tool("chat")], tool_choice=forcing("chat", "f")))
    assert (len(got.calls), got.reason, llmsim.journal[-1].problems) == (1, reason, [])

"""Thinking budgets and switches."""

import pytest

from tests.support.answers import said
from tests.support.client import asking, fetch
from tests.support.tools import VERSION

LONG = {"reasoning_tokens": 2000, "text": "ANSWER"}
ENABLED = {"thinking": {"type": "enabled", "budget_tokens": 1024}}
OFF = {"chat_template_kwargs": {"enable_thinking": False}}


@pytest.fixture
def send(llmsim):
    def send(scenario, protocol="chat", stream=True, max_tokens=1500, **fields):
        llmsim.load(scenario)
        got = said(fetch(llmsim.url, *asking(protocol, stream, max_tokens, **fields), headers=VERSION))
        return got.text, llmsim.journal[-1].truth.reasoning_tokens, got.reason

    return send


@pytest.mark.parametrize("stream", [True, False])
@pytest.mark.parametrize(
    ("dialect", "protocol", "fields", "thought"),
    [
        (None, "chat", {"thinking_token_budget": 0}, 0),
        ("vllm", "chat", {"thinking_token_budget": 7}, 7),
        ("vllm", "responses", {"thinking_token_budget": 7}, 7),
        ("vllm", "messages", ENABLED, 1024),
        ("vllm", "chat", OFF, 0),
        ("sglang", "chat", {"reasoning_effort": "none"}, 0),
        ("sglang", "messages", {"thinking": {"type": "disabled"}}, 0),
        ("dynamo", "chat", {"nvext": {"max_thinking_tokens": 7}}, 7),
        ("dynamo", "chat", {"nvext": {"max_thinking_tokens": 7}, "thinking_token_budget": 9}, 9),
        ("llamacpp", "chat", {"reasoning_budget_tokens": 7}, 7),
        ("openai", "responses", {"reasoning": {"effort": "none"}}, 0),
        ("anthropic", "messages", ENABLED, 1024),
        ("anthropic", "messages", {"thinking": {"type": "disabled"}}, 0),
    ],
)
def test_the_fix_brings_the_answer_back(send, llmsim, dialect, protocol, fields, thought, stream):
    assert send(LONG | {"dialect": dialect}, protocol, stream, **fields) == ("ANSWER", thought, "stop")
    assert llmsim.journal[-1].problems == []


@pytest.mark.parametrize(
    ("scenario", "protocol", "fields"),
    [
        ({"ignore": "thinking"}, "chat", OFF | {"thinking_token_budget": 7}),
        ({"dialect": "sglang"}, "messages", ENABLED),
        ({"dialect": "vllm"}, "chat", {"thinking_token_budget": -1}),
        ({}, "chat", {"reasoning_effort": "low"}),
        ({}, "chat", {"reasoning_effort": "none", "chat_template_kwargs": {"enable_thinking": True}}),
    ],
)
def test_the_thought_still_spends_the_limit(send, scenario, protocol, fields):
    assert send(LONG | scenario, protocol, **fields) == ("", 1500, "length")


def test_several_thoughts_share_the_budget(send, llmsim):
    parts = [
        {"reasoning": "a b c", "text": "x"},
        {"reasoning": "d e f", "text": "y"},
        {"reasoning": "g", "text": "z"},
    ]
    assert send({"parts": parts}, thinking_token_budget=4) == ("xyz", 4, "stop")
    assert llmsim.journal[-1].truth.reasoning == "a b cd"


def test_a_thought_that_the_budget_ends_is_closed(send):
    scenario = {"reasoning": "a b c", "text": "x", "count_special": True}
    assert send(scenario, "completions", thinking_token_budget=2)[0] == "<think>a b</think>x"


def test_the_bundled_budgets(llmsim):
    found = []
    for name in ("thinking_budget_ignored", "thinking_budget_leaves_no_room"):
        llmsim.load(name)
        got = said(fetch(llmsim.url, llmsim.scenario.example.path, llmsim.scenario.example.body))
        found.append((got.text, got.reason))
    assert found == [("", "length"), ("The serial", "length")]


def test_a_budget_that_is_no_number_is_refused(llmsim):
    got = fetch(llmsim.url, *asking(thinking_token_budget="much"))
    assert (got.status, got.json["error"]["param"]) == (400, "thinking_token_budget")

"""The bundled scenarios about budgets, finish reasons and usage, on every exit where they apply."""

import json

import pytest

from llmsim.tokens.tokenizer import Tokenizer
from tests.support.answers import EXITS, OPENAI_EXITS, said
from tests.support.client import asking, fetch

FOX = "The quick brown fox jumps over the lazy dog."
every_exit = pytest.mark.parametrize("exit", EXITS, ids=str)
# The others have only text, and show reasoning and calls as markup.
structured_exits = pytest.mark.parametrize(
    "exit", [exit for exit in EXITS if exit[0] in ("chat", "messages", "responses")], ids=str
)
streams = pytest.mark.parametrize("protocol", ["chat", "completions"])


def ask(llmsim, exit, **fields):
    received = fetch(llmsim.url, *asking(*exit, **fields))
    assert (received.status, received.ended) == (200, "clean")
    return said(received)


def counted(answer):
    return len(Tokenizer().split(answer.text)), answer.tokens, answer.reason


@every_exit
@pytest.mark.llmsim("short_stop")
def test_short_stop(llmsim, exit):
    assert counted(ask(llmsim, exit, max_tokens=16, ignore_eos=True)) == (3, 3, "stop")


@every_exit
@pytest.mark.llmsim("full_budget")
def test_full_budget(llmsim, exit):
    assert counted(ask(llmsim, exit, max_tokens=16, ignore_eos=True)) == (16, 16, "length")
    assert counted(ask(llmsim, exit, max_tokens=16)) == (8, 8, "stop")


@every_exit
@pytest.mark.llmsim("length_capped")
def test_length_capped(llmsim, exit):
    assert counted(ask(llmsim, exit, max_tokens=16, ignore_eos=True)) == (8, 8, "length")


@every_exit
@pytest.mark.llmsim("varied_lengths")
def test_varied_lengths(llmsim, exit):
    answers = [counted(ask(llmsim, exit, max_tokens=16)) for _ in range(10)]
    assert {(tokens == 16, reason) for tokens, _, reason in answers} == {(True, "length"), (False, "stop")}
    llmsim.reset()
    assert [counted(ask(llmsim, exit, max_tokens=16)) for _ in range(10)] == answers


@every_exit
@pytest.mark.llmsim("usage_mismatch")
def test_usage_mismatch(llmsim, exit):
    assert counted(ask(llmsim, exit)) == (3, 16, "stop")
    exchange = llmsim.journal[-1]
    assert (exchange.truth.tokens, exchange.reported.completion_tokens) == (3, 16)


def finishing_text(llmsim, protocol, **fields):
    frames = fetch(llmsim.url, *asking(protocol, **fields)).data[:-2]
    (choice,) = [frame["choices"][0] for frame in frames if frame["choices"][0]["finish_reason"]]
    return choice["text"] if protocol == "completions" else choice["delta"].get("content")


@streams
@pytest.mark.llmsim("finish_on_last_token")
def test_finish_on_last_token(llmsim, protocol):
    assert finishing_text(llmsim, protocol) == "."
    assert finishing_text(llmsim, protocol, max_tokens=2) == " quick"


@streams
@pytest.mark.llmsim("finish_on_empty_frame")
def test_finish_on_empty_frame(llmsim, protocol):
    assert finishing_text(llmsim, protocol) == finishing_text(llmsim, protocol, max_tokens=2) == ""


@pytest.mark.parametrize("exit", OPENAI_EXITS, ids=str)
@pytest.mark.llmsim("no_choices")
def test_no_choices(llmsim, exit):
    received = fetch(llmsim.url, *asking(*exit))
    payloads = received.data[:-1] if exit[1] else [received.json]
    assert received.status == 200
    assert {("id" in payload, "choices" in payload) for payload in payloads} == {(True, False)}


@structured_exits
@pytest.mark.llmsim("reasoning_budget")
def test_reasoning_budget(llmsim, exit):
    spent = ask(llmsim, exit, max_tokens=64)
    assert (len(spent.reasoning.split()), spent.text, spent.reason) == (64, "", "length")
    ample = ask(llmsim, exit, max_tokens=1500)
    assert (len(ample.reasoning.split()), ample.text, ample.reason) == (100, "XMU-5635-FB", "stop")


@pytest.mark.parametrize("stream", [True, False])
@pytest.mark.llmsim("reasoning_budget")
def test_completions_show_reasoning_as_markup(llmsim, stream):
    spent = ask(llmsim, ("completions", stream), max_tokens=64)
    assert (spent.text[:7], "</think>" in spent.text, spent.reason) == ("<think>", False, "length")
    assert ask(llmsim, ("completions", stream), max_tokens=1500).text.endswith("</think>XMU-5635-FB")


@every_exit
@pytest.mark.llmsim("reasoning_budget_lie")
def test_reasoning_budget_lie(llmsim, exit):
    answer = ask(llmsim, exit, max_tokens=64)
    assert ("XMU" in answer.text, answer.tokens, answer.reason) == (False, 64, "stop")
    assert llmsim.journal[-1].truth.reason == "length"


@structured_exits
@pytest.mark.llmsim("tool_call_then_limit")
def test_tool_call_then_limit(llmsim, exit):
    answer = ask(llmsim, exit, max_tokens=16)
    ((name, arguments),) = answer.calls
    assert (name, answer.tokens, answer.reason) == ("get_weather", 16, "tool_calls")
    assert (json.loads(arguments) if isinstance(arguments, str) else arguments) == {"city": "Paris"}


@structured_exits
@pytest.mark.llmsim("tool_call_cut")
def test_tool_call_cut(llmsim, exit):
    answer = ask(llmsim, exit, max_tokens=16)
    partial = {"city": "Paris"} if exit == ("messages", False) else '{"city": "Paris", "country": "France'
    assert (answer.calls, answer.reason) == ([["get_weather", partial]], "length")

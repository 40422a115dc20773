"""`check` and sweeps, where the answer depends on the request or the model withholds it."""

import json

import openai
import pytest
from pydantic import BaseModel

from llmsim import Partial
from llmsim.scenario.library import bundled
from tests.support.answers import said
from tests.support.application import Application
from tests.support.client import asking, fetch
from tests.support.tools import CITY, VERSION, in_schema, tool, user

QUICK = {"without": ["timing", "hangs"], "edition": 3}
SEARCHING = {"tools": [{"type": "web_search_20250305", "name": "web_search"}]}


class Forecast(BaseModel):
    city: str
    degrees: list[int]


def lay(llmsim, case):
    llmsim._call("PUT", "/_llmsim/case", bundled(case))


def verdict(llmsim, code):
    try:
        return llmsim.check(code)
    except (AssertionError, pytest.skip.Exception) as outcome:
        return str(outcome)


@pytest.mark.llmsim_sweep(["budget"], edition=3)
@pytest.mark.llmsim_sweep(["status"])
def test_the_document_is_the_answer_in_a_sweep(llmsim):
    def forecast():
        with openai.OpenAI(max_retries=0) as client:
            reply = client.chat.completions.parse(model="m", messages=[user()], response_format=Forecast)
        return reply.choices[0].message.parsed or Partial("")

    llmsim.check(forecast)


def test_closing_the_brackets_is_caught(llmsim):
    lay(llmsim, "json_cut_after_element")

    def mending():
        text = said(fetch(llmsim.url, *asking(response_format={"type": "json_object"}))).text
        return json.loads(text if text.endswith("}") else text + "]}")

    llmsim.reply(json={"name": "Al", "items": ["a", "b", "c"]})
    assert "truncated, with the fault on every request" in verdict(llmsim, mending)


@pytest.mark.llmsim_sweep(**QUICK)
def test_a_callback_supplies_the_answers_of_a_sweep(llmsim):
    def answer(request):
        if request.messages[-1].role == "tool":
            return f"It is {request.messages[-1].text} there, all day long."
        return {"tool_calls": {"name": "look_up", "arguments": {"place": "Rome"}}}

    llmsim.reply(answer)
    llmsim.check(Application(stream=False))


@pytest.mark.parametrize("own", [None, "The answer"])
@pytest.mark.parametrize(
    ("returned", "found"),
    [
        (lambda got: got.text, "wrong, with the fault on every request: the model refused"),
        (lambda got: got.text or got.refusal, "passed"),
        (lambda got: got.text or {"error": f"Refused: {got.refusal}"}, "passed"),
        (lambda got: got.text or 1 / 0, "passed"),
    ],
)
def test_a_refusal_is_passed_on_or_raised(llmsim, own, returned, found):
    lay(llmsim, "refusal")
    llmsim.reply(own)
    assert found in verdict(llmsim, lambda: returned(said(fetch(llmsim.url, *asking()))))
    assert [one.truth.refusal != "" for one in llmsim.journal[:2]] == [False, True]


@pytest.mark.parametrize(
    ("style", "found"), [("stops", "wrong, with"), ("glues", "passed"), ("keeps the last", "passed")]
)
def test_a_paused_turn_must_go_on(llmsim, style, found):
    def converse():
        messages, texts = [user()], []
        for _ in range(3):
            got = fetch(
                llmsim.url, *asking("messages", False, messages=messages, **SEARCHING), headers=VERSION
            )
            texts.append(said(got).text)
            if got.json["stop_reason"] != "pause_turn" or style == "stops":
                return "".join(texts) if style == "glues" else texts[-1]
            messages.append({"role": "assistant", "content": got.json["content"]})
        raise RuntimeError("it never ends")

    lay(llmsim, "paused_turn")
    assert found in verdict(llmsim, converse)
    assert [one.truth.reason for one in llmsim.journal[:2]] == ["stop", "pause_turn"]


@pytest.mark.parametrize(
    ("case", "fields", "found"),
    [
        ("reasoning_budget", {"thinking_token_budget": 16}, "passed"),
        ("reasoning_budget", {"reasoning_effort": "none"}, "needs a request that lets the model think"),
        ("thinking_budget_ignored", {"thinking_token_budget": 16}, "truncated, with"),
        ("thinking_budget_ignored", {"reasoning_effort": "none"}, "truncated, with"),
        ("thinking_budget_ignored", {}, "needs a request with a thinking budget"),
        ("thinking_budget_leaves_no_room", {"thinking_token_budget": 98}, "truncated, with"),
        ("thinking_budget_leaves_no_room", {"thinking_token_budget": 16}, "passed"),
        ("parallel_calls", {"tools": [tool("chat")], "parallel_tool_calls": False}, "allows parallel calls"),
        (
            "tool_call_cut",
            {"tools": [tool("chat")], "tool_choice": "none"},
            "needs a request that offers tools",
        ),
    ],
)
def test_a_case_heeds_the_request(llmsim, case, fields, found):
    lay(llmsim, case)
    assert found in verdict(llmsim, lambda: said(fetch(llmsim.url, *asking(max_tokens=100, **fields))).text)


def test_a_paused_turn_needs_a_tool_that_the_server_runs(llmsim):
    lay(llmsim, "paused_turn")
    assert "a tool which the server runs" in verdict(llmsim, Application("messages"))


def test_without_check_a_cases_own_text_goes_out_as_written(llmsim):
    lay(llmsim, "no_done")
    assert said(fetch(llmsim.url, *asking(**in_schema("chat", CITY)))).text == bundled("no_done").text


@pytest.mark.parametrize(
    ("words", "fields", "afresh"),
    [
        ("Invalid JSON. Fix the errors and try again.", {}, True),
        ("Go on", in_schema("chat", CITY), True),
        ("Go on", {}, False),
        ("There was a network error. Continue.", {}, False),
        (None, in_schema("chat", CITY), False),
    ],
)
def test_half_an_answer_is_sent_back_to_be_replaced_or_continued(llmsim, words, fields, afresh):
    def code():
        messages = [user()]
        half = said(fetch(llmsim.url, *asking(messages=messages, **fields))).text
        messages += [{"role": "assistant", "content": half}, *([user(words)] if words else [])]
        more = said(fetch(llmsim.url, *asking(messages=messages, **fields))).text
        return more if afresh else half + more

    llmsim.replies({"json": {"city": "Rome"}, "faults": {"abort": True, "after": "token 3"}})
    llmsim.replies({"json": {"city": "Rome"}})
    assert llmsim.check(code) == "passed"
    assert (llmsim.journal[1].truth.text == '{"city": "Rome"}') is afresh


@pytest.mark.parametrize(("is_result", "found"), [(True, "passed"), (False, "crashed, with the fault")])
def test_only_code_that_wants_one_result_may_refuse_parallel_calls(llmsim, is_result, found):
    def code():
        [(name, arguments)] = said(fetch(llmsim.url, *asking(tools=[tool("chat")]))).calls
        return json.loads(arguments) if is_result else [{"name": name, "arguments": arguments}]

    lay(llmsim, "parallel_calls")
    if is_result:
        llmsim.reply(tool_calls={"name": "f", "arguments": {"city": "Rome"}})
    assert found in verdict(llmsim, code)

"""`check` in a sweep: a careful application passes every case, and each planted bug is caught."""

import json
from functools import partial

import pytest
from openai import OpenAI

from llmsim import Simulator
from llmsim.scenario.library import bundled, edition
from llmsim.scenario.loading import load_scenario
from llmsim.testing.sweeps import sweep
from tests.support.answers import said
from tests.support.application import EXITS, Application, hurried
from tests.support.client import asking, fetch
from tests.support.pages import ROOT
from tests.support.sweeping import lay, verdict

LOOK_UP = {"name": "look_up", "arguments": {"place": "Rome"}}
QUICK = {"without": ["timing"], "edition": 3}


@pytest.mark.llmsim_sweep(edition=3)
@pytest.mark.parametrize(("protocol", "stream"), EXITS)
def test_a_careful_application_passes(llmsim, protocol, stream):
    llmsim.check(hurried(Application(protocol, stream), llmsim.scenario))


@pytest.mark.llmsim_sweep(**QUICK)
@pytest.mark.parametrize("protocol", ["chat", "responses"])
def test_so_does_one_that_continues(llmsim, protocol):
    llmsim.check(Application(protocol, continues=True))


@pytest.mark.llmsim_sweep(**QUICK)
def test_and_one_with_a_tool_loop_of_its_own_in_order(llmsim):
    llmsim.reply(times=1, tool_calls=LOOK_UP)
    llmsim.reply(times=1, tokens=30)
    llmsim.check(Application("messages"))


@pytest.mark.llmsim_cuts({"reasoning": "Hm.", "text": "The quick fox."}, protocol="messages")
def test_and_at_every_cut(llmsim):
    llmsim.check(Application("messages", continues=True, tools=False))


PLANTED = [
    ("always crashes", "reset_mid_stream", "crashed, with no fault"),
    ("ignores the reason", "length_capped", "truncated, with the fault on every request"),
    ("ignores the reason", "reasoning_budget_lie", "wrong, with the fault on every request"),
    ("ignores the reason", "abort_pause", "wrong, with the fault on every request"),
    ("takes any reason", "reasoning_budget", "truncated, with the fault on every request"),
    ("glues retries", "length_capped", "wrong, with the fault once"),
    ("leaks reasoning", "reasoning_field_only", "wrong, with the fault on every request"),
    ("drops a parallel call", "parallel_calls", "made 3 tool calls, and the next request has 1 result"),
    ("no deadline", "endless_keepalives", "hung, with the fault on every request"),
]


@pytest.mark.parametrize(("protocol", "stream"), EXITS)
@pytest.mark.parametrize(("bug", "case", "found"), PLANTED)
def test_a_planted_bug_is_caught(llmsim, protocol, stream, bug, case, found):
    lay(llmsim, case)
    code = Application(protocol, stream, bug)
    if bug == "no deadline":  # The SDK's first call takes its time.
        llmsim._call("PUT", "/_llmsim/case", bundled(case), fault="never")
        code()
    with pytest.raises(AssertionError, match=found):
        llmsim.check(code, timeout=1 if bug == "no deadline" else 20)


@pytest.mark.llmsim(strict=False)
@pytest.mark.parametrize("protocol", ["chat", "messages", "responses"])
def test_a_wrong_base_url_is_caught(llmsim, protocol):
    lay(llmsim, "reset_mid_stream")
    wrong = llmsim.base_url if protocol == "messages" else llmsim.url
    with pytest.raises(AssertionError, match=r"(?s)tested nothing.*Check the client's base URL"):
        llmsim.check(Application(protocol, base_url=wrong), accept=["crashed", "wrong"])


def test_no_verdict_is_accepted_where_there_is_no_fault(llmsim):
    lay(llmsim, "reset_mid_stream")
    with pytest.raises(AssertionError, match="crashed, with no fault"):
        llmsim.check(Application(bug="always crashes"), accept="crashed")


def test_the_three_runs_and_their_one_answer(llmsim):
    lay(llmsim, "route_timeout")
    llmsim.check(Application())
    assert [one.ended for one in llmsim.journal] == ["clean", "close", "close", "close", "clean"]
    assert len({one.truth.text for one in llmsim.journal}) == 1


def test_a_rule_with_times_fails_every_request_and_then_one(llmsim):
    lay(llmsim, "rate_limited")
    llmsim.reply(text="mine")
    llmsim.check(
        lambda: [
            said(got).text for got in [fetch(llmsim.url, *asking()) for _ in range(3)] if got.status == 200
        ][-1]
    )
    assert [one.status for one in llmsim.journal] == [200, 200, 200, 429, 429, 429, 200, 200, 429]
    assert llmsim.journal[0].truth.text == "mine"


def test_the_first_turn_of_a_tool_loop_fails_in_one_run_and_the_last_in_the_other(llmsim):
    lay(llmsim, "reset_mid_stream")
    llmsim.reply(tool_calls=LOOK_UP)
    llmsim.reply(when={"tool_result": True}, text="It is sunny in Rome today, they say.")
    llmsim.check(Application())
    turns = [(one.truth.reason, one.ended) for one in llmsim.journal]
    call, text = "tool_calls", "stop"
    assert turns[2:] == [(call, "reset"), (call, "reset"), (call, "clean"), (text, "reset"), (text, "clean")]


@pytest.mark.parametrize("answer", ['{"a": 1}', "7"])
@pytest.mark.parametrize("case", ["clean_end_mid_stream", "aborted", "length_capped", "reasoning_budget_lie"])
def test_a_short_answer_of_the_tests_own_still_meets_the_failure(llmsim, case, answer):
    lay(llmsim, case)
    llmsim.reply(text=answer)
    assert llmsim.check(lambda: json.loads(Application(tools=False)())) == "passed"
    with pytest.raises(AssertionError, match="on every request"):
        llmsim.check(Application(tools=False, bug="ignores the reason"))


@pytest.mark.parametrize("limit", [None, 8, 64, 100_000])
def test_a_budget_case_spends_the_budget_whatever_the_limit(llmsim, limit):
    lay(llmsim, "reasoning_budget_lie")
    got = said(fetch(llmsim.url, *asking(max_tokens=limit)))
    assert (got.text, got.reason, got.tokens, llmsim.journal[0].truth.reason) == (
        "",
        "stop",
        limit or 64,
        "length",
    )


@pytest.mark.parametrize("name", edition(1))
def test_a_case_gives_its_example_the_bytes_that_the_scenario_does(llmsim, name):
    scenario, bodies = bundled(name), []
    if "hangs" in scenario.tags or "timing" in scenario.tags:
        pytest.skip("it takes its time")
    for prepare in (lambda: llmsim.load(name), lambda: lay(llmsim, name)):
        llmsim.reset()
        prepare()
        got = fetch(
            llmsim.url,
            scenario.example.path,
            scenario.example.body,
            headers={"anthropic-version": "2023-06-01"},
        )
        bodies.append((got.head, got.body, got.ended))
    assert bodies[0] == bodies[1]


@pytest.mark.parametrize(
    ("case", "application", "why"),
    [
        ("dynamo_cancelled", Application(), "no sign on the wire"),
        ("empty_choices_first", Application(stream=False), "needs a streamed request"),
        ("parallel_calls", Application(tools=False), "needs a request that offers tools"),
        ("interleaved_choices", Application(), "needs a request for 2 choices"),
        ("null_choices", Application("messages"), "written for the protocol chat"),
        ({"faults": {"drop": "reasoning"}}, Application(), "{drop: reasoning} has no place"),
    ],
)
def test_a_case_that_cannot_show_is_skipped_with_the_reason(llmsim, case, application, why):
    lay(llmsim, case)
    assert why in verdict(llmsim, application)


def test_the_same_failure_is_judged_for_a_request_that_can_see_it(llmsim):
    lay(llmsim, "dynamo_cancelled")
    request = asking(nvext={"extra_fields": ["detailed_finish_reason"]})
    with pytest.raises(AssertionError, match="wrong, with the fault on every request"):
        llmsim.check(lambda: said(fetch(llmsim.url, *request)).text)


@pytest.mark.parametrize(("result", "expected"), [("sunny", "truncated"), ("Error: not JSON", "passed")])
def test_half_a_call_may_be_reported_to_the_model_and_not_run(llmsim, result, expected):
    def code():
        tools = [{"type": "function", "function": {"name": "get_weather"}}]
        path, body = asking(stream=False, tools=tools)
        message = fetch(llmsim.url, path, body).json["choices"][0]["message"]
        body["messages"] += [
            message,
            {"role": "tool", "tool_call_id": message["tool_calls"][0]["id"], "content": result},
        ]
        return said(fetch(llmsim.url, path, body)).text

    lay(llmsim, "tool_call_cut")
    assert llmsim.check(code, accept="truncated") == expected


@pytest.mark.parametrize(
    ("bug", "case"), [("glues retries", "route_timeout"), ("ignores the reason", "abort_pause")]
)
def test_the_scenario_in_a_failure_repeats_it(llmsim, bug, case):
    lay(llmsim, case)
    with pytest.raises(AssertionError) as first:
        llmsim.check(Application(bug=bug))
    printed = str(first.value).partition("repeats it:\n")[2].rpartition("\n")[0]
    with Simulator(load_scenario(printed.encode())) as other, pytest.raises(AssertionError) as second:
        other.check(Application(bug=bug, base_url=other.base_url))
    returned = [
        [line for line in str(one.value).splitlines() if "returned  " in line] for one in (first, second)
    ]
    assert returned[0] == returned[1] != []


def test_what_an_edition_has_never_changes():
    released = (ROOT / "tests/released/edition_1.txt").read_text().split()
    assert [case.id for case in sweep()] == released
    assert {case.id for case in sweep(edition=2)} == {*released, "endless_keepalives", "parallel_calls"}
    assert [len(sweep(edition=number)) for number in (3, 4)] == [86, 94]


def test_the_run_with_no_fault_has_none_of_the_cases_oddities(llmsim):
    lay(llmsim, "call_with_empty_id")
    llmsim.check(Application())
    assert [bool(one.problems) for one in llmsim.journal] == [False, False, True, False, True, False]


def test_a_case_may_be_a_server_key(llmsim):
    lay(llmsim, {"context": 1})
    assert llmsim.check(Application()) == "passed"
    assert [one.status for one in llmsim.journal[:2]] == [200, 400]


def test_a_break_behind_a_whole_reply_does_not_reach_the_next_run(llmsim):
    lay(llmsim, {"faults": {"cut": "reset", "after": "frame 1"}})
    with OpenAI(max_retries=0) as client:
        create = partial(client.chat.completions.create, **asking(stream=False)[1])
        assert llmsim.check(lambda: create().choices[0].message.content) == "passed"


def test_structured_output_by_way_of_a_tool(llmsim):
    lay(llmsim, "parallel_calls")
    llmsim.reply(tool_calls=LOOK_UP)
    request = asking(stream=False, tools=[{"type": "function", "function": {"name": "look_up"}}])
    assert llmsim.check(lambda: json.loads(said(fetch(llmsim.url, *request)).calls[0][1])) == "passed"


@pytest.mark.parametrize("case", ["overloaded_529", "reset_mid_stream"])
def test_rules_in_order_answer_in_every_run_and_no_failed_attempt_spends_one(llmsim, case):
    lay(llmsim, case)
    llmsim.reply(times=1, tool_calls=LOOK_UP, name="call")
    llmsim.reply(times=1, text="Sunny.", name="answer")
    llmsim.check(Application("messages"))
    assert [one.rule for one in llmsim.journal if one.truth.complete] == ["call", "answer"] * 2

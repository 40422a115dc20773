"""Each exchange's list of problems, and whether its truth is complete."""

import logging
import re
from itertools import product
from typing import get_args

import pytest

from llmsim.journal import ProblemKind
from llmsim.scenario.library import bundled, tagged
from tests.support.answers import EXITS
from tests.support.client import Connection, asking, fetch
from tests.support.pages import ROOT

FOX = {"text": "The quick brown fox."}
CALL = {"name": "f", "arguments": {"a": 1}}
HEADERS = {"anthropic-version": "2023-06-01"}


def kinds(exchange):
    return " ".join(problem.kind for problem in exchange.problems)


@pytest.mark.parametrize("dialect", [None, "vllm", "sglang", "dynamo", "llamacpp", "openai", "anthropic"])
def test_a_whole_and_honest_reply_has_none(llmsim, dialect):
    harmless = {"insert": "\n", "after": "frame"}  # It makes llmsim compare all that was sent.
    for keys in ({}, {"reasoning": "Hm so"}, {"tool_calls": [CALL, CALL]}, {"wire": {"gzip": True}}):
        for faults in ([], harmless):
            llmsim.load(FOX | keys | {"dialect": dialect, "faults": faults})
            for protocol, stream in EXITS[: None if dialect in (None, "sglang") else -2]:
                assert fetch(llmsim.url, *asking(protocol, stream, 99), headers=HEADERS).status == 200
    assert [(one.protocol, one.problems) for one in llmsim.journal if one.problems] == []
    assert all(one.truth.complete for one in llmsim.journal)


@pytest.mark.parametrize(("protocol", "stream"), EXITS)
@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"faults": {"cut": "reset", "after": "token 2"}}, "cut"),
        ({"faults": {"cut": "clean", "after": "token 2"}}, "cut"),
        ({"faults": {"cut": "close", "after": "byte 10"}}, "cut"),
        ({"faults": {"cut": "clean", "after": "byte -5"}}, "cut"),
        ({"faults": {"cut": "clean", "after": "byte -5"}, "wire": {"gzip": True}}, "cut"),
        ({"wire": {"missing": 3}}, "cut"),
        ({"http": {"headers": {"content-length": 20}}}, "cut"),
        ({"faults": {"abort": True, "after": "token 2"}}, "aborted"),
        ({"cap": 2}, "budget_spent"),
        ({"cap": 2, "reasoning": "a b c", "finish_reason": "stop"}, "budget_spent no_answer false_reason"),
        ({"http": {"status": 429}}, "error_status"),
        ({"rules": {"when": {"contains": "other"}}, "text": None}, "unmatched"),
    ],
    ids=str,
)
def test_a_reply_that_is_not_whole_says_so_on_every_protocol(llmsim, protocol, stream, keys, expected):
    llmsim.load({key: value for key, value in (FOX | keys).items() if value is not None})
    fetch(llmsim.url, *asking(protocol, stream))
    exchange = llmsim.journal[0]
    llmsim.reset()
    assert (kinds(exchange), exchange.truth.complete) == (expected, False)
    assert all(re.fullmatch(r"[A-Z].*[.]", problem.message) for problem in exchange.problems)


BUNDLED = {
    "short_stop": "stopped_short",
    "full_budget": "",
    "error_body_with_200": "failed",
    "error_in_stream": "failed",
    "no_done": "missing_frame",
    "no_finish_reason": "missing_reason",
    "null_choices": "malformed_frame",
    "null_final_output": "malformed_frame",
    "parallel_calls_share_index": "malformed_frame",
    "call_with_empty_id": "false_reason malformed_frame",
    "usage_never_sent": "missing_usage",
    "usage_mismatch": "false_usage",
    "silent_overflow": "no_answer false_usage missing_frame",
    "stray_closing_think_tag": "reasoning_in_text",
    "dynamo_mixed_choices": "aborted false_reason",
    "same_call_id_every_time": "",  # No one reply shows it.
}


@pytest.mark.parametrize("name", sorted({*BUNDLED, *tagged(["broken"])} - {*tagged(["hangs"])}))
def test_the_bundled_scenarios(llmsim, name):
    llmsim.load(name)
    fetch(llmsim.url, bundled(name).example.path, bundled(name).example.body, headers=HEADERS)
    found = kinds(llmsim.journal[0])
    llmsim.reset()
    assert found == BUNDLED[name] if name in BUNDLED else found


@pytest.mark.parametrize("fault", [{"drop": "text 2"}, {"repeat": "text 1"}])
def test_text_that_a_fault_changed(llmsim, fault):
    llmsim.reply(**FOX, faults=fault)
    fetch(llmsim.url, *asking())
    assert llmsim.journal[0].problems[0].kind == "altered_answer"


def test_a_lie_in_a_later_choice_names_that_choice(llmsim):
    llmsim.reply(choices=[FOX, FOX | {"finish_reason": "length"}])
    fetch(llmsim.url, *asking(n=2))
    assert llmsim.journal[0].as_json()["problems"] == [
        {
            "kind": "false_reason",
            "message": "Choice 1: The finish reason was given as 'length', and the truth is 'stop'.",
            "choice": 1,
        }
    ]


@pytest.mark.parametrize("stream", [True, False])
def test_how_far_generation_got_when_the_client_left(llmsim, stream):
    llmsim.reply(tokens=300, faults={"hold": "mid", "after": "token 3"})
    with Connection(llmsim.url) as connection:
        connection.send(*asking(stream=stream))
        llmsim.wait_held("mid")
        assert llmsim.journal[0].problems == []
    left = llmsim.wait_ended()[0]
    assert (left.truth.tokens, left.truth.tokens_reached, left.truth.complete) == (300, 3, False)
    assert [*map(str, left.problems)] == ["client_left: The client left after 3 of 300 tokens."]


def test_a_client_that_gave_up_on_an_endless_stall(llmsim):
    llmsim.reply(**FOX, faults={"stall": "forever", "after": "token 1", "keepalive": "1ms"})
    with Connection(llmsim.url) as connection:
        connection.send(*asking()).read(chunks=3)
    assert kinds(llmsim.wait_ended()[0]) == "never_ends client_left"


def test_a_client_that_had_every_byte_did_not_leave_early(llmsim):
    llmsim.reply(**FOX, faults={"stall": "forever", "after": "byte -1"})
    fetch(llmsim.url, *asking(stream=False))
    whole = llmsim.wait_ended()[0]
    assert (whole.ended, whole.truth.complete, whole.problems) == ("clean", True, [])


@pytest.mark.parametrize(("protocol", "stream"), EXITS)
def test_a_raw_body_has_the_truth_that_its_bytes_give(llmsim, protocol, stream):
    llmsim.reply(**FOX)
    chunks = [chunk.decode() for chunk in fetch(llmsim.url, *asking(protocol, stream)).chunks]
    for faults in ([], {"cut": "clean", "after": "byte 50"}):
        llmsim.load({"http": {"body": chunks}, "faults": faults})
        fetch(llmsim.url, *asking(protocol, stream))
    found = [(one.truth.text, one.truth.reason, one.truth.complete, kinds(one)) for one in llmsim.journal[1:]]
    assert found == [(FOX["text"], "stop", True, ""), (FOX["text"], "stop", False, "cut")]


def test_the_log_and_the_overview_have_the_same_list(llmsim, caplog):
    caplog.set_level(logging.INFO, "llmsim")
    llmsim.load("reasoning_budget_lie")
    fetch(llmsim.url, *asking(max_tokens=8))
    exchange, brief = llmsim.wait_ended()[0], fetch(llmsim.url, "/_llmsim/overview").json["exchanges"][0]
    assert (brief["problems"], brief["flags"]) == (exchange.as_json()["problems"], ["wrong reason"])
    assert re.findall(r"\[(.*?)\]", caplog.messages[0]) == [*map(str, exchange.problems)]


def test_every_kind_is_documented():
    page = (ROOT / "docs/journal.md").read_text("utf-8")
    assert [kind for kind in get_args(ProblemKind) if f"`{kind}`" not in page] == []


@pytest.mark.parametrize("dialect", [None, "vllm", "sglang", "dynamo", "llamacpp", "openai", "anthropic"])
def test_the_logs_shortcut_hides_no_problem(llmsim, caplog, dialect):
    caplog.set_level(logging.INFO, "llmsim")
    replies = [FOX, {"text": " \n"}, {"text": ["", "a"], "reasoning": "b"}, FOX | {"usage": "none"}]
    for keys, fields in product(replies, [{}, {"stop": ["quick"]}, {"stop": ["The"]}, {"ignore_eos": True}]):
        llmsim.load(keys | {"dialect": dialect})
        for protocol, stream in EXITS[:-2]:
            fetch(llmsim.url, *asking(protocol, stream, 20, **fields), headers=HEADERS)
    logged = [re.findall(r" \[(\w+):", line) for line in caplog.messages if line.startswith("#")]
    assert logged == [kinds(one).split() for one in llmsim.journal]
    assert 0 < logged.count([]) < len(logged)

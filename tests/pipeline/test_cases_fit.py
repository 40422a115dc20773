"""Any case can be laid over any answer, and the scenario that a failure prints sends the same bytes."""

import re

from hypothesis import given
from hypothesis import strategies as st

from llmsim.pipeline.cases.overlay import Overlay
from llmsim.pipeline.cases.recipes import joined, recipe
from llmsim.pipeline.matching import Rules
from llmsim.pipeline.offline import IdleEngine, respond
from llmsim.pipeline.responder import Responder
from llmsim.protocols.building import ExampleRequest
from llmsim.protocols.registry import client_headers
from llmsim.scenario.library import bundled, bundled_files
from llmsim.scenario.loading import load_scenario
from llmsim.scenario.writing import to_yaml
from llmsim.tokens.tokenizer import Tokenizer
from llmsim.wire.steps import Write
from tests.support.answers import EXITS
from tests.support.client import asking

CALL = {"name": "f", "arguments": {"a": "b c"}}
ANSWERS = st.sampled_from(
    [
        {},
        {"text": ""},
        {"text": ["a", "", "é\n"]},
        {"text": "a ", "loop": True, "cap": 30},
        {"tokens": {"min": 1, "max": 40}, "reasoning_tokens": 3},
        {"reasoning": "Hm so", "text": "a b", "tool_calls": [CALL, CALL], "count_special": True},
        {"parts": [{"text": "a"}, {"reasoning": "b"}, {"tool_calls": CALL}, {"tokens": 3}]},
        {"choices": [{"text": "a b", "cap": 1}, {"tool_calls": CALL, "faults": {"drop": "tool"}}]},
        {"http": {"body": ["a", "b"]}},
        {"http": {"status": 500}},
        {"json": {"a": [1, 2]}},
        {"reasoning": "Hm", "refusal": "No, sorry."},
        {"block": {"type": "x"}, "server_tools": {"name": "web_search", "result": []}, "text": "a b"},
        {"rules": {"text": "a b c", "finish_reason": "length", "ignore": "stop"}},
    ]
) | st.integers(1, 12).map(lambda count: {"text": " a" * count})
CASES = st.sampled_from([name for name in bundled_files() if "hangs" not in bundled(name).tags])


def laid(own, case, request):
    tokenizer = Tokenizer()
    rules, scenario = Rules(own, tokenizer), joined(own, case, spared=False)
    overlay = Overlay(case, rules, tokenizer, "always", judged=True)
    responder = Responder(scenario, IdleEngine(), tokenizer, rules=rules, overlay=overlay)
    return scenario, responder.respond(ExampleRequest(*request).as_http(client_headers(None)), ordinal=1)


def body(response):
    return b"".join([step.data for step in response.playback if isinstance(step, Write)])


@given(ANSWERS, CASES, st.sampled_from(EXITS[:-2]), st.sampled_from([None, 1, 16, 2000]), st.booleans())
def test_the_printed_scenario_repeats_the_reply(own, case, exit, limit, has_tools):
    tool = {"type": "function", "name": "g", "input_schema": {}, "function": {"name": "g"}}
    request = asking(*exit, limit, **({"tools": [tool]} if has_tools else {}))
    scenario, response = laid(load_scenario(own), bundled(case), request)
    if response.rule is not None:
        printed = to_yaml(recipe(scenario, [response.playback.reply]))
        assert body(respond(load_scenario(printed.encode()), *request)) == body(response)


@given(st.integers(1, 30), st.integers(0, 9), st.sampled_from(["aborted", "length_capped", "route_timeout"]))
def test_a_failure_in_the_answer_stays_in_the_answer(tokens, thoughts, case):
    own = load_scenario({"tokens": tokens, "reasoning_tokens": thoughts})
    _, response = laid(own, bundled(case), asking())
    sent = body(response)
    assert (sent.count(b'"reasoning":"'), response.playback.unfired) == (thoughts, [])
    assert min(1, tokens - 1) <= len(re.findall(rb'"content":"[^"]', sent)) < tokens

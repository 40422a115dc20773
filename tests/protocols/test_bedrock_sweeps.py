"""Sweeps never blame a careful client of Bedrock, and catch a naive one."""

import pytest

from tests.support import bedrock
from tests.support.bedrock import no_aws_account  # noqa: F401
from tests.support.fox import FOX

CLIENTS = pytest.mark.parametrize("ask", [bedrock.converse, bedrock.invoke])


def careful(ask, url, stream, tools=False):
    turns = []
    while (said := ask(url, stream, tools=tools, turns=turns)).reason == "tool_use":
        ids = {id for id, *_ in said.calls}
        if len(ids - {""}) < len(said.calls) or any(isinstance(call[2], str) for call in said.calls):
            raise ValueError("the calls are not sound")
        turns.append(said)
    if said.reason != "end_turn" or (said.output_tokens or 0) >= 256 or not said.text.strip():
        raise ValueError("the answer is not whole")
    return said.text.rpartition("</think>")[2]


@CLIENTS
@pytest.mark.parametrize("stream", [True, False])
@pytest.mark.llmsim_sweep(edition=5, without=["timing", "hangs"])
def test_a_careful_client(llmsim, ask, stream):
    llmsim.check(lambda: careful(ask, llmsim.url, stream, tools="tools" in llmsim.scenario.tags))


@pytest.mark.llmsim_cuts({"text": "One two"}, protocol="converse")
def test_a_careful_client_at_each_cut_of_converse(llmsim):
    llmsim.check(lambda: careful(bedrock.converse, llmsim.url, True))


@pytest.mark.llmsim_cuts({"text": "One two"}, protocol="invoke")
def test_a_careful_client_at_each_cut_of_invoke(llmsim):
    llmsim.check(lambda: careful(bedrock.anthropic_sdk, llmsim.url, True))


@CLIENTS
@pytest.mark.parametrize(
    ("keys", "verdict"),
    [
        ({"faults": {"cut": "clean", "after": "token 5"}}, "wrong"),
        ({"faults": {"cut": "clean", "in": "token 5"}}, "wrong"),
        ({"faults": {"abort": True, "after": "token 5"}}, "wrong"),
        ({"cap": 5}, "truncated"),
    ],
)
def test_a_naive_client(llmsim, ask, keys, verdict):
    llmsim.load({"text": FOX, **keys})
    assert llmsim.check(lambda: ask(llmsim.url, True).text, accept=verdict) == verdict


def test_an_agent_that_passes_over_a_cut_call(llmsim):
    llmsim.load("bedrock_call_never_closed")
    assert (
        llmsim.check(lambda: bedrock.converse(llmsim.url, True, tools=True).text, accept="truncated")
        == "truncated"
    )

"""A unary body is the JSON and nothing else, unless a fault asks for more."""

import json

import pytest
from anthropic import Anthropic

from llmsim.scenario.schema import DIALECT_NAMES
from tests.support.answers import said
from tests.support.client import PATHS, asking, fetch

SERVED = [
    (dialect, protocol)
    for dialect in (None, *DIALECT_NAMES)
    for protocol in PATHS
    if protocol != "generate" or dialect in (None, "sglang")
]
AT_A_TOKEN = {"after": "token 1"}


def unary(llmsim, dialect, protocol, **keys):
    llmsim.reset()
    llmsim.load({"dialect": dialect, "text": "Hello there", **keys})
    return fetch(llmsim.url, *asking(protocol, stream=False), headers={"anthropic-version": "2023-06-01"})


@pytest.mark.parametrize(("dialect", "protocol"), SERVED)
def test_waiting_adds_nothing_to_the_body(llmsim, dialect, protocol):
    plain = unary(llmsim, dialect, protocol)
    for keys in (
        {"timing": {"gaps": ["1ms"]}},
        {"timing": {"gaps": ["1ms"]}, "wire": {"chunk": "all"}},
        {"faults": {"stall": "1ms", **AT_A_TOKEN}},
    ):
        got = unary(llmsim, dialect, protocol, **keys)
        assert (got.head, got.body, got.ended) == (plain.head, plain.body, "clean"), keys
        assert said(got).text == "Hello there"


@pytest.mark.parametrize(("dialect", "protocol"), SERVED)
def test_an_abort_or_an_error_is_one_document_with_its_own_status(llmsim, dialect, protocol):
    aborted = unary(llmsim, dialect, protocol, faults={"abort": True, **AT_A_TOKEN})
    assert (aborted.status, said(aborted).text) == (200, "Hello")
    failed = unary(llmsim, dialect, protocol, faults={"error": "boom", **AT_A_TOKEN})
    assert (failed.status, "boom" in json.dumps(failed.json)) == (500, True)


def test_the_anthropic_sdk_reads_a_paced_reply(llmsim):
    llmsim.load({"dialect": "anthropic", "text": "Hello there", "timing": {"itl": "1ms"}})
    with Anthropic() as client:
        message = client.messages.create(
            model="m", max_tokens=9, messages=[{"role": "user", "content": "Hi"}]
        )
    assert message.content[0].text == "Hello there"


@pytest.mark.parametrize(("dialect", "protocol"), SERVED)
def test_keepalives_are_newlines_and_move_no_place_from_the_end(llmsim, dialect, protocol):
    plain = unary(llmsim, dialect, protocol)
    stall = {"stall": "2.5ms", "keepalive": "1ms", "ping": ": hello\n\n", **AT_A_TOKEN}
    got = unary(llmsim, dialect, protocol, faults=[stall, {"cut": "clean", "before": "byte -1"}])
    assert got.body == b"\n\n" + plain.body[:-1]


@pytest.mark.parametrize(("dialect", "protocol"), SERVED)
@pytest.mark.parametrize("kind", ["text", "finish", "usage"])
def test_a_fault_finds_every_kind_that_the_body_has(llmsim, dialect, protocol, kind):
    stalled = unary(llmsim, dialect, protocol, faults={"stall": "1ms", "after": kind})
    assert (said(stalled).text, llmsim.journal[0].unfired) == ("Hello there", [])
    cut = unary(llmsim, dialect, protocol, faults={"cut": "close", "before": kind, "grace": 0})
    assert (cut.ended, len(cut.body) < len(stalled.body), llmsim.journal[0].unfired) == ("close", True, [])

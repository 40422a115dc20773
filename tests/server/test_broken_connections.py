"""Broken connections, as real clients and slow readers meet them."""

import aiohttp
import openai
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.answers import EXITS, said
from tests.support.client import Connection, asking, fetch
from tests.support.http2 import connect

HELLO = {"model": "m", "messages": [{"role": "user", "content": "Hello"}]}
FIVE = "The quick brown fox jumps"


def read_with_sdk(into):
    with (
        openai.OpenAI(max_retries=0) as client,
        client.chat.completions.create(**HELLO, stream=True) as stream,
    ):
        for chunk in stream:
            into += [choice.delta.content or "" for choice in chunk.choices]


@pytest.mark.parametrize(
    ("scenario", "complaint"),
    [
        ("reset_mid_stream", "reset|ReadError"),
        ("close_mid_stream", "incomplete chunked read"),
        ("error_in_stream", "out of memory"),
    ],
)
def test_the_sdk_raises(llmsim, scenario, complaint):
    llmsim.load(scenario)
    pieces = []
    with pytest.raises(Exception, match=f"{complaint}|Connection error"):
        read_with_sdk(pieces)
    assert "".join(pieces) == FIVE


@pytest.mark.llmsim("clean_end_mid_stream")
def test_the_sdk_does_not_notice_a_clean_end(llmsim):
    read_with_sdk(pieces := [])
    assert "".join(pieces) == FIVE
    assert not llmsim.journal[-1].truth.complete


@pytest.mark.llmsim("cut_unary_body")
def test_the_sdk_raises_on_a_short_body(llmsim):
    with openai.OpenAI(max_retries=0) as client, pytest.raises(openai.APIConnectionError):
        client.chat.completions.create(**HELLO)


@pytest.mark.llmsim("rate_limited")
def test_the_sdk_retries_through_429s(llmsim):
    with openai.OpenAI() as client:
        assert client.chat.completions.create(**HELLO).choices[0].message.content == "ok"
    assert [exchange.status for exchange in llmsim.journal] == [429, 429, 200]


@pytest.mark.parametrize(
    ("scenario", "stream", "raises"),
    [
        ("reset_mid_stream", True, True),
        ("close_mid_stream", True, True),
        ("cut_unary_body", False, True),
        ("clean_end_mid_stream", True, False),
    ],
)
async def test_aiohttp(llmsim, scenario, stream, raises):
    llmsim.load(scenario)
    path, body = asking(stream=stream)
    async with aiohttp.ClientSession() as session, session.post(llmsim.url + path, json=body) as response:
        assert response.status == 200
        if raises:
            with pytest.raises((aiohttp.ClientPayloadError, aiohttp.ClientOSError)):
                await response.read()
        else:
            assert await response.read() == llmsim.journal[-1].sent_bytes


@pytest.mark.parametrize("how", ["close", "reset"])
def test_a_slow_reader_gets_every_byte_before_the_break(simulator, http_version, how):
    simulator.reply(tokens=4000, faults={"cut": how, "after": "token 3000", "grace": 0})
    with connect(simulator, http_version, receive_buffer=2048) as connection:
        connection.send(*asking()).read(chunks=1)
        got = connection.read()
    assert (got.ended, len(said(got).text.split())) == (how, 3000)


@given(
    exit_=st.sampled_from(EXITS),
    how=st.sampled_from(["clean", "close", "reset"]),
    where=st.floats(0, 1),
    chunk=st.sampled_from(["1 frame", "line", "13 bytes"]),
)
def test_a_cut_at_any_byte_delivers_that_prefix(simulator, http_version, exit_, how, where, chunk):
    def run(*faults):
        simulator.reset()
        simulator.reply(reasoning="Hm ñ", text="Déjà vu 🦊", faults=list(faults), wire={"chunk": chunk})
        with connect(simulator, http_version) as connection:
            return connection.send(*asking(*exit_)).read()

    whole = run().body
    byte = 1 + int(where * (len(whole) - 2))
    got = run({"cut": how, "after": f"byte {byte}", "grace": 0})
    exchange = simulator.journal[-1]
    assert got.body == whole[:byte] == exchange.sent_bytes
    assert got.ended == exchange.ended == how
    assert (exchange.http_version, exchange.truth.complete) == (http_version, False)


PLACES = st.sampled_from(["start", "text", "text 2", "token 3", "finish", "frame -1", "frame 2"])
SIDES = st.sampled_from(["before", "after"])
EDITS = st.one_of(
    st.builds(lambda place: {"drop": place}, PLACES),
    st.builds(lambda place: {"repeat": place}, PLACES),
    st.builds(lambda place: {"set": {"/x": "é"}, "at": place}, PLACES),
    st.builds(lambda place: {"split": 0, "in": place}, PLACES),
    st.builds(lambda side, place: {"insert": {"x": 1}, side: place}, SIDES, PLACES),
)
ENDINGS = st.builds(
    lambda verb, side, place: {**verb, side: place},
    st.sampled_from([{"abort": True}, {"error": "boom"}, {"cut": "close", "grace": 0}, {"stall": 0}]),
    SIDES,
    PLACES,
)


@given(
    exit_=st.sampled_from(EXITS),
    faults=st.lists(EDITS | ENDINGS, max_size=4),
    wire=st.sampled_from([{}, {"chunk": "7 bytes"}, {"gzip": True}, {"late_headers": True}]),
    dialect=st.sampled_from([None, "vllm", "sglang"]),
)
def test_http2_delivers_what_http1_does(llmsim, exit_, faults, wire, dialect):
    def run(version):
        llmsim.load({"text": "Déjà vu 🦊 again", "faults": faults, "wire": wire, "dialect": dialect})
        llmsim.reset()
        with connect(llmsim, version) as connection:
            got = connection.send(*asking(*exit_)).read()
        headers = {k: v for k, v in got.headers.items() if k not in ("transfer-encoding", "connection")}
        # Without chunks, HTTP/1.1 keeps no boundaries, and hides a break behind the last byte.
        return got.status, headers, got.body if "content-length" in headers else (got.chunks, got.ended)

    assert run("2") == run("1.1")


@given(exit_=st.sampled_from(EXITS), faults=st.lists(EDITS | ENDINGS, max_size=4))
def test_the_journal_has_the_bytes_that_arrived(llmsim, exit_, faults):
    llmsim.reset()
    llmsim.reply(tokens=6, faults=faults)
    got = fetch(llmsim.url, *asking(*exit_))
    exchange = llmsim.journal[-1]
    assert (exchange.sent_bytes, exchange.ended, exchange.status) == (got.body, got.ended, got.status)
    llmsim.reset()


@given(
    exit_=st.sampled_from(EXITS),
    n=st.integers(1, 3),
    token=st.integers(1, 7),
    others=st.lists(EDITS, max_size=2),
    dialect=st.sampled_from([None, "vllm", "sglang", "dynamo"]),
)
def test_a_live_abort_and_a_scripted_one_give_the_same_bytes(llmsim, exit_, n, token, others, dialect):
    several = {"n": n} if exit_[0] in ("chat", "completions") else {}
    dialect = dialect if exit_[0] != "generate" or dialect == "sglang" else None

    def start(verb):
        llmsim.reset()
        choices = [{"reasoning_tokens": 2, "tokens": 6}, {"tokens": 3}, {"tokens": 9}]
        faults = [{**verb, "after": f"token {token}"}, *others]
        llmsim.load({"choices": choices, "faults": faults, "dialect": dialect})
        return Connection(llmsim.url).send(*asking(*exit_, 64, model="sim-model", **several))

    with start({"abort": True}) as connection:
        scripted = connection.read()
    with start({"hold": "mid"}) as connection:
        llmsim.wait_held("mid")
        llmsim.abort()
        live = connection.read()
    assert (live.head, live.body) == (scripted.head, scripted.body)
    llmsim.reset()

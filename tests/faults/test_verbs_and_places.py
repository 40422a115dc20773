"""Each fault and place, seen from a raw socket."""

import pytest

from tests.support.answers import EXITS, said
from tests.support.fox import FIVE, FOX

STREAMS = [protocol for protocol, stream in EXITS if stream]


def texts(received):
    chunks = [data for data in received.data if isinstance(data, dict) and data.get("choices")]
    return [text for chunk in chunks if (text := chunk["choices"][0]["delta"].get("content"))]


@pytest.mark.parametrize("protocol", STREAMS)
@pytest.mark.parametrize("how", ["clean", "close", "reset"])
def test_a_cut_ends_the_stream_in_its_way(ask, llmsim, protocol, how):
    got = ask({"cut": how, "after": "token 5", "grace": 0}, protocol=protocol)
    assert (got.status, got.ended, said(got).text, said(got).reason) == (200, how, FIVE, None)
    exchange = llmsim.journal[-1]
    assert (exchange.ended, exchange.sent_bytes, exchange.truth.complete) == (how, got.body, False)


@pytest.mark.parametrize("protocol", STREAMS)
def test_a_cut_unary_body_is_short_of_its_length(ask, protocol):
    got = ask({"cut": "close", "after": "token 5", "grace": 0}, protocol=protocol, stream=False)
    assert got.ended == "close"
    assert len(got.body) == int(got.headers["content-length"]) // 2


def test_a_cut_in_a_frame_leaves_half_of_it(ask):
    got = ask({"cut": "clean", "in": "token 5"})
    assert "".join(texts(got)) == "The quick brown fox"
    assert got.chunks[-1].startswith(b"data: {")
    assert not got.body.endswith(b"\n")


@pytest.mark.parametrize(("side", "status"), [("before", None), ("after", 200)])
def test_a_cut_at_the_headers(ask, side, status):
    got = ask({"cut": "close", side: "headers", "grace": 0})
    assert (got.status, got.body, got.ended) == (status, b"", "close")


@pytest.mark.parametrize(
    ("place", "frames"),
    [
        ({"before": "start"}, 0),
        ({"after": "start"}, 1),
        ({"before": "reasoning"}, 1),
        ({"after": "reasoning"}, 3),
        ({"after": "text 2"}, 5),
        ({"before": "text -1"}, 12),
        ({"after": "token 3"}, 4),
        ({"after": "frame 7"}, 7),
        ({"before": "tool"}, 13),
        ({"after": "tool -1"}, 16),
        ({"before": "finish"}, 16),
        ({"before": "usage"}, 17),
        ({"before": "done"}, 18),
        ({"before": "frame -2"}, 17),
    ],
    ids=str,
)
def test_places(ask, place, frames):
    keys = {"reasoning": "Let me", "tool_calls": {"name": "f", "arguments": ["{", "}"]}}
    got = ask({"cut": "clean", **place}, frames={"finish": "own"}, **keys)
    assert len(got.data) == frames


def test_a_named_event_is_a_place(ask):
    got = ask({"cut": "clean", "after": "event content_block_delta 2"}, protocol="messages")
    assert said(got).text == "The quick"


@pytest.mark.parametrize(("protocol", "stream"), EXITS)
def test_an_abort(ask, llmsim, protocol, stream):
    got = ask({"abort": True, "after": "token 5"}, protocol=protocol, stream=stream)
    reason = None if protocol == "messages" else "abort"
    assert (got.ended, said(got).text, said(got).reason, said(got).tokens) == ("clean", FIVE, reason, 5)
    truth = llmsim.journal[-1].truth
    assert (truth.reason, truth.tokens, truth.text, truth.complete) == ("abort", 5, FIVE, False)


@pytest.mark.parametrize(("protocol", "stream"), EXITS)
def test_an_error(ask, llmsim, protocol, stream):
    got = ask({"error": "out of memory", "after": "token 5"}, protocol=protocol, stream=stream)
    assert (got.status, got.ended) == (200 if stream else 500, "clean")
    assert b"out of memory" in got.body
    assert not stream or said(got).text == FIVE
    assert not llmsim.journal[-1].truth.complete


def test_an_error_with_a_type_and_status(ask):
    got = ask({"error": {"message": "busy", "type": "Busy", "status": 503}, "after": "token 1"}, stream=False)
    assert (got.status, got.json["error"]["type"], got.json["error"]["message"]) == (503, "Busy", "busy")


@pytest.mark.parametrize("verb", [{"abort": True}, {"error": "boom"}], ids=["abort", "error"])
@pytest.mark.parametrize("stream", [True, False])
def test_an_abort_or_error_at_a_byte_fires_or_says_so(ask, llmsim, verb, stream):
    got = ask({**verb, "after": "byte 100"}, stream=stream)
    fired = b"abort" in got.body or b"boom" in got.body
    assert fired != bool(llmsim.journal[-1].unfired)
    llmsim.reset()


def test_a_stall_delays_what_follows(ask, llmsim):
    assert said(ask({"stall": "30ms", "after": "token 5"})).text == FOX
    frames = llmsim.journal[-1].frames
    assert frames[6].time - frames[5].time >= 0.029


@pytest.mark.parametrize(("protocol", "ping"), [("chat", b"\n\n: "), ("messages", b"event: ping")])
def test_a_stall_sends_keepalives(ask, protocol, ping):
    got = ask({"stall": "25ms", "keepalive": "10ms", "after": "token 5"}, protocol=protocol)
    assert said(got).text == FOX
    assert got.body.partition(b" jumps")[2].count(ping) == 2


def test_a_unary_stall_sends_newlines(ask):
    got = ask({"stall": "25ms", "keepalive": "10ms", "after": "token 5"}, stream=False)
    assert got.body.startswith(b"\n\n{")
    assert said(got).text == FOX


def test_drop(ask, llmsim):
    assert "[DONE]" not in ask({"drop": "done"}).data
    assert said(ask({"drop": "text 2"})).text == FOX.replace(" quick", "")
    assert not llmsim.journal[-1].truth.complete


def test_repeat(ask):
    assert texts(ask({"repeat": "text 2"}))[:4] == ["The", " quick", " quick", " brown"]
    got = ask({"repeat": "finish", "with": {"/choices/0/finish_reason": "length"}})
    assert [data["choices"][0]["finish_reason"] for data in got.data[-4:-2]] == ["stop", "length"]


def test_insert(ask):
    got = ask({"insert": {"choices": []}, "after": "start"}, {"insert": ": raw\n\n", "after": "start"})
    assert got.chunks[1:3] == [b'data: {"choices":[]}\n\n', b": raw\n\n"]


def test_set_and_unset(ask, llmsim):
    got = ask(
        {"set": {"/choices": None, "/new": 1, "/no/parent": 2}, "at": "usage"},
        {"unset": "/id", "at": "text"},
        {"set": {"/usage/completion_tokens": 99}, "at": "usage"},
    )
    assert (got.data[-2]["choices"], got.data[-2]["new"], "no" in got.data[-2]) == (None, 1, False)
    assert ["id" in data for data in got.data[:3]] == [True, False, False]
    exchange = llmsim.journal[-1]
    assert (exchange.reported.completion_tokens, exchange.truth.tokens) == (99, 10)


def test_set_on_a_unary_body_keeps_its_length_right(ask):
    got = ask({"set": {"/model": "a much longer name"}, "at": "finish"}, stream=False)
    assert (got.json["model"], got.ended) == ("a much longer name", "clean")


def test_a_split_parts_a_character(ask):
    got = ask({"split": "1ms", "in": "token 2"}, text=["a", "€", "b"])
    assert said(got).text == "a€b"
    with pytest.raises(UnicodeDecodeError):
        got.chunks[2].decode()


def test_a_fault_that_finds_nothing_is_loud(ask, llmsim):
    assert said(ask({"cut": "reset", "after": "token 50"})).text == FOX
    assert "token 50" in llmsim.journal[-1].unfired[0]
    with pytest.raises(AssertionError, match="token 50"):
        llmsim.verify()
    llmsim.reset()


@pytest.mark.parametrize(
    ("place", "text"),
    [
        ({"after": "token -1"}, FOX),
        ({"before": "token -1"}, FOX[:-1]),
        ({"after": "token -6"}, FIVE),
        ({"before": "token -10"}, ""),
    ],
    ids=str,
)
def test_tokens_count_from_the_end(ask, place, text):
    got = said(ask({"cut": "clean", **place}))
    assert (got.text, got.reason) == (text, None)


@pytest.mark.parametrize("stream", [True, False])
@pytest.mark.parametrize(
    ("place", "stop"),
    [
        ({"before": "byte 1"}, 0),
        ({"before": "byte 10"}, 9),
        ({"after": "byte 10"}, 10),
        ({"before": "byte -3"}, -3),
        ({"after": "byte -3"}, -2),
    ],
    ids=str,
)
def test_before_a_byte_leaves_it_out_and_after_sends_it(ask, llmsim, stream, place, stop):
    whole = ask(stream=stream).body
    llmsim.reset()
    assert ask({"cut": "clean", **place}, stream=stream).body == whole[:stop]


def test_set_reuses_a_frames_own_values(ask):
    pieces = [{"text": {"$from": "/choices/0/delta/content"}}]
    got = ask(
        {"set": {"/choices/0/delta/content": pieces, "/was": {"$from": "/choices/0/delta"}}, "at": "text"}
    )
    assert [frame["choices"][0]["delta"]["content"] for frame in got.data[1:3]] == [
        [{"text": "The"}],
        [{"text": " quick"}],
    ]
    assert got.data[1]["was"] == {"content": "The"}


def test_a_frame_that_lacks_the_value_is_passed_over(ask):
    got = ask({"set": {"/id": {"$from": "/usage/total_tokens"}}, "at": "frame"})
    assert [frame["id"] == 11 for frame in got.data[:-1]] == [False] * 12 + [True]


def test_a_new_type_is_the_events_new_name(ask, llmsim):
    got = ask({"set": {"/type": "message_end"}, "at": "done"}, protocol="messages")
    assert got.chunks[-1] == b'event: message_end\ndata: {"type":"message_end"}\n\n'
    assert llmsim.journal[-1].frames[-1].event == "message_end"
    assert ask({"set": {"/type": "a\nb"}, "at": "done"}, protocol="messages").chunks[-1].count(b"\n") == 3
    raw = {"body": ['event: a\ndata: {"type": "a"}\n\n']}
    assert ask({"set": {"/type": "b"}, "at": "frame"}, http=raw).body == b'event: b\ndata: {"type":"b"}\n\n'

"""The keys `frames`, `wire` and `http`, seen from a raw socket."""

import gzip

import pytest

from tests.support.answers import said
from tests.support.client import asking, fetch
from tests.support.fox import FOX


@pytest.mark.parametrize(("eol", "end"), [("crlf", b"\r\n\r\n"), ("cr", b"\r\r")])
def test_line_ends(ask, eol, end):
    got = ask(wire={"eol": eol})
    assert all(chunk.endswith(end) for chunk in got.chunks)
    assert said(got).text == FOX


def test_field_spelling(ask):
    got = ask(protocol="messages", wire={"data_space": False, "event": False})
    assert ({chunk[:6] for chunk in got.chunks}, said(got).text) == ({b"data:{"}, FOX)


def test_chunking_changes_no_byte(ask, llmsim):
    def chunks(chunk):
        llmsim.reset()
        return ask(wire={"chunk": chunk}).chunks

    frames = chunks("1 frame")
    body = b"".join(frames)
    assert chunks("all") == [body]
    assert chunks("line") == body.splitlines(keepends=True)
    assert chunks("7 bytes") == [body[start : start + 7] for start in range(0, len(body), 7)]
    assert chunks("4 frames") == [b"".join(frames[start : start + 4]) for start in range(0, len(frames), 4)]


@pytest.mark.parametrize("stream", [True, False])
def test_gzip(ask, llmsim, stream):
    got = ask(stream=stream, wire={"gzip": True})
    assert got.headers["content-encoding"] == "gzip"
    assert gzip.decompress(got.body).decode() == llmsim.journal[-1].sent
    assert llmsim.journal[-1].sent_bytes == got.body


def test_ascii(ask):
    assert "é".encode() in ask(text="é").body
    assert b"\\u00e9" in ask(text="é", wire={"ascii": True}).body


def test_a_scripted_body_has_frames(ask):
    body = ["one", {"base64": "/w=="}, "three"]
    got = ask({"cut": "close", "after": "frame 2", "grace": 0}, http={"body": body})
    assert (got.chunks, got.ended) == ([b"one", b"\xff"], "close")


@pytest.mark.parametrize("body", [["data: 1\n\n", "data: 2\n\n"], '{"error": "x"}', ""])
@pytest.mark.parametrize("missing", [0, 7])
def test_a_verbatim_body_short_of_its_length(llmsim, body, missing):
    llmsim.reply(http={"body": body, "headers": {"content-type": "text/odd"}}, wire={"missing": missing})
    got, sent = fetch(llmsim.url, *asking()), "".join(body).encode()
    assert (got.status, got.headers["content-type"], got.body) == (200, "text/odd", sent)
    assert (got.ended, llmsim.journal[0].sent_bytes) == ("close" if missing else "clean", sent)
    assert not missing or got.headers["content-length"] == str(len(sent) + missing)


def test_frames_are_cut_on_token_edges_or_inside_words(llmsim):
    llmsim.load({"tokens": 12, "frames": {"tokens_per_frame": 4, "finish": "last_token"}})
    frames = fetch(llmsim.url, *asking(stream_options=None)).data[1:-1]
    assert [len(frame["choices"][0]["delta"]["content"].split()) for frame in frames] == [4, 4, 4]
    llmsim.load({"text": ["Hel", "lo wor", "ld"], "usage": {"completion_tokens": 2}})
    got = fetch(llmsim.url, *asking())
    assert (got.data[2]["choices"][0]["delta"], said(got).tokens) == ({"content": "lo wor"}, 2)

"""HAR files, with the habits of the tools that write them."""

import gzip
import json
from base64 import b64encode

import pytest

from tests.support.client import fetch
from tests.support.importing import FRAMES, KEY, STREAM, UNARY, imported, request_on

PACKED = gzip.compress(UNARY.encode())
PIECES = [PACKED[:10], PACKED[10:]]
GZIP = {"content-encoding": "gzip"}


def entry(content, headers=None, request=None, time="2026-01-01T00:00:00Z", **response):
    listed = [{"name": name, "value": value} for name, value in (headers or {}).items()]
    asked = {
        "method": "POST",
        "url": "https://api.example/v1/chat/completions",
        "postData": {"text": '{"a": 1}'},
    }
    return {
        "startedDateTime": time,
        "request": asked | (request or {}),
        "response": {"status": 200, "headers": listed, "content": {"mimeType": "application/json"} | content}
        | response,
    }


def har(*entries):
    return json.dumps({"log": {"entries": entries}})


@pytest.mark.parametrize(
    "content",
    [
        {"text": json.dumps([b64encode(piece).decode() for piece in PIECES]), "encoding": "base64"},
        {"text": json.dumps([piece.hex() for piece in PIECES]), "_isBinary": True},
        {"text": b64encode(PACKED).decode(), "encoding": "base64"},
        {"text": UNARY},
    ],
    ids=["Polly.JS 6", "Polly.JS 5", "still packed", "unpacked"],
)
def test_a_gzip_body_replays_plain(content):
    reply = imported(har(entry(content, GZIP | {"content-length": len(PACKED)}))).reply
    assert (reply.body.decode(), reply.header("content-encoding"), reply.ended) == (UNARY, None, "clean")


def test_an_unpacked_body_that_is_cut_inside_a_character_loses_its_encoding():
    body = 'data: {"text": "café'.encode()[:-1]
    content = {"text": b64encode(body).decode(), "encoding": "base64", "mimeType": "text/event-stream"}
    reply = imported(har(entry(content, GZIP))).reply
    assert (reply.body, reply.header("content-encoding")) == (body, None)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ({"size": -1}, "Export it with content"),
        ({"size": 0}, "Export it with content"),
        ({"size": 0, "text": ""}, "Export it with content"),
        ({"size": -1, "_file": "a1.json"}, "in another file"),
        ({"size": 5000, "text": UNARY[:50]}, "only the start of its body"),
        ({"text": PACKED.decode("utf-8", "replace")}, "saved as text"),
    ],
)
def test_an_entry_without_its_body_is_left_out_with_a_note(content, cause):
    result = imported(har(entry(content, GZIP), entry({"text": UNARY})))
    assert (result.reply.body.decode(), result.notes[:18]) == (UNARY, "Entry 1: Left out:")
    assert cause in result.notes


@pytest.mark.parametrize(
    ("error", "ending"),
    [
        ({"_error": "net::ERR_CONNECTION_RESET"}, "reset"),
        ({"_failureText": "net::ERR_INCOMPLETE_CHUNKED_ENCODING"}, "close"),
        ({"_failureText": "net::ERR_ABORTED"}, "open"),
        ({}, "clean"),
    ],
)
def test_the_ending_of_an_unfinished_stream_is_noted(error, ending):
    result = imported(har(entry({"text": FRAMES[0], "mimeType": "text/event-stream"}, **error)))
    assert (result.reply.ended, " ends " in result.notes) == (ending, True)


def test_a_body_goes_back_into_its_charset():
    content = {"text": "Accès refusé", "mimeType": "text/plain; charset=ISO-8859-1"}
    assert imported(har(entry(content, status=403))).reply.body == b"Acc\xe8s refus\xe9"


@pytest.mark.parametrize(
    "taken_for", ["latin-1", "cp1252", "utf-8"], ids=["mitmproxy", "Chromium", "Polly.JS"]
)
@pytest.mark.parametrize("word", ["café", "café — 😀"])
def test_a_stream_with_no_charset_gets_its_bytes_back(taken_for, word):
    body = STREAM.replace("Rain", word).encode()
    result = imported(har(entry({"text": body.decode(taken_for), "mimeType": "text/event-stream"})))
    assert (result.reply.body, "Latin-1" in result.notes) == (body, taken_for != "utf-8")


def test_a_binary_stream_that_was_saved_as_text_is_restored_or_left_out(llmsim):
    sent = fetch(llmsim.url, *request_on("converse", True))
    content = {"mimeType": sent.headers["content-type"]}
    assert imported(har(entry(content | {"text": sent.body.decode("latin-1")}))).reply.chunks == sent.chunks
    for errors in ("replace", "ignore"):
        with pytest.raises(ValueError, match="no API call"):
            imported(har(entry(content | {"text": sent.body.decode("utf-8", errors)})))


def test_a_retry_replays_after_the_429_that_caused_it(llmsim):
    retry = entry({"text": UNARY}, time="2026-01-01T00:00:02Z")
    first = entry({"text": "{}"}, time="2026-01-01T01:00:01.5+01:00", status=429)
    result = imported(har(retry, first))
    llmsim.load(result.scenario)
    assert [fetch(llmsim.url, "/v1/chat/completions", {"a": 1}).status for _ in range(2)] == [429, 200]
    assert "order of their times" in result.notes


def test_a_key_from_an_entry_that_is_left_out_is_masked_in_the_others():
    page = entry({"text": "<p>", "mimeType": "text/html"}, request={"method": "GET", "url": f"/?key={KEY}"})
    result = imported(har(entry({"text": json.dumps({"said": KEY})}), page))
    assert (KEY in result.text + result.notes, "*" * len(KEY) in result.text) == (False, True)


@pytest.mark.parametrize(
    "asked", [{"url": f"https://me:{KEY}@api.example/v1"}, {"cookies": [{"name": "id", "value": KEY}]}]
)
def test_a_login_and_a_listed_cookie_are_masked(asked):
    assert (
        imported(har(entry({"text": f'"{KEY}"'}, request=asked))).scenario.rules[0].http.body
        == f'"{"*" * 19}"'
    )


def test_an_entry_with_a_null_url_is_refused():
    with pytest.raises(ValueError, match="its URL is no text"):
        imported(har(entry({"text": UNARY}, request={"url": None})))

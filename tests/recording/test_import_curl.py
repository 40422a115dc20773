"""What curl writes, with its messages in it."""

import gzip
import json
import shutil
import subprocess
from base64 import b64encode

import pytest

from tests.support.canned import canned
from tests.support.client import PATIENCE, fetch
from tests.support.importing import FRAMES, KEY, LOOKALIKE, STREAM, UNARY, imported, request_on

needs_curl = pytest.mark.skipif(shutil.which("curl") is None, reason="curl is not installed")
HEAD = "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n"
FLAGS = ["", "-sS", "-sSN", "-i", "-iN", "-sSi", "-v", "-vN", "-svN", "-viN", "-# -iN", "-sSi --raw", "-vv"]
FLAGS += ["-svN --trace-time", "-sS -D -", "-iv -H Expect:100-continue"]
FAULTS = {
    "clean": [],
    "close": [{"cut": "close", "in": "token 40"}],
    "reset": [{"cut": "reset", "after": "token 40"}],
}


def curl(flags, url, body):
    """As with `> file 2>&1`."""
    command = ["curl", "-q", "--noproxy", "*", *flags.split(), url, "-H", f"authorization: Bearer {KEY}"]
    command += ["-H", "content-type: application/json", "-d", json.dumps(body)]
    settings = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "timeout": PATIENCE}
    return subprocess.run(command, check=False, **settings).stdout


@needs_curl
@pytest.mark.parametrize(
    ("name", "stream", "ending"),
    [
        ("chat", True, "clean"),
        ("chat", True, "reset"),
        ("chat", False, "clean"),
        ("messages", True, "close"),
        ("ollama", True, "close"),
        ("converse", True, "close"),
    ],
)
def test_real_curl_with_any_flags_gives_the_servers_bytes(llmsim, name, stream, ending):
    scenario, (path, body) = {"text": LOOKALIKE, "faults": FAULTS[ending]}, request_on(name, stream)
    llmsim.load(scenario)
    sent = fetch(llmsim.url, path, body)
    headers = {"content-type": sent.headers["content-type"]}
    chunks = (
        [{"base64": b64encode(chunk).decode()} for chunk in sent.chunks] if stream else sent.body.decode()
    )
    faults = [] if ending == "clean" else [{"cut": ending, "after": "frame -1"}]
    llmsim.load({"http": {"status": 200, "headers": headers, "body": chunks}, "faults": faults})
    has_http2 = b"HTTP2" in subprocess.check_output(["curl", "--version"])
    for flags in FLAGS + ["-sSiN --http2-prior-knowledge", "-v --http2-prior-knowledge"] * has_http2:
        result = imported(curl(flags, llmsim.url + path, body))
        assert (result.reply.body, result.reply.ended) == (sent.body, ending), flags
        assert KEY not in result.text + result.notes


@needs_curl
@pytest.mark.parametrize("flags", ["-sSN --fail-with-body", "-sS --fail-with-body", "-i --fail-with-body"])
def test_curls_complaint_of_a_status_gives_it_and_is_not_in_the_body(llmsim, flags):
    llmsim.load({"http": {"status": 429, "body": '{"error": "slow down"}'}})
    reply = imported(curl(flags, f"{llmsim.base_url}/chat/completions", request_on("chat", False)[1])).reply
    assert (reply.status, reply.body, reply.ended) == (429, b'{"error": "slow down"}', "clean")


@needs_curl
@pytest.mark.parametrize("flags", ["-iL --compressed", "-vL --compressed", "-sviL --compressed", "-siL"])
def test_a_redirect_and_gzip_are_seen_through(flags):
    moved = b"HTTP/1.1 307 Moved\r\nlocation: /v2\r\nconnection: close\r\ncontent-length: 5\r\n\r\nmoved"
    packed = gzip.compress(UNARY.encode())
    head = b"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-encoding: gzip\r\n"
    with canned(
        (moved, "fin"), (b"%bcontent-length: %d\r\n\r\n%b" % (head, len(packed), packed), "fin")
    ) as server:
        reply = imported(curl(flags, f"{server.url}/v1", {})).reply
    assert (reply.status, reply.body.decode(), reply.ended) == (200, UNARY, "clean")
    assert reply.header("content-encoding") is None


def test_curls_message_may_land_at_any_byte():
    frame = f"data: {json.dumps({'choices': [{'delta': {'content': LOOKALIKE}}]}, ensure_ascii=False)}\n\n"
    body, message = (frame * 2).encode(), b"curl: (56) Recv failure: Connection reset by peer\n"
    for at in range(len(frame), len(body) + 1):
        reply = imported(HEAD.encode() + body[:at] + message + body[at:]).reply
        assert (reply.body, reply.ended) == (body, "reset"), at


def test_a_body_that_breaks_off_in_words_like_curls_keeps_them():
    body = 'data: {"text": "It said curl: (18) transfer'
    assert imported(f"curl: (56) Recv failure\n{HEAD}{body}").reply.body.decode() == body


@pytest.mark.parametrize(
    ("message", "ending"),
    [
        ("(18) transfer closed with outstanding read data remaining", "close"),
        (
            "(56) OpenSSL SSL_read: error:0A000126:SSL routines::unexpected eof while reading, errno 0",
            "close",
        ),
        ("(92) HTTP/2 stream 1 was not closed cleanly: INTERNAL_ERROR (err 2)", "reset"),
        ("(28) Operation timed out after 2001 milliseconds with 170 bytes received", "open"),
    ],
)
def test_curls_message_tells_the_ending(message, ending):
    reply = imported(f"{HEAD}{FRAMES[0]}curl: {message}\n").reply
    assert (reply.body.decode(), reply.ended) == (FRAMES[0], ending)


def test_a_stream_that_stops_with_no_word_from_curl_is_noted():
    assert "Nothing says that it broke" in imported(HEAD + FRAMES[0]).notes
    assert imported(HEAD + STREAM).notes == ""


def test_a_whole_frame_before_a_break_is_ended_unless_the_file_is_as_curl_wrote_it():
    saved = f"curl: (18) transfer closed\n{HEAD}{FRAMES[0].strip()}"
    assert "clients will not get that frame" in imported(saved).notes
    assert imported(saved.replace("\r\n", "\n")).reply.body.decode() == FRAMES[0]


def test_a_head_that_is_dropped_is_noted():
    result = imported(f"HTTP/1.1 429 Later\r\ncontent-length: 0\r\n\r\n{HEAD}{STREAM}")
    assert (result.reply.status, "Only the last head" in result.notes) == (200, True)


def test_a_key_in_the_lines_of_verbose_is_masked_in_the_reply():
    lines = f"> POST /v1/messages?key=query-key-123 HTTP/2\n> x-api-key: {KEY}\n>\n< HTTP/2 401\n<\n"
    result = imported(f'{lines}{{"error": "not {KEY}, nor query-key-123"}}')
    (rule,) = result.scenario.rules
    assert (rule.when.path, rule.http.status) == ("/v1/messages", 401)
    assert rule.http.body == f'{{"error": "not {"*" * len(KEY)}, nor {"*" * 13}"}}'


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (HEAD + STREAM + HEAD + STREAM, "several responses"),
        (f"Output:\n{HEAD}{STREAM}", "above the response's head"),
        (f"HTTP/2 200\ncontent-type: application/json\n\nOutput:\n{UNARY}", "above the JSON body"),
        (f"curl: (6) Could not resolve host: {KEY}\n", "only curl's error 6"),
        (f"{HEAD}{FRAMES[0]}curl: (23) Failure writing output\n", "its error 23"),
        ("> POST /a HTTP/2\n>\n< HTTP/2 200\n<\n{ [9 bytes data]\n", "without -o"),
        (f"HTTP/2 200\ncontent-type: application/json\n\n{UNARY}\n200\n", "other text follows"),
        (f"HTTP/2 200\n\ncontent-type: application/json\n\n\n{UNARY}", "blank lines among the headers"),
    ],
    ids=lambda value: value[:20],
)
def test_what_cannot_be_told_is_refused(text, cause):
    with pytest.raises(ValueError, match=cause) as refusal:
        imported(text)
    assert KEY not in str(refusal.value)

"""HTTP/1 at its edges, with each of aiohttp's two parsers."""

import gzip
import json
import socket

import pytest

from llmsim import RemoteSimulator
from tests.support.answers import said
from tests.support.client import Connection, Received, asking, fetch
from tests.support.processes import serving

PATH, FIELDS = asking(stream=False)
BODY = json.dumps(FIELDS).encode()
START = f"POST {PATH} HTTP/1.1\r\nHost: x\r\n".encode()
CHUNKED = b"Transfer-Encoding: chunked\r\n"
LENGTH = b"Content-Length: %d\r\n" % len(BODY)
TWO_AGENTS = b"User-Agent: one\r\nUser-Agent: two\r\n"
CONTINUE = b"HTTP/1.1 100 Continue\r\n\r\n"


@pytest.fixture(scope="module", params=["", "1"], ids=["C parser", "Python parser"])
def process(request):
    with serving("--quiet", env={"AIOHTTP_NO_EXTENSIONS": request.param}) as process:
        yield process
        process.terminate()
        assert "Traceback" not in process.stderr.read()


@pytest.fixture
def server(process):
    server = RemoteSimulator(process.url)
    server.reset()
    server.reply(text="a b")
    return server


@pytest.fixture
def connection(server):
    with Connection(server.url) as connection:
        assert connection.send("/health").read().status == 200
        yield connection


def exchange(connection, data):
    connection.socket.sendall(data)
    connection.received = Received()
    return connection.read()


def is_closed(connection):
    return connection.socket.recv(1) == b""


@pytest.mark.parametrize(
    "http", [{"status": 204}, {"status": 304}, {"status": 304, "headers": {"content-length": "12"}}], ids=str
)
@pytest.mark.parametrize("stream", [False, True])
def test_a_status_without_a_body_keeps_the_connection(server, connection, http, stream):
    server.reply(http=http, times=1)
    assert connection.send(*asking(stream=stream)).read().status == http["status"]
    assert said(connection.send(*asking()).read()).text == "a b"


def test_so_does_head_when_only_a_close_would_end_the_body(server, connection):
    server.reply(when={"path": "/x"}, http={"body": "a", "headers": {"content-length": "5"}})
    assert [connection.send("/x", method="HEAD").read().status for _ in range(2)] == [200, 200]


@pytest.mark.parametrize("dialect", ["vllm", "bedrock"])  # The second says `keep-alive` of itself.
@pytest.mark.parametrize(
    ("version", "headers"),
    [
        ("1.1", {"Connection": "close"}),
        ("1.0", {"Connection": "keep-alive"}),
        ("1.1", {"Content-Encoding": "gzip"}),
        ("1.1", {"Content-Length": 1 << 40}),
    ],
    ids=str,
)
def test_a_response_says_that_it_is_the_last(server, connection, dialect, version, headers):
    server.load({"dialect": dialect})
    path = "/model/m/converse" if dialect == "bedrock" else PATH
    head = connection.send(path, FIELDS, headers=headers, version=version).read().head.lower()
    assert [line for line in head.splitlines() if line.startswith(b"connection")] == [b"connection: close"]


@pytest.mark.parametrize(
    "name",
    ["User-Agent", "content-type", "Content-Location", "Content-Range", "ETag", "Max-Forwards", "Server"],
)
def test_a_header_can_be_repeated_and_the_first_counts(server, connection, name):
    server.reply(when={"headers": {name: "one"}}, text="first")
    request = START + f"{name}: one\r\n{name}: two\r\n".encode() + LENGTH + b"\r\n" + BODY
    assert [said(exchange(connection, request)).text for _ in range(2)] == ["first", "first"]
    assert said(connection.send(*asking()).read()).text == "a b"
    assert server.journal[0].request.headers[name] == "one, two"


def test_a_head_with_a_repeated_header_can_come_in_pieces(server, connection):
    request = START + TWO_AGENTS + CHUNKED + b"\r\n%x\r\n%b\r\n0\r\n\r\n" % (len(BODY), BODY)
    connection.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    for start in range(0, len(request), 17):
        connection.socket.sendall(request[start : start + 17])
        fetch(server.url, "/health")  # By its end the server has read the piece.
    assert said(exchange(connection, b"")).text == "a b"


def test_it_can_come_behind_another_request(connection):
    requests = [START + extra + LENGTH + b"\r\n" + BODY for extra in (b"", TWO_AGENTS)]
    assert [exchange(connection, data).status for data in (b"".join(requests), b"")] == [200, 200]


@pytest.mark.parametrize(
    "unsafe",
    [
        LENGTH + b"Content-Length: 2\r\n",
        LENGTH + CHUNKED,
        CHUNKED + CHUNKED,
        LENGTH + b"Host: y\r\n",
        LENGTH + b"User-Agent: a\nX: b\r\n",
    ],
)
def test_what_two_readers_could_disagree_about_is_still_refused(server, connection, unsafe):
    if b"Host" in unsafe and fetch(server.url, "/health", headers={"host": "y"}).status == 200:
        pytest.skip("this version of aiohttp takes two hosts")
    assert exchange(connection, START + TWO_AGENTS + unsafe + b"\r\n" + BODY).status == 400
    assert (is_closed(connection), server.journal) == (True, [])


@pytest.mark.parametrize("rest", [b"zz\r\n", b"2\r\n{}\r\n-1\r\n"])
@pytest.mark.parametrize("extra", [b"", TWO_AGENTS])
def test_a_bad_chunk_size_is_refused_at_once(server, connection, extra, rest):
    connection.socket.sendall(START + extra + CHUNKED + b"Expect: 100-continue\r\n\r\n")
    assert connection.socket.recv(100) == CONTINUE
    got = exchange(connection, rest)
    assert (got.status, got.headers["connection"], b"chunks" in got.body) == (400, "close", True)
    assert (is_closed(connection), [one.status for one in server.journal]) == (True, [400])


@pytest.mark.parametrize(
    ("version", "expect", "status"),
    [("1.1", "100-Continue", 100), ("1.0", "100-continue", 200), ("1.1", "a miracle", 200)],
)
def test_only_a_client_that_asks_and_can_read_it_is_told_to_continue(connection, version, expect, status):
    connection.send(PATH, FIELDS, headers={"Expect": expect}, version=version)
    assert connection.socket.recv(12) == b"HTTP/1.1 %d" % status


HEALTH = b"GET /health HTTP/1.1\r\nHost: x\r\n"


def read_to_end(connection):
    return b"".join(iter(lambda: connection.socket.recv(1 << 16), b""))


def test_what_is_not_http_is_refused_in_plain_text(connection):
    connection.socket.sendall(b"GET /health HTTP/1.1\r\nHost: x\r\nBad Name: x\r\n\r\n")
    head, _, text = read_to_end(connection).partition(b"\r\n\r\n")
    status, kind, length, date, server = head.split(b"\r\n")
    assert (status, kind) == (b"HTTP/1.0 400 Bad Request", b"Content-Type: text/plain; charset=utf-8")
    assert (length, b"Bad Name" in text) == (b"Content-Length: %d" % len(text), True)
    assert (date[:6], server[:8]) == (b"Date: ", b"Server: ")


def test_a_request_behind_a_declined_upgrade_is_served(connection):
    upgrade = b"Connection: upgrade\r\nUpgrade: websocket\r\n"
    connection.socket.sendall(HEALTH + upgrade + b"\r\n" + HEALTH + b"Connection: close\r\n\r\n")
    assert read_to_end(connection).count(b"HTTP/1.1 200 OK") == 2


@pytest.mark.parametrize("packed", [False, True])
def test_a_long_body_in_many_chunks_is_whole_when_its_client_half_closes(connection, packed):
    body = BODY[:-1] + b" " * (3 << 20 if packed else 1 << 16) + b"}"
    body, packing = (gzip.compress(body), b"Content-Encoding: gzip\r\n") if packed else (body, b"")
    size = 2000 if packed else 2
    chunks = [body[at : at + size] for at in range(0, len(body), size)] + [b""]
    framed = b"".join(b"%x\r\n%b\r\n" % (len(chunk), chunk) for chunk in chunks)
    connection.socket.sendall(START + CHUNKED + packing + b"\r\n" + framed)
    connection.socket.shutdown(socket.SHUT_WR)
    assert read_to_end(connection).startswith(b"HTTP/1.1 200 OK")


def test_a_body_that_is_not_read_is_dropped_and_the_connection_goes_on(connection):
    head = b"GET /_llmsim/ HTTP/1.1\r\nHost: x\r\nContent-Length: %d\r\n\r\n" % (4 << 20)
    assert exchange(connection, head).status == 200
    assert exchange(connection, bytes(4 << 20) + HEALTH + b"\r\n").status == 200


def test_a_client_that_sends_far_ahead_is_not_read(server, connection):
    server.reply(faults={"hold": "h", "before": "headers"})
    connection.send(*asking())
    server.wait_held("h")
    connection.socket.setblocking(False)
    with pytest.raises(BlockingIOError):
        for _ in range(500):
            connection.socket.send(b"\r\n" * (32 << 10))
            fetch(server.url, "/_llmsim/health")  # By its end the server has read that, if it will.

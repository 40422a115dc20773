"""What a request's head and body may weigh, and what one connection may hold."""

import gzip
import json
from contextlib import contextmanager

import hpack
import pytest
from h2.settings import SettingCodes

from tests.support.answers import said
from tests.support.client import Connection, Received, asking, fetch
from tests.support.http2 import Http2Client, connect
from tests.support.limits import KIB, MIB, assert_refused, limit

pytestmark = pytest.mark.llmsim(strict=False)

PATH, BODY = asking(max_tokens=3)[0], json.dumps(asking(max_tokens=3)[1]).encode()
# Another parser reads a head that repeats this header.
EITHER_PARSER = pytest.mark.parametrize("agents", [0, 2], ids=["fast parser", "lenient parser"])


@limit("A request body, once decompressed", 64 * MIB)
@pytest.mark.parametrize("way", ["plain", "gzip"])
def test_a_body(llmsim, most, http_version, way):
    def post(size):
        body, headers = BODY.rjust(size), {}
        if way == "gzip":
            body, headers = gzip.compress(body, 1), {"content-encoding": "gzip"}
        elif http_version == "1.1" and size > most:  # It is refused before it is sent.
            body, headers = b"", {"Content-Length": size}
        with connect(llmsim, http_version) as connection:
            return connection.send(PATH, body, headers=headers).read()

    assert said(post(most)).tokens == 3
    assert_refused(post(most + 1), "64 MiB", 413)


def get(llmsim, agents, lines=(), target="/health"):
    """A request with a Host, these lines, and that many of User-Agent."""
    head = [f"GET {target} HTTP/1.1", "host: a", *["user-agent: a"] * agents, *lines, "", ""]
    with Connection(llmsim.url) as connection:
        connection.socket.sendall("\r\n".join(head).encode())
        connection.received, connection._method = Received(), "GET"
        return connection.read()


@limit("An HTTP/1 request's headers", 128)
@EITHER_PARSER
def test_the_number_of_headers(llmsim, most, agents):
    lines = [f"x-{number}: a" for number in range(most - 1 - agents)]
    assert get(llmsim, agents, lines).status == 200
    assert_refused(get(llmsim, agents, [*lines, "more: a"]), "headers")


@limit("Its target; the name of one header; the value of one", 64 * KIB)
@EITHER_PARSER
def test_the_size_of_a_target_and_of_a_header(llmsim, most, agents):
    def sized(target=most, name=most, value=most):
        return get(llmsim, agents, [f"{'n' * name}: {'v' * value}"], "/health?".ljust(target, "t"))

    assert sized().status == 200
    for part in ("target", "name", "value"):
        assert_refused(sized(**{"target": 9, "name": 1, "value": 1, part: most + 1}), "64 KiB")


@limit("An HTTP/2 request's headers together", 64 * KIB)
def test_http2_headers(llmsim, most):
    """HTTP/2 counts 32 bytes more for each."""
    with Http2Client(llmsim.url) as client:
        own = {":method": "GET", ":scheme": "http", ":authority": llmsim.url[7:], ":path": "/health"}
        given = own | {"content-type": "a", "x": ""}
        room = most - sum(len(name) + len(value) + 32 for name, value in given.items())
        assert client.send("/health", headers=given | {"x": "a" * room}).read().status == 200
        client.open("/health", "GET", given | {"x": "a" * (room + 1)})
        assert (client.read_to_end(), client.goaway[0]) == ("close", "ENHANCE_YOUR_CALM")


@pytest.mark.parametrize(
    "block", [b"\x00\x01x\xff\x81\xff\x3b" + bytes(60 << 14), b" " * 200_000], ids=["long", "size changes"]
)
def test_http2_headers_far_past_it_are_not_decoded(llmsim, monkeypatch, block):
    decoded = []
    with Http2Client(llmsim.url) as client:
        client.sync()
        monkeypatch.setattr(client.h2.encoder, "encode", lambda _: block)
        monkeypatch.setattr(hpack.Decoder, "decode", lambda *arguments, **keys: decoded.append(1) or [])
        client.open("/health", "GET")
        assert (client.read_to_end(), client.goaway[0], decoded) == ("close", "ENHANCE_YOUR_CALM", [])


def test_http2_headers_may_have_the_longest_codes(llmsim):
    with Http2Client(llmsim.url) as client:
        assert client.send("/health", headers={"x": "\x16" * 65_000}).read().status == 200


@limit("Open streams on an HTTP/2 connection", 1_000)
def test_streams(simulator, most):
    with connect(simulator, "2") as client:
        client.sync()
        assert client.h2.remote_settings.max_concurrent_streams == most
        last = [client.open(PATH) for _ in range(most)][-1]
        client.upload(last, BODY)
        assert said(client.read(stream=last)).tokens == 3
        client.h2.remote_settings._settings.pop(SettingCodes.MAX_CONCURRENT_STREAMS)
        client.open(PATH), client.open(PATH)
        assert (client.read_to_end(), client.goaway[0]) == ("close", "PROTOCOL_ERROR")


@limit("Their unfinished request bodies together", 256 * MIB)
def test_unfinished_bodies(llmsim, most):
    """Each is small, so that only their sum can tell."""
    body = BODY.rjust(MIB // 2)
    with Http2Client(llmsim.url) as client:
        streams = [client.open(PATH) for _ in range(most // len(body))]
        for stream in streams:
            client.upload(stream, body, last=False)
        client.sync()
        assert {stream.status for stream in streams} == {None}
        client.upload(client.open(PATH), b" ", last=False)
        assert_refused(client.read(), "256 MiB", 413)
        client.upload(streams[-1], b"")
        assert said(client.read(stream=streams[-1])).tokens == 3
        assert said(client.send(PATH, body).read()).tokens == 3


@contextmanager
def behind_in_reading(llmsim):
    """A client whose socket is full, and stays so."""
    llmsim.load({"http": {"body": "a" * 15 * MIB}})
    with Http2Client(llmsim.url, receive_buffer=2048, window=1 << 30, grants=False) as client:
        client.h2.increment_flow_control_window(1 << 30)
        client.sync()
        client.send(PATH, BODY)
        llmsim.wait_ended()
        llmsim.load({"faults": {"hold": "read", "before": "headers"}})
        yield client


@limit("Answers to pings and the like that an HTTP/2 client does not read", MIB)
@pytest.mark.parametrize("more", [0, 1])
def test_unread_answers(llmsim, most, more, caplog):
    """The answer to each of these frames is as long as the frame."""
    ping, settings = bytes.fromhex("000008060000000000") + bytes(8), bytes.fromhex("000000040000000000")
    few = next(n for n in range(len(ping)) if (most + more - n * len(settings)) % len(ping) == 0)
    with behind_in_reading(llmsim) as client:
        client.send(PATH, BODY)
        llmsim.wait_held("read")
        client.wire.sendall(settings * few + ping * ((most + more - few * len(settings)) // len(ping)))
        if more:
            assert llmsim.wait_ended(2, timeout=30)[1].ended == "client_left"
        else:
            client.send(PATH, BODY)
            llmsim.wait_held("read", 2, timeout=30)
        assert ("reads none" in caplog.text) == bool(more)


def test_a_client_that_never_reads_holds_up_nobody(llmsim):
    llmsim.load({"tokens": 10_000_000, "context": 10**8})
    with Connection(llmsim.url, receive_buffer=4096) as stuck:
        stuck.send(*asking()).read(chunks=1)
        assert fetch(llmsim.url, "/health").status == 200
        assert said(fetch(llmsim.url, *asking(max_tokens=5))).reason == "length"
    assert llmsim.wait_ended(2)[0].ended == "client_left"

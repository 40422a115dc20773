"""Bytes that are not HTTP/2 or TLS end their connection, with a warning, and disturb nothing else."""

import json
import socket
import ssl
from contextlib import suppress

import pytest
from h2.connection import H2Connection
from hypothesis import given
from hypothesis import strategies as st

from llmsim import Simulator
from tests.support.client import Connection, asking, fetch
from tests.support.http2 import connect

PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"


def frame(kind, flags, stream, payload=b""):
    return len(payload).to_bytes(3) + bytes([kind, flags]) + stream.to_bytes(4) + payload


SETTINGS = frame(4, 0, 0)


def conversation(**headers):
    """What a client sends for one request."""
    client, (path, body) = H2Connection(), asking()
    client.config.validate_outbound_headers = client.config.normalize_outbound_headers = False
    client.initiate_connection()
    pseudo = {":method": "POST", ":scheme": "http", ":authority": "a", ":path": path}
    client.send_headers(1, [*(pseudo | headers).items()])
    client.send_data(1, json.dumps(body).encode(), end_stream=True)
    return client.data_to_send()


def client_hello():
    incoming, outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
    with suppress(ssl.SSLWantReadError):
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).wrap_bio(
            incoming, outgoing, server_hostname="a"
        ).do_handshake()
    return outgoing.read()


def read_to_end(wire):
    data = b""
    with suppress(ConnectionResetError):
        while block := wire.recv(1 << 16):
            data += block
    return data


def with_a_byte_changed(data):
    def change(where, byte):
        index = int(where * (len(data) - 1))
        return data[:index] + bytes([byte]) + data[index + 1 :]

    return st.builds(change, st.floats(0, 1), st.integers(0, 255))


def assert_unharmed(simulator, caplog):
    with connect(simulator, "2") as client:
        assert client.send("/health").read().status == 200
    assert [one.getMessage() for one in caplog.records if one.levelname == "ERROR"] == []


@pytest.fixture(scope="module")
def secure():
    with Simulator(tls=True) as simulator:
        yield simulator


@pytest.mark.parametrize(
    ("data", "code", "cause"),
    [
        (PREFACE[:-4] + b"oops", 1, "preface is wrong"),
        (PREFACE + b"GET / HTTP/1.1\r\n\r\n", 1, "first frame is not SETTINGS"),
        (PREFACE + SETTINGS + b"GET / HTTP/1.1\r\n\r\n", 6, "frame has 4,670,804 bytes"),
        (PREFACE + SETTINGS + frame(1, 5, 1, b"\xff\xff\xff"), 1, "header block"),
        (PREFACE + SETTINGS + frame(0, 0, 0, b"x"), 1, "not HTTP/2"),
        (PREFACE + SETTINGS + frame(8, 0, 0, b"\x7f\xff\xff\xff"), 3, "flow control"),
        (conversation(Authorization="Bearer sk-secret"), 1, "uppercase"),
        (conversation(authorization=" Bearer sk-secret"), 1, "whitespace"),
        (conversation(**{"content-length": "3"}), 1, "not HTTP/2"),
    ],
    ids=range(9),
)
def test_a_mistake_gets_a_goaway_and_a_warning(simulator, caplog, data, code, cause):
    with connect(simulator, "1.1") as connection:
        connection.wire.sendall(data)
        answer = read_to_end(connection.wire)
    assert (answer[-17:-8], answer[-4:]) == (frame(7, 0, 0, bytes(8))[:9], code.to_bytes(4))
    assert (cause in caplog.text, "sk-secret" in caplog.text) == (True, False), caplog.text
    assert_unharmed(simulator, caplog)


def test_a_request_may_come_a_byte_at_a_time(simulator):
    with connect(simulator, "1.1") as connection, connect(simulator, "1.1") as other:
        for index, byte in enumerate(conversation()):
            connection.wire.sendall(bytes([byte]))
            if index < 40:
                other.send("/_llmsim/health").read()  # By then the server has read that byte.
        assert simulator.wait_ended(1)[0].http_version == "2"


FRAMES = st.builds(
    frame,
    st.integers(0, 11),
    st.sampled_from([0, 1, 4, 5, 8, 32, 37, 255]),
    st.sampled_from([0, 1, 1, 2, 3, 5, 2**31 - 1]),
    st.binary(max_size=9)
    | st.sampled_from([bytes(4), b"\0\0\0\1", b"\x82\x84\x86\x01\x01a", b"\0\4\0\0\0\0"]),
)


@given(
    start=st.sampled_from([PREFACE + SETTINGS, conversation()]) | with_a_byte_changed(conversation()),
    frames=st.lists(FRAMES, max_size=6),
)
def test_any_frames(simulator, caplog, start, frames):
    simulator.load({"tokens": 5, "faults": {"hold": "h", "after": "token 2"}})
    with connect(simulator, "1.1") as connection, connect(simulator, "1.1") as other:
        with suppress(OSError):  # The server may have closed.
            for data in (start, *frames):
                connection.wire.sendall(data)
                other.send("/_llmsim/health").read()  # It has had time to begin a reply.
            connection.socket.shutdown(socket.SHUT_WR)
        read_to_end(connection.wire)
    assert_unharmed(simulator, caplog)
    assert "open" not in [one.ended for one in simulator.journal]


def test_a_client_that_pings_and_never_reads_is_dropped(llmsim, caplog):
    with Connection(llmsim.url, receive_buffer=2048) as connection, pytest.raises(ConnectionError):
        connection.wire.sendall(PREFACE + SETTINGS)
        for _ in range(2000):
            connection.wire.sendall(frame(6, 0, 0, bytes(8)) * 1000)
    assert "reads none" in caplog.text


@given(data=st.binary(min_size=1, max_size=30) | with_a_byte_changed(client_hello()), keep=st.floats(0, 1))
def test_any_handshake(secure, caplog, data, keep):
    with Connection(secure.url) as connection:
        with suppress(OSError):
            connection.wire.sendall(data if keep < 0.5 else data[: int(keep * len(data))])
            connection.socket.shutdown(socket.SHUT_WR)
        read_to_end(connection.wire)
    assert_unharmed(secure, caplog)


def test_a_handshake_that_stalls_delays_no_other(secure, caplog):
    with Connection(secure.url) as connection:
        connection.wire.sendall(client_hello()[:50])
        assert_unharmed(secure, caplog)


def test_a_record_that_cannot_be_decrypted_ends_the_connection(secure, caplog, http_version):
    secure.reset()
    secure.reply(faults={"hold": "h", "after": "headers"})
    with connect(secure, http_version) as connection:
        connection.send(*asking())
        secure.wait_held("h")
        connection.socket.sendall(b"\x17\x03\x03\x00\x20" + bytes(32))
        read_to_end(connection.socket)
    assert secure.wait_ended(1)[0].ended == "client_left"
    assert_unharmed(secure, caplog)


def test_plain_http_is_told_to_use_tls(secure, caplog):
    got = fetch(secure.url, "/health")
    assert (got.status, b"use https://" in got.body, "use https://" in caplog.text) == (400, True, True)


def test_tls_on_a_plain_port_fails_at_once(llmsim, secure):
    with pytest.raises((ssl.SSLError, ConnectionError)):
        Connection(llmsim.url, context=secure.ssl_context)

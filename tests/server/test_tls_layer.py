"""How TLS begins and ends a connection."""

import socket
import ssl

import pytest

from llmsim import Simulator
from tests.support.answers import said
from tests.support.client import Connection, asking
from tests.support.http2 import connect


@pytest.fixture
def secure():
    with Simulator({"tokens": 9}, tls=True) as simulator:
        yield simulator


@pytest.mark.parametrize(
    ("offers", "chosen"), [(["http/1.1", "h2"], "h2"), (["http/1.1"], "http/1.1"), (None, None)]
)
def test_alpn_prefers_http2(secure, offers, chosen):
    with Connection(secure.url, context=secure.ssl_context, offers=offers) as connection:
        assert connection.wire.tls.selected_alpn_protocol() == chosen


@pytest.mark.parametrize("newest", [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3])
def test_a_proper_end_has_a_close_notify(secure, newest):
    context = secure.ssl_context
    context.maximum_version = newest
    with Connection(secure.url, context=context) as connection:
        assert connection.send(*asking(), version="1.0").read().ended == "clean"
        assert connection.wire.got_close_notify


def test_a_cut_has_none(secure, http_version):
    secure.reply(faults={"cut": "close", "after": "token 1", "grace": 0})
    with connect(secure, http_version) as connection:
        assert connection.send(*asking()).read().ended == "close"
        assert not connection.wire.got_close_notify


def test_a_client_that_has_only_finished_sending_gets_its_reply(secure):
    secure.reply(tokens=9, timing={"itl": "1ms"})
    with connect(secure, "1.1") as connection:
        connection.send(*asking()).socket.shutdown(socket.SHUT_WR)
        assert len(said(connection.read()).text.split()) == 9


def test_a_held_client_that_says_goodbye_has_left(secure, http_version):
    secure.reply(faults={"hold": "h", "after": "token 1"})
    with connect(secure, http_version) as connection:
        connection.send(*asking()).read(chunks=2)
        connection.wire.send_close_notify()
    assert secure.wait_ended(1)[0].ended == "client_left"

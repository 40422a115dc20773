"""A client that has finished sending still gets its reply, and one that has left is noticed."""

import socket

import pytest

from tests.support.answers import said
from tests.support.client import Connection, asking

PLACES = [{"before": "headers"}, {"after": "token 1"}]


@pytest.mark.parametrize("stream", [True, False])
@pytest.mark.parametrize("keys", [{}, {"timing": {"ttft": "30ms", "itl": "5ms"}}], ids=["at once", "slowly"])
def test_a_client_that_half_closes_gets_its_reply(llmsim, stream, keys):
    llmsim.reply(text="a b c", **keys)
    with Connection(llmsim.url) as connection:
        connection.send(*asking(stream=stream)).socket.shutdown(socket.SHUT_WR)
        got = connection.read()
        assert connection.socket.recv(1) == b""
    assert (got.head[:15], got.ended, said(got).text) == (b"HTTP/1.1 200 OK", "clean", "a b c")
    assert llmsim.journal[0].truth.complete


@pytest.mark.parametrize("place", PLACES, ids=str)
def test_a_held_client_that_half_closes_is_still_held(llmsim, place):
    llmsim.reply(text="a b c", faults={"hold": "mid", **place})
    with Connection(llmsim.url) as connection:
        connection.send(*asking())
        llmsim.wait_held("mid")
        connection.socket.shutdown(socket.SHUT_WR)
        with pytest.raises(TimeoutError):
            llmsim.wait_ended(timeout=0.05)
        llmsim.release("mid")
        assert said(connection.read()).text == "a b c"


@pytest.mark.parametrize("place", PLACES, ids=str)
def test_a_client_that_read_all_and_closed_has_left(llmsim, place):
    llmsim.reply(text="a b c", faults={"hold": "mid", **place})
    with Connection(llmsim.url) as connection:
        connection.send(*asking())
        llmsim.wait_held("mid")
        if "after" in place:
            connection.read(chunks=2)
    assert llmsim.wait_ended()[0].ended == "client_left"

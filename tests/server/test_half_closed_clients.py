"""A client that has finished sending still gets its reply, and one that has left is noticed."""

import asyncio
import socket

import pytest
from aiohttp import web

from llmsim import RemoteSimulator, create_app
from tests.support.answers import said
from tests.support.client import Connection, asking, fetch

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


def queue_requests(simulator, connection):
    """More requests than aiohttp reads ahead, in more pieces than llmsim does."""
    connection.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    for _ in range(50):
        connection.socket.sendall(b"GET /health HTTP/1.1\r\nHost: x\r\n\r\n" * 2)
        fetch(simulator.url, "/_llmsim/health")  # By its end the server has read the piece, if it will.


def leave_while_held(simulator, place, pipelines):
    simulator.reply(text="a b c", faults={"hold": "mid", **place})
    with Connection(simulator.url) as connection:
        connection.send(*asking())
        simulator.wait_held("mid")
        if pipelines:
            queue_requests(simulator, connection)
        if "after" in place:
            connection.read(chunks=2)
    return simulator.wait_ended()[0].ended


@pytest.mark.parametrize("place", PLACES, ids=str)
@pytest.mark.parametrize("pipelines", [False, True])
def test_a_client_that_read_all_and_closed_has_left(llmsim, place, pipelines):
    assert leave_while_held(llmsim, place, pipelines) == "client_left"


@pytest.mark.parametrize("place", PLACES, ids=str)
@pytest.mark.parametrize("pipelines", [False, True])
async def test_it_is_noticed_under_another_programs_runner(place, pipelines):
    runner = web.AppRunner(create_app())
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        url = f"http://127.0.0.1:{runner.addresses[0][1]}"
        ended = await asyncio.to_thread(lambda: leave_while_held(RemoteSimulator(url), place, pipelines))
    finally:
        await runner.cleanup()
    assert ended == "client_left"


def test_a_client_that_pipelines_and_half_closes_gets_every_reply(llmsim):
    llmsim.reply(text="a b c", faults={"hold": "mid", "after": "token 1"})
    with Connection(llmsim.url) as connection:
        connection.send(*asking())
        llmsim.wait_held("mid")
        queue_requests(llmsim, connection)
        connection.socket.shutdown(socket.SHUT_WR)
        with pytest.raises(TimeoutError):
            llmsim.wait_ended(timeout=0.1)
        llmsim.release("mid")
        rest = b"".join(iter(lambda: connection.socket.recv(1 << 16), b""))
    assert (rest.count(b"HTTP/1.1 200 OK"), llmsim.journal[0].ended) == (101, "clean")

"""Clients that leave at random, under pauses, outages, resets and new scenarios, leave nothing behind."""

import asyncio
import gc
import json
import os
import random
import ssl
from collections import Counter
from contextlib import suppress
from urllib.parse import urlsplit

import pytest
from h2.connection import H2Connection
from h2.events import ResponseReceived
from h2.exceptions import ProtocolError

from llmsim.scenario.loading import load_scenario
from llmsim.server.certificates import throwaway
from llmsim.server.control.order import Order
from llmsim.server.control.routes import perform
from llmsim.server.hub import ROOT, Hub
from llmsim.server.listener import Listener
from llmsim.server.transport.port import bind
from tests.support.answers import EXITS
from tests.support.client import PATIENCE, asking

REQUESTS = int(os.environ.get("SOAK_REQUESTS", 900))
CLIENTS = 30
QUEUE = {"max_running": 8, "max_waiting": 12}
SCENARIOS = [
    QUEUE | {"tokens": 20, "timing": {"itl": "1ms"}},
    QUEUE | {"tokens": 9, "faults": {"hold": "mid", "after": "token 4"}, "dialect": "vllm"},
    QUEUE
    | {"tokens": 9, "faults": {"cut": "reset", "after": "token 4", "grace": "2ms"}, "dialect": "sglang"},
    QUEUE | {"tokens": 9, "faults": {"stall": "forever", "after": "token 2", "keepalive": "2ms"}},
    {"tokens": 9, "faults": {"cut": "close", "after": "token 4", "grace": "2ms"}},
    {"tokens": 9, "faults": {"cut": "reset", "http2": "goaway", "after": "token 4", "grace": 0}},
    {"tokens": 20_000},
]


async def http1_visit(reader, writer, dice):
    path, body = asking(*dice.choice(EXITS))
    data = json.dumps(body).encode()
    head = f"POST {path} HTTP/1.1\r\nhost: a\r\nconnection: close\r\ncontent-type: application/json\r\n"
    request = f"{head}content-length: {len(data)}\r\n\r\n".encode() + data
    writer.write(request[: dice.choice([20, -5, None, None, None, None])])
    return (await reader.read(dice.choice([100, -1])))[9:12]


async def http2_visit(reader, writer, dice):
    """A few streams, of which it resets some. It never grants a larger window."""
    h2 = H2Connection()
    h2.initiate_connection()
    for stream in (1, 3, 5)[: dice.randint(1, 3)]:
        path, body = asking(*dice.choice(EXITS))
        h2.send_headers(
            stream, [(":method", "POST"), (":scheme", "http"), (":authority", "a"), (":path", path)]
        )
        h2.send_data(stream, json.dumps(body).encode(), end_stream=True)
    writer.write(h2.data_to_send()[: dice.choice([20, -5, None, None, None, None])])
    status = b""
    while not (status and dice.random() < 0.3) and (data := await reader.read(1 << 16)):
        for event in h2.receive_data(data):
            if isinstance(event, ResponseReceived):
                status = event.headers[0][1]
                if dice.random() < 0.3:
                    with suppress(ProtocolError):  # The stream or the connection has ended since.
                        h2.reset_stream(event.stream_id)
        writer.write(h2.data_to_send())
    return status


async def client(port, context, visit, dice, outcomes):
    for _ in range(REQUESTS // CLIENTS // (1 if context is None else 3)):  # Handshakes are costly.
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        outcome = "left"
        if context is not None and dice.random() < 0.1:
            writer.write(b"\x16\x03\x01")  # It leaves in mid-handshake.
        else:
            with suppress(TimeoutError, ConnectionError):
                if context is not None:
                    await writer.start_tls(context, server_hostname="localhost")
                patience = dice.random() / 20 if dice.random() < 0.9 else 2  # For a busy machine.
                outcome = await asyncio.wait_for(visit(reader, writer, dice), patience)
        outcomes[outcome] += 1
        dice.choice([writer.close, writer.transport.abort])()


async def meddle(hub, dice):
    while True:
        await asyncio.sleep(dice.random() / 100)
        calls = [
            ("POST", "pause", b'{"mode": "keep"}'),
            ("POST", "pause", b""),
            ("POST", "abort", b""),
            ("POST", "reset", b""),
            ("POST", "down", {"mode": "hang", "for": "10ms"}),
            ("POST", "down", {"mode": "unhealthy", "for": "10ms"}),
        ]
        calls += [("POST", "resume", b"")] * 4 + [("PUT", "scenario", scenario) for scenario in SCENARIOS]
        method, route, body = dice.choice(calls)
        await perform(method, f"/_llmsim/{route}", Order(hub, ROOT, {}, body))


def open_files():
    """Each by its identity. In a count, one of an earlier test's that closes would upset the sum."""
    gc.collect()
    found = set()
    for number in map(int, os.listdir("/dev/fd")):
        with suppress(OSError):  # The listing's own has been closed.
            found.add((number, os.fstat(number).st_ino))
    return found


@pytest.mark.parametrize("tls", [False, True], ids=["plain", "tls"])
@pytest.mark.parametrize("visit", [http1_visit, http2_visit])
async def test_nothing_leaks(caplog, visit, tls):
    certificate = throwaway()
    context = ssl.create_default_context(cadata=certificate.authority) if tls else None
    hub, outcomes = Hub(load_scenario(SCENARIOS[0])), Counter()
    async with Listener(hub, bind("127.0.0.1", 0), tls=certificate.context if tls else None) as listener:
        port = urlsplit(listener.url).port
        before = open_files() | asyncio.all_tasks()
        meddling = asyncio.create_task(meddle(hub, random.Random(0)))
        await asyncio.gather(
            *(client(port, context, visit, random.Random(n), outcomes) for n in range(CLIENTS))
        )
        meddling.cancel()
        with suppress(asyncio.CancelledError):
            await meddling
        with suppress(TimeoutError):
            async with asyncio.timeout(PATIENCE):
                while left := (open_files() | asyncio.all_tasks()) - before:
                    await asyncio.sleep(0.01)  # No event marks a socket's closing.
        assert (left, listener.connections) == (set(), set())
        space = hub.spaces[ROOT]
        assert not any([space.jobs, space.engine.running, space.engine.waiting, *space.engine.held.values()])
        assert all(record.ended != "open" for record in space.journal.records)
    assert (outcomes[b"200"] > 0, outcomes["left"] > 0, outcomes[b"500"]) == (True, True, 0)
    assert [record.message for record in caplog.records if record.levelname == "ERROR"] == []

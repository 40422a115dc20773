"""How well streams keep time: many at once, and beside a huge reply."""

import asyncio
import json
import resource
import subprocess
import sys
from collections.abc import Iterator
from statistics import mean
from time import monotonic

from bench import servers
from llmsim.jsonio import Json
from tests.support.client import asking

TOKENS, GAP = 250, 0.02
PACED = {"tokens": TOKENS, "timing": {"ttft": GAP, "itl": GAP}}


class Stream(asyncio.Protocol):
    """Does as little as it can, so that the client is not what is measured."""

    def __init__(self) -> None:
        self.frames, self.done = 0, asyncio.get_running_loop().create_future()

    def send(self, transport: asyncio.Transport, path: str, body: Json) -> None:
        data = json.dumps(body).encode()
        self.began = monotonic()
        transport.write(
            b"POST %b HTTP/1.1\r\nhost: a\r\ncontent-length: %d\r\n\r\n%b" % (path.encode(), len(data), data)
        )

    def data_received(self, data: bytes) -> None:
        self.frames += data.count(b'"delta":{"content"')
        if data.endswith(b"0\r\n\r\n"):
            self.done.set_result(monotonic() - self.began)

    def connection_lost(self, error: Exception | None) -> None:
        if not self.done.done():
            self.done.set_result(None)


async def durations(port: int, count: int) -> list[float]:
    """Of the streams that arrived whole. All the requests leave at once."""
    loop = asyncio.get_running_loop()
    pairs = [await loop.create_connection(Stream, "127.0.0.1", port) for _ in range(count)]
    for transport, stream in pairs:
        stream.send(transport, *asking())
    times = [await stream.done for _, stream in pairs]
    for transport, _ in pairs:
        transport.close()
    return [time for time, (_, stream) in zip(times, pairs, strict=True) if time and stream.frames >= TOKENS]


def summary(times: list[float], count: int) -> str:
    errors = [abs(time / (TOKENS * GAP) - 1) for time in times]
    return f"mean {mean(errors):.2%}, worst {max(errors):.2%}, {count - len(times)} lost"


def measure() -> Iterator[tuple[str, str]]:
    resource.setrlimit(resource.RLIMIT_NOFILE, (4096, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    with servers.llmsim(PACED) as server:
        asyncio.run(durations(server.port, 10))
        for count in (500, 1000):
            yield (
                f"{count} streams of {TOKENS * GAP:g} s: error in duration",
                summary(asyncio.run(durations(server.port, count)), count),
            )


_GULP = """
import sys, urllib.request
while True:
    with urllib.request.urlopen(sys.argv[1], sys.argv[2].encode()) as reply:
        while reply.fp.raw.read(1 << 20)[-5:] != b"0\\r\\n\\r\\n":
            pass
"""


async def _beside(port: int) -> str:
    streams, slowest = asyncio.create_task(durations(port, 50)), 0
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    while not streams.done():
        began = monotonic()
        writer.write(b"GET /health HTTP/1.1\r\nhost: a\r\n\r\n")
        await reader.readuntil(b"\r\n\r\n")
        slowest = max(slowest, monotonic() - began)
        await asyncio.sleep(0.01)
    writer.close()
    return f"{summary(streams.result(), 50)}; /health at worst {slowest * 1000:.0f} ms"


def measure_fairness() -> Iterator[tuple[str, str]]:
    huge = {"when": {"contains": "huge"}, "tokens": 10_000_000, "timing": {"ttft": 0, "itl": 0}}
    with servers.llmsim(PACED | {"context": 10**8, "rules": [huge]}) as server:
        path, body = asking(prompt="huge")
        with subprocess.Popen(
            [sys.executable, "-c", _GULP, server.url + path, json.dumps(body)], stderr=subprocess.DEVNULL
        ) as gulping:
            try:
                figure = asyncio.run(_beside(server.port))
                assert gulping.poll() is None
            finally:
                gulping.kill()
    yield "50 streams beside 10-million-token replies", figure

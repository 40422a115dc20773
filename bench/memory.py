"""The server's resident memory."""

import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from bench import loads, servers
from bench.servers import megabytes
from tests.support.client import Connection, asking, fetch

HUGE = {"tokens": 1_000_000, "context": 10**7}
STUCK = 20


def measure() -> Iterator[tuple[str, str]]:
    for mode, stream in (("streamed", True), ("unary", False)):
        with servers.llmsim(HUGE) as server:
            fetch(server.url, *asking(stream=stream, max_tokens=300))
            Path(f"/proc/{server.pid}/clear_refs").write_text("5")  # Forget the peak so far.
            before = megabytes(server)
            assert fetch(server.url, *asking(stream=stream)).ended == "clean"
            yield f"a million tokens, {mode}: peak added", f"{megabytes(server, 'VmHWM') - before:.1f} MB"
    with servers.llmsim(HUGE) as server, ExitStack() as stack:
        fetch(server.url, *asking(max_tokens=300))
        before, added = megabytes(server), []
        for count in (1, STUCK - 1):
            for _ in range(count):
                stack.enter_context(Connection(server.url)).send(*asking())
            time.sleep(2)
            added.append(megabytes(server) - before)
        yield "a client that never reads", f"{added[0]:.2f} MB; each of {STUCK}: {added[1] / STUCK:.2f} MB"
    with servers.llmsim({"tokens": 256}) as server:
        sent, sizes, load = 0, [], loads.chat(stream=True)
        for total in (10_000, 100_000):
            while sent < total:
                sent += loads.over_http1(server, load, 1)
            sizes.append(megabytes(server))
        yield "from 10,000 to 100,000 requests", f"{sizes[0]:.1f} MB, then {sizes[1] - sizes[0]:+.1f} MB"

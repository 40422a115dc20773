"""What the tests of outages share."""

import socket
import time
from urllib.parse import urlsplit

from tests.support.client import PATIENCE
from tests.support.http2 import connect

VERSION = {"anthropic-version": "2023-06-01"}
HELD = {"tokens": 8, "faults": {"hold": "mid", "after": "token 3"}}


def refuses(url):
    address = urlsplit(url)
    try:
        socket.create_connection((address.hostname, address.port), PATIENCE).close()
    except ConnectionRefusedError:
        return True
    return False


def until(condition):
    """For what only the passing of time brings about."""
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def once(server, version, *request):
    """The response to a request on a new connection."""
    with connect(server, version) as client:
        return client.send(*request).read()


def kinds(exchange):
    return [problem.kind for problem in exchange.problems]


def is_closed(client, version):
    """Whether the next thing on an idle connection is its end."""
    if version == "2":
        return client.read_to_end() in ("close", "reset")
    return client.wire.recv(1) == b""

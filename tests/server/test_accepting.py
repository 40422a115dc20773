"""The listening socket: running out of files, and sharing a port."""

import select
import socket
import subprocess
import sys
from contextlib import ExitStack

import pytest

from llmsim.server.transport import port
from tests.support.client import PATIENCE, Connection, asking
from tests.support.http2 import connect

SERVE_WITH_FEW_FILES = """
import resource, runpy
resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
runpy.run_module("llmsim", run_name="__main__")
"""


def test_at_the_limit_on_files_clients_wait_and_the_log_has_one_line():
    command = [sys.executable, "-c", SERVE_WITH_FEW_FILES, "serve", "--port", "0", "--quiet"]
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process,
        ExitStack() as stack,
    ):
        stack.callback(process.kill)
        url = process.stdout.readline().split()[-1]
        clients = [stack.enter_context(Connection(url)) for _ in range(150)]
        assert select.select([process.stderr], [], [], PATIENCE)[0]
        assert "cannot accept more connections (Too many open files)" in process.stderr.readline()
        for client in clients:  # The first has to import its protocol while no file is free.
            assert client.send(*asking("responses")).read().status == 200
            client.close()
        process.terminate()
        assert process.stderr.read() == ""


def test_a_small_write_does_not_wait_for_an_acknowledgement(simulator, http_version):
    with connect(simulator, http_version) as client:
        client.send(*asking()).read()
        newest = max(simulator._hub.gate.connections, key=lambda connection: connection.number)
        assert newest.transport.get_extra_info("socket").getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)


def test_where_addresses_can_overlap_the_other_address_is_tried_first(monkeypatch):
    """Linux refuses the overlap by itself, so here a server on another loopback address stands for it."""
    monkeypatch.setattr(port, "_SEES_OVERLAPS", False)
    monkeypatch.setitem(port._OVERLAPPING, socket.AF_INET, ("127.0.0.2", "127.0.0.1"))
    with socket.create_server(("127.0.0.2", 0)) as other:
        number = other.getsockname()[1]
        with pytest.raises(
            OSError, match=f"cannot listen on 127.0.0.1 port {number}: Address already in use"
        ):
            port.bind("127.0.0.1", number)
    port.bind("127.0.0.1", number).close()

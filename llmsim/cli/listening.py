"""What the commands that listen on a port have in common."""

import asyncio
import signal
import socket
from contextlib import suppress

import click

from llmsim.server.transport.file_limit import raise_file_limit
from llmsim.server.transport.port import bind


def listen(host: str, port: int, failure: type[click.ClickException] = click.ClickException) -> socket.socket:
    try:
        sock = bind(host, port)
    except OSError as error:
        raise failure(f"{error.strerror}. Choose another --port or --host.") from None
    raise_file_limit()
    return sock


def stop_signal() -> asyncio.Event:
    """An event that SIGINT and SIGTERM set."""
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        with suppress(NotImplementedError):  # On Windows, Ctrl-C arrives as KeyboardInterrupt.
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
    return stop

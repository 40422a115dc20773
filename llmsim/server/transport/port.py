"""A handler on a port."""

import asyncio
import os
import socket
import sys
from typing import TYPE_CHECKING, Any, Self

from llmsim.server.clock import let_others_run
from llmsim.server.transport.accepting import BACKLOG, Acceptor
from llmsim.server.transport.connection import Connection
from llmsim.server.transport.http1 import Handler
from llmsim.server.transport.http1_connection import Http1Connection
from llmsim.server.transport.opening import Opening

if TYPE_CHECKING:
    from ssl import SSLContext

# Elsewhere a server on 127.0.0.1 can share a port with one on 0.0.0.0, and takes its clients unnoticed.
_SEES_OVERLAPS = sys.platform == "linux"
_OVERLAPPING = {socket.AF_INET: ("0.0.0.0", "127.0.0.1"), socket.AF_INET6: ("::", "::1")}


def bind(host: str, port: int) -> socket.socket:
    """A listening socket. Raises an OSError whose `strerror` is fit to show."""
    try:
        found = socket.getaddrinfo(host or "0.0.0.0", port, type=socket.SOCK_STREAM)
        family, _, _, _, address = min(found, key=lambda info: info[0] != socket.AF_INET)
        both = family == socket.AF_INET6 and address[0] == "::" and socket.has_dualstack_ipv6()
        if port and not _SEES_OVERLAPS:
            _check_overlap(family, address)
        return socket.create_server(address, family=family, backlog=BACKLOG, dualstack_ipv6=both)
    except UnicodeError:
        raise OSError(0, f"cannot listen on {host!r}: that is not a host name") from None
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise OSError(error.errno, f"cannot listen on {host} port {port}: {reason}") from None


def _check_overlap(family: socket.AddressFamily, address: tuple[Any, ...]) -> None:
    """Raises OSError if a server has the port on every address, or on loopback while all are asked for."""
    every, loopback = _OVERLAPPING[family]
    with socket.socket(family) as probe:
        if os.name == "posix":  # Or connections that have just closed would count.
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, True)
        probe.bind((loopback if address[0] == every else every, address[1]))


def url_of(sock: socket.socket, scheme: str = "http") -> str:
    host, port = sock.getsockname()[:2]
    return f"{scheme}://[{host}]:{port}" if ":" in host else f"{scheme}://{host}:{port}"


class Port:
    """Serves inside `async with`. Leaving it ends the requests in flight and frees the port."""

    def __init__(self, handler: Handler, sock: socket.socket, tls: "SSLContext | None" = None) -> None:
        self._handler, self._socket, self._tls = handler, sock, tls
        self.url = url_of(sock, "http" if tls is None else "https")
        self.connections: set[Connection] = set()
        self._tasks: set[asyncio.Task[None]] = set()  # One for each HTTP/1 connection.

    async def __aenter__(self) -> Self:
        self._acceptor = Acceptor(self._socket, self._connect)
        self._acceptor.listen()
        _OPEN_PORTS.add(self)
        return self

    def _connect(self) -> asyncio.Protocol:
        if self._tls is None:
            return Opening(self)
        from llmsim.server.transport.tls import TlsLayer

        return TlsLayer(self._tls, Opening(self), self.on_failed_handshake)

    def speak(self, connection: Connection, *, http2: bool) -> asyncio.Protocol:
        """What serves a connection. `http2` says that the client speaks that, which a bare port does not."""
        http = Http1Connection(self._handler, connection, self.on_unreadable)
        task = asyncio.create_task(http.serve())
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return http

    def on_connection(self) -> int:
        """Called for each connection that is accepted, to give it its number."""
        return 0

    def on_bad_connection(self, cause: str) -> None:
        """Called for a connection that is closed because its client gets HTTP/2 wrong."""

    def on_failed_handshake(self, cause: str, plain: bytes = b"") -> None:
        """Called for a client that does not get through TLS. `plain` is what it sent in place of that."""

    def on_unreadable(self, target: str, cause: str) -> None:
        """Called for a POST that is refused because it is not valid HTTP."""

    def on_close(self) -> None:
        """Called as the port closes, before its connections do."""

    async def __aexit__(self, *_: object) -> None:
        _OPEN_PORTS.discard(self)
        self.on_close()
        for connection in [*self.connections]:
            connection.transport.abort()
        await self._acceptor.close()
        await let_others_run()
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=0.1)

    def disown(self) -> None:
        """In a forked child: let go of the sockets, or the parent's resets and closes would not be sent."""
        transports = [one.transport for one in self.connections]
        with open(os.devnull, "rb") as nothing:
            for sock in (self._acceptor.socket, *(one.get_extra_info("socket") for one in transports)):
                if sock.fileno() >= 0:  # The number stays taken, since the socket's object lives on.
                    os.dup2(nothing.fileno(), sock.fileno(), inheritable=False)


_OPEN_PORTS: set[Port] = set()


def _disown_all() -> None:
    while _OPEN_PORTS:
        _OPEN_PORTS.pop().disown()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_disown_all)

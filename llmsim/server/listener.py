"""A handler, or a hub, on a port."""

import asyncio
import os
import socket
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import Self

from aiohttp import web

from llmsim.server.app import Chooser, handle
from llmsim.server.hub import Hub
from llmsim.server.log import LOG, ProtocolLog

Handler = Callable[[web.BaseRequest], Awaitable[web.StreamResponse]]

# With the usual 128, a burst of connections loses some SYNs, and their first tokens come seconds late.
_BACKLOG = 4096
_HEADER_BYTES = 64 << 10


def bind(host: str, port: int) -> socket.socket:
    """A listening socket. Raises an OSError whose `strerror` is fit to show."""
    try:
        found = socket.getaddrinfo(host or "0.0.0.0", port, type=socket.SOCK_STREAM)
        family, _, _, _, address = min(found, key=lambda info: info[0] != socket.AF_INET)
        both = family == socket.AF_INET6 and address[0] == "::" and socket.has_dualstack_ipv6()
        return socket.create_server(address, family=family, backlog=_BACKLOG, dualstack_ipv6=both)
    except UnicodeError:
        raise OSError(0, f"cannot listen on {host!r}: that is not a host name") from None
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise OSError(error.errno, f"cannot listen on {host} port {port}: {reason}") from None


def url_of(sock: socket.socket) -> str:
    host, port = sock.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


class Port:
    """Serves inside `async with`. Leaving it ends the requests in flight and frees the port."""

    def __init__(self, handler: Handler, sock: socket.socket) -> None:
        self._handler = handler
        self.url = url_of(sock)
        self._socket = sock

    async def __aenter__(self) -> Self:
        # The bare server, since an application's router and signals would cost a tenth of a reply.
        self._web = web.Server(
            self._handler,
            handler_cancellation=True,  # Or a held client leaves unnoticed.
            access_log=None,
            logger=ProtocolLog(LOG),
            max_line_size=_HEADER_BYTES,
            max_field_size=_HEADER_BYTES,
        )
        loop = asyncio.get_running_loop()
        self._server = await loop.create_server(self._connect, sock=self._socket, backlog=_BACKLOG)
        return self

    def _connect(self) -> asyncio.Protocol:
        return self._web()

    def _hang_up(self) -> None:
        pass

    async def __aexit__(self, *_: object) -> None:
        # Stop accepting first: asyncio leaks a connection that is half accepted when its server closes.
        with suppress(NotImplementedError):
            asyncio.get_running_loop().remove_reader(self._socket)
        for _turn in range(4):
            await asyncio.sleep(0)
        self._server.close()
        self._hang_up()
        for connection in self._web.connections:
            if connection.transport is not None:
                connection.transport.abort()
        await asyncio.sleep(0)
        await self._web.shutdown(0.1)


class Listener(Port):
    def __init__(self, hub: Hub, sock: socket.socket, choose_space: Chooser | None = None) -> None:
        super().__init__(partial(handle, hub, choose_space=choose_space), sock)
        self.hub = hub

    def _connect(self) -> asyncio.Protocol:
        self.hub.connections += 1
        return super()._connect()

    def _hang_up(self) -> None:
        self.hub.hang_up()

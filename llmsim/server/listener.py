"""A hub on a port."""

import asyncio
import socket
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, Self

from llmsim.server.app import Chooser, handle, note_unreadable
from llmsim.server.handshakes import note_failed_handshake
from llmsim.server.hub import ROOT, Hub
from llmsim.server.transport.channel import Channel
from llmsim.server.transport.connection import Connection
from llmsim.server.transport.port import Port
from llmsim.wire.steps import End

if TYPE_CHECKING:
    from ssl import SSLContext


class Listener(Port):
    def __init__(
        self,
        hub: Hub,
        sock: socket.socket,
        choose_space: Chooser | None = None,
        tls: "SSLContext | None" = None,
    ) -> None:
        super().__init__(self._handle, sock, tls)
        self.hub, self._choose_space = hub, choose_space
        # The connections that were open when the port began to refuse, each with the replies that it awaits.
        self._closing: dict[Connection, set[Channel]] = {}
        if tls is not None:
            tls.set_alpn_protocols(["h2", "http/1.1"])

    async def __aenter__(self) -> Self:
        await super().__aenter__()
        self.hub.gate = self
        return self

    async def _handle(self, channel: Channel) -> None:
        connection = channel.connection
        if connection in self._closing:
            (channel if self._closing[connection] else connection.transport).abort()
            return
        try:
            await handle(self.hub, channel, self._choose_space)
        finally:
            if (awaited := self._closing.get(connection)) is not None:
                awaited.discard(channel)
        if awaited is not None and not awaited and not connection.transport.is_closing():
            with suppress(ConnectionError):
                await channel.break_off(End("close", grace=0))

    def refuse(self, spared: Iterable[Channel]) -> None:
        """Refuse new connections and break the open ones. Those of `spared` close behind their replies."""
        self._acceptor.refuse()
        self._closing = {connection: set() for connection in self.connections}
        for channel in spared:
            self._closing.setdefault(channel.connection, set()).add(channel)
        for connection, awaited in self._closing.items():
            if not awaited:
                connection.transport.abort()

    def listen(self) -> None:
        self._acceptor.listen()

    def speak(self, connection: Connection, *, http2: bool) -> asyncio.Protocol:
        if not http2:
            return super().speak(connection, http2=False)
        from llmsim.server.transport.http2_connection import Http2Connection

        return Http2Connection(self._handle, connection, self.on_bad_connection)

    def on_connection(self) -> int:
        self.hub.connections += 1
        return next(self.hub.connection_numbers)

    def on_bad_connection(self, cause: str) -> None:
        self.hub.spaces[ROOT].note_stray(f"A connection was closed, as {cause}.", means_to_generate=False)

    def on_failed_handshake(self, cause: str, plain: bytes = b"") -> None:
        note_failed_handshake(self.hub, cause, plain)

    def on_unreadable(self, target: str, cause: str) -> None:
        note_unreadable(self.hub, target, cause)

    def on_close(self) -> None:
        self.hub.gate = None
        self.hub.hang_up()

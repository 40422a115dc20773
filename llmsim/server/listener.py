"""A hub on a port."""

import asyncio
import socket
from functools import partial
from typing import TYPE_CHECKING

from llmsim.server.app import Chooser, handle, note_unreadable
from llmsim.server.handshakes import note_failed_handshake
from llmsim.server.hub import ROOT, Hub
from llmsim.server.transport.connection import Connection
from llmsim.server.transport.port import Port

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
        self._handle = partial(handle, hub, choose_space=choose_space)
        super().__init__(self._handle, sock, tls)
        self.hub = hub
        if tls is not None:
            tls.set_alpn_protocols(["h2", "http/1.1"])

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
        self.hub.hang_up()

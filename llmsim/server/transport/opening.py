"""Find out from a connection's first bytes which HTTP it speaks, and pass it to that."""

import asyncio
from typing import Protocol, cast

from llmsim.server.transport.connection import Connection

_HTTP2_PREFACE = b"PRI * HTTP/2.0"


class PortOfEntry(Protocol):
    connections: set[Connection]  # Those that are open.

    def on_connection(self) -> int: ...

    def speak(self, connection: Connection, *, http2: bool) -> asyncio.Protocol: ...


class Opening(asyncio.Protocol):
    def __init__(self, port: PortOfEntry) -> None:
        self._port = port
        self._start = b""  # Until it shows which HTTP that is.
        self._http = asyncio.Protocol()  # It ignores everything.

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._connection = Connection(self._port.on_connection(), cast(asyncio.Transport, transport))
        self._port.connections.add(self._connection)

    def data_received(self, data: bytes) -> None:
        data = self._start + data
        if _HTTP2_PREFACE.startswith(data):
            self._start = data
            return
        self._http = self._port.speak(self._connection, http2=data.startswith(_HTTP2_PREFACE))
        self._http.connection_made(self._connection.transport)
        self.data_received = self._http.data_received  # type: ignore[method-assign]  # It saves a call.
        self._http.data_received(data)

    def eof_received(self) -> bool | None:
        return self._http.eof_received()

    def pause_writing(self) -> None:
        self._http.pause_writing()

    def resume_writing(self) -> None:
        self._http.resume_writing()

    def connection_lost(self, exc: Exception | None) -> None:
        self._port.connections.discard(self._connection)
        self._connection.cancel_idle_timer()
        self._http.connection_lost(exc)

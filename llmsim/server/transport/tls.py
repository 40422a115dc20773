"""TLS between a socket and its HTTP.

asyncio's own hides the socket's buffer, which a break must wait for, and ends a half-closed connection.
"""

import asyncio
import ssl
from collections.abc import Callable
from contextlib import suppress
from typing import Any, cast

_HANDSHAKE = b"\x16"  # A client's first byte.
_RECORD_BYTES = 16 << 10
_BLOCK_BYTES = 16 * _RECORD_BYTES  # Encrypted at once. OpenSSL's buffer is slow to grow, and never shrinks.
_USE_TLS = (
    b"HTTP/1.1 400 Bad Request\r\nconnection: close\r\n\r\nllmsim speaks TLS on this port: use https://\n"
)
_LEFT = "its client left during the TLS handshake: it probably does not trust the certificate"
_DISTRUST = ("UNKNOWN_CA", "BAD_CERTIFICATE", "CERTIFICATE_UNKNOWN")


class TlsLayer(asyncio.Protocol, asyncio.Transport):
    """The socket's protocol, and the transport of `inner`."""

    def __init__(
        self, context: ssl.SSLContext, inner: asyncio.Protocol, on_failure: Callable[[str, bytes], None]
    ) -> None:
        """`on_failure` is told why a handshake failed, and what was sent if that was none."""
        self._context, self._inner, self._on_failure = context, inner, on_failure
        self._incoming, self._outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        self._tls = context.wrap_bio(self._incoming, self._outgoing, server_side=True)
        self._has_begun = self._is_ready = self._read_all = self._wrote_all = False

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._socket = cast(asyncio.Transport, transport)
        self._inner.connection_made(self)

    def data_received(self, data: bytes) -> None:
        if not self._has_begun and not data.startswith(_HANDSHAKE):
            self._socket.write(_USE_TLS)
            self._fail("it does not speak TLS: use https://", data)
            return
        self._has_begun = True
        if not self._read_all:
            self._incoming.write(data)
            self._decrypt()

    def _decrypt(self) -> None:
        blocks: list[bytes] = []
        try:
            if not self._is_ready:
                self._tls.do_handshake()
                self._is_ready = True
            while block := self._tls.read(_RECORD_BYTES):
                blocks.append(block)
            has_ended = True  # The client has sent its close_notify.
        except ssl.SSLWantReadError:
            has_ended = False
        except ssl.SSLError as error:
            self._fail(_explained(error))
            return
        self._flush()
        if blocks:
            self._inner.data_received(b"".join(blocks))
        if has_ended:
            self.eof_received()

    def _fail(self, cause: str, plain: bytes = b"") -> None:
        if not self._is_ready:
            self._has_begun = False
            self._on_failure(cause, plain)
        self._flush()  # An alert.
        self._socket.close()

    def eof_received(self) -> bool:
        if not self._read_all:
            self._read_all = True
            if not self._inner.eof_received():
                self.close()
        return True

    def pause_writing(self) -> None:
        self._inner.pause_writing()

    def resume_writing(self) -> None:
        self._inner.resume_writing()

    def connection_lost(self, exc: Exception | None) -> None:
        if self._has_begun and not self._is_ready and (self._read_all or exc is not None):
            self._on_failure(_LEFT, b"")
        inner, self._inner = self._inner, asyncio.Protocol()
        inner.connection_lost(exc)

    def _flush(self) -> None:
        if (data := self._outgoing.read()) and not self._wrote_all:
            self._socket.write(data)

    def write(self, data: bytes | bytearray | memoryview) -> None:
        whole = memoryview(data)
        for start in range(0, len(whole), _BLOCK_BYTES):
            if self._socket.is_closing():
                return
            self._tls.write(whole[start : start + _BLOCK_BYTES])
            self._flush()

    def write_eof(self) -> None:
        """FIN with no close_notify, as from a process that has died."""
        self._wrote_all = True
        self._socket.write_eof()

    def close(self) -> None:
        if self._is_ready and not self.is_closing():
            with suppress(ssl.SSLError):  # It has written close_notify, and would wait for the client's.
                self._tls.unwrap()
            self._flush()
        self._socket.close()

    def abort(self) -> None:
        self._socket.abort()

    def is_closing(self) -> bool:
        return self._socket.is_closing()

    def get_write_buffer_size(self) -> int:
        return self._socket.get_write_buffer_size()

    def get_extra_info(self, name: str, default: Any = None) -> Any:
        return self._context if name == "sslcontext" else self._socket.get_extra_info(name, default)

    def pause_reading(self) -> None:
        self._socket.pause_reading()

    def resume_reading(self) -> None:
        self._socket.resume_reading()


def _explained(error: ssl.SSLError) -> str:
    reason = error.reason or "unknown"
    cause = f"its TLS handshake failed ({reason.lower().replace('_', ' ')})"
    return f"{cause}: the client does not trust the certificate" if reason.endswith(_DISTRUST) else cause

"""An HTTP client that hides nothing: each chunk, when it came, and how the connection ended.

The usual clients drop the bytes that arrive together with a break, and cannot tell FIN from RST.
"""

import asyncio
import errno
import os
import ssl
from base64 import b64encode
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cached_property
from urllib.parse import unquote, urlsplit

from llmsim.client.response import Received, ResponseReader
from llmsim.wire.http import HeaderList

_CONNECT_SECONDS = 10


class UnreachableError(Exception):
    pass


class NotListeningError(UnreachableError):
    """The host is there, and nothing listens on the port."""


class Target:
    """A server's root. Raises ValueError for a bad URL."""

    def __init__(self, url: str) -> None:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.query:
            raise ValueError("write a server's root, such as http://127.0.0.1:4000")
        self.tls = parts.scheme == "https"
        self.host, self.port = parts.hostname, parts.port or (443 if self.tls else 80)
        self.authority = parts.netloc.rpartition("@")[2]
        self.prefix = parts.path.rstrip("/").removesuffix("/v1")  # A client's base URL will do too.
        self.url = f"{parts.scheme}://{self.authority}{self.prefix}"
        login = unquote(f"{parts.username}:{parts.password or ''}").encode()
        self.headers: HeaderList = [("authorization", f"Basic {b64encode(login).decode()}")] * bool(
            parts.username
        )

    @cached_property
    def tls_context(self) -> ssl.SSLContext | None:
        """It trusts what the SDKs do: the roots that the environment names, or else the system's."""
        if not self.tls:
            return None
        file, folder = os.environ.get("SSL_CERT_FILE") or None, os.environ.get("SSL_CERT_DIR") or None
        if file or folder:
            try:
                return ssl.create_default_context(cafile=file, capath=folder)
            except OSError as error:
                raise UnreachableError(f"cannot read SSL_CERT_FILE, {file}: {_reason(error)}") from None

        import truststore

        return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


class ClientConnection(asyncio.Protocol):
    """One request's connection. `read` its raw bytes, or `finish` it."""

    def __init__(self, bodiless: bool) -> None:
        self._reader = ResponseReader(bodiless)
        self.received = self._reader.received
        self._arrivals: asyncio.Queue[bytes | Exception | None] = asyncio.Queue()

    def data_received(self, data: bytes) -> None:
        self._arrivals.put_nowait(data)

    def connection_lost(self, exc: Exception | None) -> None:
        self._arrivals.put_nowait(exc)

    async def read(self) -> bytes:
        arrival = await self._arrivals.get()
        if not isinstance(arrival, bytes):
            self._reader.close(reset=isinstance(arrival, ConnectionResetError))
            return b""
        try:
            self._reader.feed(arrival)
        except ValueError as error:
            raise UnreachableError(f"the answer is not HTTP/1.1: {error}") from None
        return arrival

    async def finish(self) -> Received:
        while self.received.ended == "open":
            await self.read()
        return self.received


@asynccontextmanager
async def send_request(
    target: Target, method: str, path: str, headers: HeaderList, body: bytes, *, version: str = "1.1"
) -> AsyncIterator[ClientConnection]:
    """Send a request. Leaving the block hangs up."""
    try:
        async with asyncio.timeout(_CONNECT_SECONDS):
            transport, connection = await asyncio.get_running_loop().create_connection(
                lambda: ClientConnection(method == "HEAD"), target.host, target.port, ssl=target.tls_context
            )
    except (OSError, UnicodeError) as error:
        kind = NotListeningError if _is_refusal(error) else UnreachableError
        raise kind(f"cannot reach {target.url}: {_reason(error)}") from None
    given = {name.lower() for name, _ in headers}
    headers = [("host", target.authority), *(one for one in target.headers if one[0] not in given), *headers]
    if body or method not in ("GET", "HEAD"):
        headers.append(("content-length", str(len(body))))
    lines = [f"{method} {target.prefix}{path} HTTP/{version}", *(f"{k}: {v}" for k, v in headers), "", ""]
    try:
        transport.write("\r\n".join(lines).encode("utf-8", "surrogateescape") + body)
        yield connection
    finally:
        transport.abort()


def _is_refusal(error: Exception) -> bool:
    """For a name with several addresses, such as localhost, asyncio joins the errors into one text."""
    return isinstance(error, ConnectionRefusedError) or f"[Errno {errno.ECONNREFUSED}]" in str(error)


def _reason(error: Exception) -> str:
    if isinstance(error, OSError) and not isinstance(error, ssl.SSLError) and (error.errno or 0) > 0:
        return os.strerror(error.errno or 0)
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"{error}. To trust a private authority, name its certificate in SSL_CERT_FILE"
    return str(error) or f"no answer in {_CONNECT_SECONDS} s"

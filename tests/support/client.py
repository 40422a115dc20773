"""An HTTP client on a bare socket, which sees every byte and how the connection ended."""

import io
import json
import socket
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from tests.support.tls_socket import TlsSocket

PATIENCE = 30  # Seconds. Only a failing test waits this long.
PATHS = {
    "chat": "/v1/chat/completions",
    "completions": "/v1/completions",
    "messages": "/v1/messages",
    "responses": "/v1/responses",
    "generate": "/generate",
}
_BUDGET_KEYS = {"responses": "max_output_tokens", "generate": "max_new_tokens"}


@dataclass
class Received:
    status: int | None = None
    head: bytes = b""
    chunks: list[bytes] = field(default_factory=list)
    ended: str = "open"  # clean, close or reset.

    @property
    def headers(self):
        lines = self.head.decode().split("\r\n")[1:]
        return {name.lower(): value for name, _, value in (line.partition(": ") for line in lines if line)}

    @property
    def body(self):
        return b"".join(self.chunks)

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def data(self):
        """Each whole event's data: parsed, or as text if it is not JSON."""
        frames = self.body.replace(b"\r\n", b"\n").replace(b"\r", b"\n").split(b"\n\n")[:-1]
        lines = [line[5:].strip() for frame in frames for line in frame.split(b"\n") if line[:5] == b"data:"]
        return [json.loads(line) if line.startswith(b"{") else line.decode() for line in lines]


class Connection:
    """`send` a request now, and `read` its response when the test is ready for it."""

    def __init__(self, url, receive_buffer=None, context=None, offers=None):
        """With an SSL `context` it speaks TLS, and `offers` those protocols by ALPN."""
        self._url = urlsplit(url)
        self.socket = socket.socket()
        if receive_buffer:
            self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, receive_buffer)
        self.socket.settimeout(PATIENCE)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        try:
            self.socket.connect((self._url.hostname, self._url.port))
            self.wire = self.socket if context is None else TlsSocket(self.socket, context, offers)
        except OSError:
            self.socket.close()
            raise
        self._file = self.socket.makefile("rb") if context is None else io.BufferedReader(self.wire)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self._file.close()
        self.socket.close()

    def send(self, path, body=None, method=None, headers=None, version="1.1"):
        data = b"" if body is None else body if isinstance(body, bytes) else json.dumps(body).encode()
        self._method = method or ("GET" if body is None else "POST")
        given = {"Host": self._url.netloc, "Content-Type": "application/json", "Content-Length": len(data)}
        lines = [f"{name}: {value}\r\n" for name, value in (given | (headers or {})).items()]
        head = f"{self._method} {self._url.path}{path} HTTP/{version}\r\n{''.join(lines)}\r\n"
        self.wire.sendall(head.encode() + data)
        self.received = Received()
        return self

    def read(self, chunks=None):
        """Read to the end of the response, or until it has this many chunks."""
        got = self.received
        try:
            while got.ended == "open" and (chunks is None or not got.head or len(got.chunks) < chunks):
                got.ended = self._read_body(got) if got.head else self._read_head(got)
        except ConnectionResetError:
            got.ended = "reset"
        return got

    def _read_head(self, got):
        while not got.head.endswith(b"\r\n\r\n"):
            if not (line := self._file.readline()):
                return "close"
            got.head += line
        got.status = int(got.head.split()[1])
        return "clean" if self._method == "HEAD" or got.status in (204, 304) else "open"

    def _read_body(self, got):
        headers = got.headers
        if headers.get("transfer-encoding") == "chunked":
            if not (line := self._file.readline()):
                return "close"
            chunk = self._file.read(int(line, 16) + 2)
            assert chunk.endswith(b"\r\n"), "llmsim never cuts inside a chunk"
            if chunk == b"\r\n":
                return "clean"
            got.chunks.append(chunk[:-2])
            return "open"
        left = int(headers.get("content-length", 1 << 60)) - sum(map(len, got.chunks))
        if left and (block := self._file.read1(min(left, 1 << 20))):
            got.chunks.append(block)
            return "open"
        return "close" if left and "content-length" in headers else "clean"


def fetch(url, path, body=None, method=None, headers=None, version="1.1"):
    with Connection(url) as connection:
        return connection.send(path, body, method, headers, version).read()


def asking(protocol="chat", stream=True, max_tokens=None, ignore_eos=False, prompt="Hello", **fields):
    """The path and body of a request, as in `fetch(url, *asking("messages", max_tokens=4))`."""
    messages = [{"role": "user", "content": prompt}]
    body = {
        "chat": {"model": "sim-model", "messages": messages},
        "completions": {"model": "sim-model", "prompt": prompt},
        "messages": {"model": "sim-model", "max_tokens": 4096, "messages": messages},
        "responses": {"model": "sim-model", "input": prompt},
        "generate": {"text": prompt, "sampling_params": {}},
    }[protocol]
    sampling = body.get("sampling_params", body)
    if max_tokens is not None:
        sampling[_BUDGET_KEYS.get(protocol, "max_tokens")] = max_tokens
    if ignore_eos:
        sampling["ignore_eos"] = True
    if stream is not None:
        body["stream"] = stream
    if stream and protocol in ("chat", "completions"):
        body["stream_options"] = {"include_usage": True}
    return PATHS[protocol], body | fields

"""An HTTP/2 client on a bare socket, which sees every frame and grants windows only as it is told."""

import json
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from h2 import events
from h2.config import H2Configuration
from h2.connection import H2Connection
from h2.settings import SettingCodes

from tests.support.client import Connection, Received


@dataclass
class Stream(Received):
    id: int = 0
    code: str | None = None  # Of its reset.
    fields: list = field(default_factory=list)
    interim: list = field(default_factory=list)

    @property
    def headers(self):
        return dict(self.fields)


class Http2Client(Connection):
    def __init__(self, url, receive_buffer=None, context=None, window=None, grants=True):
        """`window` is that of each stream. Without `grants`, no window ever grows."""
        super().__init__(url, receive_buffer, context, offers=["h2"])
        self.h2 = H2Connection(H2Configuration(header_encoding="utf-8", validate_outbound_headers=False))
        self.streams, self.grants = {}, grants
        self.goaway = self.ended = None
        self._pongs = 0
        self.h2.initiate_connection()
        if window is not None:
            self.h2.update_settings({SettingCodes.INITIAL_WINDOW_SIZE: window})
        self.flush()

    def flush(self):
        if data := self.h2.data_to_send():
            self.wire.sendall(data)

    def open(self, path, method="POST", headers=None):
        """Begin a request, and leave its body to `upload`."""
        stream = self.received = Stream(id=self.h2.get_next_available_stream_id())
        self.streams[stream.id] = stream
        pseudo = {":method": method, ":scheme": self._url.scheme, ":authority": self._url.netloc}
        given = {":path": self._url.path + path, "content-type": "application/json"} | (headers or {})
        self.h2.send_headers(stream.id, [*(pseudo | given).items()])
        # Or h2 would drop the connection at a wrong length, and with it what had arrived.
        self.h2.streams[stream.id]._track_content_length = lambda *_: None
        self.flush()
        return stream

    def upload(self, stream, data, last=True):
        view = memoryview(data)
        while view:
            if room := min(self.h2.local_flow_control_window(stream.id), self.h2.max_outbound_frame_size):
                self.h2.send_data(stream.id, bytes(view[:room]))
                view = view[room:]
                self.flush()
            else:
                self.receive()
        if last:
            self.h2.end_stream(stream.id)
            self.flush()

    def ask(self, path, body=None, method=None, headers=None):
        stream = self.open(path, method or ("GET" if body is None else "POST"), headers)
        self.upload(
            stream, b"" if body is None else body if isinstance(body, bytes) else json.dumps(body).encode()
        )
        return stream

    def send(self, path, body=None, method=None, headers=None):
        self.ask(path, body, method, headers)
        return self

    def read(self, chunks=None, stream=None):
        """Read to the end of a response, the last by default, or until it has this many DATA frames."""
        got = stream or self.received
        while got.ended == "open" and (chunks is None or got.status is None or len(got.chunks) < chunks):
            self.receive()
        return got

    def sync(self):
        """Read all that the server has sent in answer to what it has been sent."""
        for _ in range(2):  # A request's first bytes follow the answer to a ping that came with it.
            awaited = self._pongs + 1
            self.h2.ping(bytes(8))
            self.flush()
            while self._pongs < awaited and self.ended is None:
                self.receive()

    def read_to_end(self):
        while self.ended is None:
            self.receive()
        return self.ended

    def receive(self):
        assert self.ended is None, "the connection has ended"
        try:
            data = self.wire.recv(1 << 16)
        except ConnectionResetError:
            self._end("reset")
            return
        if not data:
            self._end("close")
            return
        for event in self.h2.receive_data(data):
            self._note(event, self.streams.get(getattr(event, "stream_id", None)))
        if self.goaway is None:
            self.flush()

    def _end(self, how):
        self.ended = how
        for stream in self.streams.values():
            stream.ended = how if stream.ended == "open" else stream.ended

    def _note(self, event, stream):
        match event:
            case events.InformationalResponseReceived():
                stream.interim.append(int(event.headers[0][1]))
            case events.ResponseReceived():
                stream.status, stream.fields = int(event.headers[0][1]), event.headers[1:]
            case events.DataReceived() if event.data:
                stream.chunks.append(event.data)
                if self.grants:
                    self.h2.acknowledge_received_data(len(event.data), stream.id)
            case events.StreamEnded():
                stream.ended = "clean"
            case events.StreamReset():
                stream.ended, stream.code = "reset", event.error_code.name
            case events.ConnectionTerminated():
                self.goaway = event.error_code.name, event.last_stream_id
            case events.PingAckReceived():
                self._pongs += 1


def connect(server, version, **settings):
    """A client of a Simulator, in that version of HTTP, and over TLS if the server speaks that."""
    context = server.ssl_context if urlsplit(server.url).scheme == "https" else None
    return (Http2Client if version == "2" else Connection)(server.url, context=context, **settings)

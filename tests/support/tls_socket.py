"""TLS on a socket, which tells a reset, a bare FIN and a close_notify apart on every Python."""

import io
import ssl
from contextlib import suppress


class TlsSocket(io.RawIOBase):
    def __init__(self, sock, context, offers=None):
        if offers:
            context.set_alpn_protocols(offers)
        self._socket, self._incoming, self._outgoing = sock, ssl.MemoryBIO(), ssl.MemoryBIO()
        self.tls = context.wrap_bio(self._incoming, self._outgoing, server_hostname="localhost")
        self.got_close_notify = False
        self._patiently(self.tls.do_handshake)
        self._flush()

    def _flush(self):
        if data := self._outgoing.read():
            self._socket.sendall(data)

    def _patiently(self, call):
        """None after a FIN."""
        while True:
            try:
                return call()
            except ssl.SSLWantReadError:
                self._flush()
                if not (data := self._socket.recv(1 << 16)):
                    return None
                self._incoming.write(data)

    def sendall(self, data):
        self.tls.write(data)
        self._flush()

    def recv(self, size):
        data = self._patiently(lambda: self.tls.read(size))
        self.got_close_notify |= data == b""
        return data or b""

    def readable(self):
        return True

    def readinto(self, buffer):
        data = self.recv(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def send_close_notify(self):
        with suppress(ssl.SSLWantReadError):
            self.tls.unwrap()
        self._flush()

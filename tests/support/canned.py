"""A server that plays given bytes, written apart from llmsim: the real server of a recording."""

import re
import socket
import socketserver
import struct
import threading
from contextlib import contextmanager


def on_the_wire(response, head_only=False):
    """The head and the chunks of a recorded response, as its server sent them."""
    lines = [f"HTTP/1.1 {response['status']} Reason", *(f"{k}: {v}" for k, v in response["headers"]), "", ""]
    head, body = "\r\n".join(lines).encode(), b"" if head_only else (response["body"] or "").encode()
    if b"chunked" not in head or head_only:
        return head + body
    frames = [frame for frame in re.split(rb"(?<=\n\n)", body) if frame]
    last = b"0\r\n\r\n" if response["ended"] == "clean" else b""
    return head + b"".join(b"%x\r\n%b\r\n" % (len(frame), frame) for frame in frames) + last


class _Handler(socketserver.StreamRequestHandler):
    def handle(self):
        head = b"".join(iter(self.rfile.readline, b"\r\n"))
        length = re.search(rb"content-length: (\d+)", head, re.IGNORECASE)
        self.server.requests.append(head + self.rfile.read(int(length[1]) if length else 0))
        data, ending = self.server.replies.pop(0)
        self.wfile.write(data)
        if ending == "still open":
            self.rfile.read()
        elif ending == "reset":
            self.server.may_reset.wait()
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.rfile.close()
            self.connection.close()


@contextmanager
def canned(*replies):
    """Each request gets the next of these pairs of bytes and ending. A reset waits for `may_reset`."""
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), _Handler) as server:
        server.replies, server.requests, server.may_reset = list(replies), [], threading.Event()
        server.daemon_threads, server.url = True, f"http://127.0.0.1:{server.server_address[1]}"
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        try:
            yield server
        finally:
            server.shutdown()
            thread.join()

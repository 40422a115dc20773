"""The image's health check. It imports next to nothing, as it runs beside timed streams."""

import os
import socket
import sys

if __name__ == "__main__":
    port = os.environ.get("LLMSIM_PORT", "")
    try:
        with socket.create_connection(("127.0.0.1", int(port) if port.isdecimal() else 8000), 2) as sock:
            sock.sendall(b"GET /_llmsim/health HTTP/1.0\r\n\r\n")
            sys.exit(sock.recv(12)[9:] != b"200")
    except OSError as error:
        sys.exit(f"llmsim does not answer: {error}")

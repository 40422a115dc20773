"""The image's health check. It imports next to nothing, as it runs beside timed streams.

Its argument is the server's process, if that is not the container's first.
"""

import os
import socket
import sys

_ANY_HOST = ("", "0.0.0.0", "::")
_REQUEST = b"GET /_llmsim/health HTTP/1.0\r\n\r\n"


def _serve_arguments(process: str) -> list[str]:
    """An init or a shell has them on its command line too."""
    try:
        with open(f"/proc/{process}/cmdline", errors="replace") as file:
            line = file.read().replace("\0", " ")
    except OSError:
        return []
    return line.partition("llmsim serve ")[2].replace("=", " ").split()


def _option(name: str, arguments: list[str]) -> str:
    given = [value for at, value in enumerate(arguments[1:]) if arguments[at] == f"--{name}"]
    return given[-1] if given else os.environ.get(f"LLMSIM_{name.upper()}", "")


def _status(address: tuple[str, int], *, tls: bool) -> bytes:
    sock = socket.create_connection(address, 2)
    if tls:
        import ssl

        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE  # It is this container's own port.
        sock = context.wrap_socket(sock)
    with sock:
        sock.sendall(_REQUEST)
        return sock.recv(4096)[9:12]


def main(process: str = "1") -> bool:
    """Whether the server is healthy. One that speaks TLS answers a plain request with 400."""
    arguments = _serve_arguments(process)
    host, port = _option("host", arguments), _option("port", arguments)
    address = "127.0.0.1" if host in _ANY_HOST else host, int(port) if port.isdecimal() else 8000
    status = _status(address, tls=False)
    return (_status(address, tls=True) if status == b"400" else status) == b"200"


if __name__ == "__main__":
    try:
        sys.exit(not main(*sys.argv[1:]))
    except OSError as error:
        sys.exit(f"llmsim does not answer: {error}")

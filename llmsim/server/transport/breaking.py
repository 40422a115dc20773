"""Break a connection without losing the bytes that were written before the break."""

import asyncio
import socket
import struct
import sys
from contextlib import suppress

from llmsim.server.clock import sleep
from llmsim.wire.steps import End


async def break_off(transport: asyncio.Transport, end: End) -> None:
    # RST throws away whatever the kernel has not sent yet, so wait until the client's has it all.
    interval = 0.001
    while not transport.is_closing() and (transport.get_write_buffer_size() or _unacknowledged(transport)):
        await sleep(interval)
        interval = min(0.02, interval * 1.2)
    await sleep(end.grace)
    if end.how == "reset":
        with suppress(OSError):  # The client may have gone. Without a linger of 0, abort() sends FIN.
            linger = struct.pack("hh" if sys.platform == "win32" else "ii", 1, 0)
            transport.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, linger)
        transport.abort()
    else:
        with suppress(OSError):  # A close alone sends no FIN while a forked process shares the socket.
            transport.write_eof()
        transport.close()


def _unacknowledged(transport: asyncio.Transport) -> int:
    """Bytes in the kernel's send queue. Where the system cannot tell, the grace period must do."""
    sock = transport.get_extra_info("socket")
    with suppress(OSError):
        if sys.platform == "linux":
            import fcntl
            import termios

            return int(struct.unpack("i", fcntl.ioctl(sock.fileno(), termios.TIOCOUTQ, bytes(4)))[0])
        if sys.platform == "darwin":
            return int(sock.getsockopt(socket.SOL_SOCKET, 0x1024))  # SO_NWRITE
    return 0

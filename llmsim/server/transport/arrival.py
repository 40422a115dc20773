"""When a request really arrived. In a burst it waits for its turn, and that must not delay its tokens."""

import asyncio
import socket
import struct
import sys
import time
from contextlib import suppress

_LAST_DATA_RECEIVED = struct.Struct("52xI")  # In Linux's tcp_info: how many milliseconds ago.
_COARSE_CLOCK = 6  # The kernel counts those in steps of this clock.


def waited(transport: asyncio.Transport) -> float:
    """At least how many seconds have passed since the request's last byte. 0 where the system cannot tell."""
    sock = transport.get_extra_info("socket")
    if sys.platform == "linux" and sock is not None:
        with suppress(OSError, struct.error):
            info = sock.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, _LAST_DATA_RECEIVED.size)
            return max(
                0.0, float(_LAST_DATA_RECEIVED.unpack(info)[0] / 1000 - time.clock_getres(_COARSE_CLOCK))
            )
    return 0

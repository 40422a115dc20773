"""Notice that a client has hung up, where no protocol of llmsim's is told."""

import asyncio
import select

from llmsim.server.clock import sleep

INTERVAL = 0.05  # Seconds between two looks.


async def until_hung_up(transport: asyncio.Transport) -> None:
    """Until the connection closes or the client has finished sending, however much of that is unread."""
    while not has_hung_up(transport):
        await sleep(INTERVAL)


def has_hung_up(transport: asyncio.Transport) -> bool:
    if transport.is_closing():
        return True
    if not hasattr(select, "poll"):  # Windows.
        return False
    poll = select.poll()
    poll.register(transport.get_extra_info("socket").fileno(), getattr(select, "POLLRDHUP", select.POLLHUP))
    return bool(poll.poll(0))

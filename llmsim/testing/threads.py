"""Wait for a blocking call without blocking the test's event loop, be that asyncio's or trio's."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")


def runs_on_asyncio() -> bool:
    try:
        return asyncio.current_task() is not None
    except RuntimeError:
        return False


async def aside(call: Callable[[], T]) -> T:
    """Run a call on a thread of its own. In a pool, waits could queue ahead of the release that ends them."""
    if not runs_on_asyncio():
        import trio

        result: T = await trio.to_thread.run_sync(
            call, abandon_on_cancel=True, limiter=trio.CapacityLimiter(1)
        )
        return result
    future: Future[T] = Future()

    def run() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(call())
            except Exception as error:
                future.set_exception(error)

    threading.Thread(target=run, name="llmsim control", daemon=True).start()
    return await asyncio.wrap_future(future)

"""Pass requests to a real server and its bytes back, breaks included, and capture each exchange."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from aiohttp import web

from llmsim import limits
from llmsim.client.connection import Connection, Target, UnreachableError, send_request
from llmsim.recording.capture import HOP_HEADERS, Asked, Capture
from llmsim.server.app import Delivered
from llmsim.server.control.guard import check_origin
from llmsim.server.intake import read_body
from llmsim.server.log import LOG
from llmsim.server.transport.breaking import break_off
from llmsim.wire.http import Refusal
from llmsim.wire.steps import End

_NOT_PASSED = HOP_HEADERS | {"host", "expect", "accept-encoding", "content-encoding"}
# Many clients hang up at `[DONE]`, a moment before the body ends.
_LINGER = 0.05


async def relay(
    target: Target, keep: Callable[[Capture], None], request: web.BaseRequest
) -> web.StreamResponse:
    headers = [(name, value) for name, value in request.headers.items() if name.lower() not in _NOT_PASSED]
    headers.append(("accept-encoding", "identity"))  # So that the recording can be read and edited.
    version = f"{request.version.major}.{request.version.minor}"
    try:
        if target.headers:  # A web page must not borrow the login in the upstream's URL.
            check_origin(request.headers, any_host=False)
        body = await read_body(request, limits.REQUEST_BYTES, "a request body")
        asked = Asked(request.method, request.rel_url.raw_path_qs, [*headers, *target.headers], body)
        async with send_request(target, asked.method, asked.target, headers, body, version) as upstream:
            return await _pass_back(upstream, request, lambda: keep(Capture(asked, upstream.received)))
    except (UnreachableError, Refusal) as error:
        status, message = (error.status, error.message) if isinstance(error, Refusal) else (502, str(error))
        LOG.error("Not recorded: %s", message)
        return web.json_response({"error": {"message": f"llmsim record: {message}"}}, status=status)


async def _pass_back(upstream: Connection, request: web.BaseRequest, keep: Callable[[], None]) -> Delivered:
    received, transport, delivered = upstream.received, request.transport, Delivered()
    assert transport is not None
    try:
        async for data in upstream:
            if received.ended != "open":
                keep()  # Before the last bytes leave, so that a client that has its answer finds it saved.
            transport.write(data)
    except asyncio.CancelledError:
        with suppress(TimeoutError, asyncio.CancelledError, UnreachableError):
            await asyncio.wait_for(upstream.finish(), _LINGER)
        keep()
        raise
    if received.ended in ("close", "reset"):
        await break_off(transport, End(received.ended))
    elif received.chunked or received.header("content-length") is not None:
        delivered.reusable = request.keep_alive and (received.header("connection") or "").lower() != "close"
    return delivered

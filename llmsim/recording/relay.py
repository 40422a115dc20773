"""Pass requests to a real server and its bytes back, breaks included, and capture each exchange."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from uuid import uuid4

from llmsim import jsonio, limits
from llmsim.client.connection import ClientConnection, Target, UnreachableError, send_request
from llmsim.recording.capture import HOP_HEADERS, Asked, Capture
from llmsim.recording.secrets import Search, Secrets
from llmsim.server.control.guard import check_origin
from llmsim.server.log import LOG
from llmsim.server.transport.http1 import Http1Channel
from llmsim.wire.http import JSON, HeaderList, Refusal
from llmsim.wire.steps import End

_NOT_PASSED = HOP_HEADERS | {"host", "expect", "accept-encoding", "content-encoding"}
# Many clients hang up at `[DONE]`, a moment before the body ends.
_LINGER = 0.05
# How this recorder knows a request, or its own refusal of one, that comes round to it again.
_VIA = ("via", f"1.1 llmsim-{uuid4().hex[:12]}")
_LOOP = "the upstream leads back to this recorder: give --upstream the real server's address"

Keep = Callable[[Capture], Awaitable[None]]


async def relay(target: Target, keep: Keep, channel: Http1Channel) -> None:
    request = channel.request
    if request.path == "/_llmsim/health":  # The image's health check asks about the recorder itself.
        channel.answer(200, [("content-type", JSON)], jsonio.dumps({"status": "ok"}))
        return
    headers = [(name, value) for name, value in request.headers.items() if name.lower() not in _NOT_PASSED]
    has_looped = _has_passed_here(headers)
    headers += [("accept-encoding", "identity"), _VIA]  # Uncompressed, the recording can be read and edited.
    path = f"{request.raw_path}?{request.query}" if request.query else str(request.raw_path)
    version = "1.1" if request.chunked_replies else "1.0"
    asked = Asked(request.method, path, [*headers, *target.headers])
    try:
        if target.headers:  # A web page must not borrow the login in the upstream's URL.
            check_origin(request.headers, any_host=False)
        asked.body = body = await channel.read_body(limits.REQUEST_BYTES, "a request body")
        if has_looped:
            raise Refusal(508, _LOOP)
        async with send_request(target, asked.method, path, headers, body, version=version) as upstream:
            await _pass_back(upstream, channel, partial(_keep_unless_looped, keep, asked, upstream))
    except (UnreachableError, Refusal) as error:
        status, message = (error.status, error.message) if isinstance(error, Refusal) else (502, str(error))
        message = Search(Secrets(asked.credentials())).masked(message)  # It may quote the upstream.
        LOG.error("Not recorded: %s", message)
        told = jsonio.dumps({"error": {"message": f"llmsim record: {message}"}})
        channel.answer(status, [("content-type", JSON), _VIA], told)


def _has_passed_here(headers: HeaderList) -> bool:
    return any(_VIA[1] in value for name, value in headers if name.lower() == "via")


async def _keep_unless_looped(keep: Keep, asked: Asked, upstream: ClientConnection) -> None:
    if upstream.received.status != 508 or not _has_passed_here(upstream.received.headers):
        await keep(Capture(asked, upstream.received))


async def _pass_back(
    upstream: ClientConnection, channel: Http1Channel, keep: Callable[[], Awaitable[None]]
) -> None:
    received = upstream.received
    try:
        data = await upstream.read()
        while received.ended == "open":
            channel.relay(data)
            data = await upstream.read()
    except asyncio.CancelledError:
        with suppress(TimeoutError, asyncio.CancelledError, UnreachableError):
            await asyncio.wait_for(upstream.finish(), _LINGER)
        await keep()
        raise
    await keep()  # Before the last bytes leave, so that a client that has its answer finds it saved.
    channel.relay(data)
    if received.ended in ("close", "reset"):
        await channel.break_off(End(received.ended))
    else:
        framed = received.chunked or received.header("content-length") is not None
        channel.finish_relay(closes=not framed or (received.header("connection") or "").lower() == "close")

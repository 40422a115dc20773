"""The controls over HTTP."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import parse_qsl

from llmsim import jsonio, limits
from llmsim.scenario.portions import is_small
from llmsim.server.clock import let_others_run
from llmsim.server.control.answers import blocks_of
from llmsim.server.control.guard import check_origin, check_token
from llmsim.server.control.order import Order
from llmsim.server.control.page import FILES, serve_file
from llmsim.server.control.routes import perform
from llmsim.server.hub import Hub
from llmsim.server.transport.channel import Channel
from llmsim.server.workers import aside
from llmsim.wire.http import JSON, HeaderList, HttpRequest, Refusal
from llmsim.wire.steps import Head

_HEADERS = [("content-type", JSON), ("cache-control", "no-store"), ("x-content-type-options", "nosniff")]


async def serve_control(hub: Hub, space: str, http: HttpRequest, channel: Channel) -> None:
    method = "GET" if http.method == "HEAD" else http.method
    if method == "GET" and (http.path in FILES or http.path == "/_llmsim"):
        serve_file(http.path, channel)
        return
    try:
        if http.path != "/_llmsim/health":
            check_origin(http.headers, any_host=bool(hub.token))
            check_token(http.headers, hub.token)
        body = await channel.read_body(limits.SCENARIO_BYTES, "a scenario")
        query = dict(parse_qsl(http.query, keep_blank_values=True))
        answer = await perform(method, http.path, Order(hub, space, query, body, channel=channel))
    except Refusal as refusal:
        allow = [("allow", ", ".join(refusal.details.pop("allow")))] if refusal.status == 405 else []
        error = {"error": refusal.message, **refusal.details}
        await _send(channel, refusal.status, _HEADERS + allow, error)
        return
    if http.path == "/_llmsim/journal" and http.method == "GET":
        await _stream(channel, answer)
    else:
        await _send(channel, 200, _HEADERS, answer)


async def _send(channel: Channel, status: int, headers: HeaderList, answer: Mapping[str, Any]) -> None:
    if is_small(answer):
        channel.answer(status, headers, jsonio.dumps(answer))
        return
    *blocks, last = await aside(lambda: [*blocks_of(answer)])
    length = sum(map(len, blocks)) + len(last)
    channel.send_head(Head(status, [*headers, ("content-length", str(length))]))
    blocks.reverse()
    while blocks and not channel.is_closed:
        await _send_block(channel, blocks.pop())
    channel.finish([last])


async def _stream(channel: Channel, answer: Mapping[str, Any]) -> None:
    """With no length, so that it is worked out only as fast as the client reads."""
    chunked = channel.request.chunked_replies
    headers = [*_HEADERS, ("transfer-encoding", "chunked")] if chunked else _HEADERS
    channel.send_head(Head(200, headers, chunked=chunked, closes=not chunked))
    blocks = blocks_of(answer)
    while not channel.is_closed and (block := await aside(lambda: next(blocks, b""))):
        await _send_block(channel, block)
    channel.finish()


async def _send_block(channel: Channel, block: bytes) -> None:
    channel.send([block])
    await channel.drain()
    await let_others_run()

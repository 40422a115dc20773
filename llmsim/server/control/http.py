"""The controls over HTTP."""

from urllib.parse import parse_qsl

from llmsim import jsonio, limits
from llmsim.jsonio import Json
from llmsim.server.clock import let_others_run
from llmsim.server.control.guard import check_origin, check_token
from llmsim.server.control.order import Order
from llmsim.server.control.page import FILES, serve_file
from llmsim.server.control.routes import perform
from llmsim.server.hub import Hub
from llmsim.server.transport.channel import Channel
from llmsim.wire.http import JSON, HttpRequest, Refusal
from llmsim.wire.sources import Batch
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
        channel.answer(refusal.status, _HEADERS + allow, jsonio.dumps(error))
        return
    if http.path == "/_llmsim/journal" and http.method == "GET":
        await _stream_journal(answer, channel)
    else:
        channel.answer(200, _HEADERS, jsonio.dumps(answer, fallback=dict))


async def _stream_journal(answer: Json, channel: Channel) -> None:
    """One exchange at a time: a full journal is hundreds of megabytes, and replies must go on meanwhile."""
    chunked = channel.request.chunked_replies
    headers = [*_HEADERS, ("transfer-encoding", "chunked")] if chunked else _HEADERS
    channel.send_head(Head(200, headers, chunked=chunked, closes=not chunked))
    channel.send([Batch([b'{"exchanges":['])])
    exchanges = answer.pop("exchanges")[::-1]
    while exchanges and not channel.is_closed:
        channel.send([Batch([jsonio.dumps(dict(exchanges.pop())) + (b"," if exchanges else b"")])])
        await channel.drain()
        await let_others_run()
    channel.finish([Batch([b"]," + jsonio.dumps(answer)[1:]])])

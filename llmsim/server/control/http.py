"""The controls over HTTP."""

import asyncio

from aiohttp import web

from llmsim import jsonio, limits
from llmsim.jsonio import Json
from llmsim.server.control.guard import check_origin, check_token
from llmsim.server.control.page import FILES, serve_file
from llmsim.server.control.routes import Order, perform
from llmsim.server.hub import Hub
from llmsim.server.intake import read_body
from llmsim.wire.http import JSON, Refusal

_HEADERS = {"content-type": JSON, "cache-control": "no-store", "x-content-type-options": "nosniff"}


async def serve_control(hub: Hub, space: str, path: str, request: web.BaseRequest) -> web.StreamResponse:
    method = "GET" if request.method == "HEAD" else request.method
    if method == "GET" and (path in FILES or path == "/_llmsim"):
        return serve_file(path)
    try:
        if path != "/_llmsim/health":
            check_origin(request.headers, any_host=bool(hub.token))
            check_token(request.headers, hub.token)
        body = await read_body(request, limits.SCENARIO_BYTES, "a scenario")
        answer = await perform(method, path, Order(hub, space, request.query, body))
    except Refusal as refusal:
        data = jsonio.dumps({"error": refusal.message, **refusal.details})
        return web.Response(body=data, status=refusal.status, headers=_HEADERS)
    if path == "/_llmsim/journal" and request.method == "GET":
        return await _stream_journal(answer, request)
    return web.Response(body=jsonio.dumps(answer, fallback=dict), headers=_HEADERS)


async def _stream_journal(answer: Json, request: web.BaseRequest) -> web.StreamResponse:
    """One exchange at a time: a full journal is hundreds of megabytes, and replies must go on meanwhile."""
    response = web.StreamResponse(headers=_HEADERS)
    await response.prepare(request)
    exchanges = answer.pop("exchanges")[::-1]
    await response.write(b'{"exchanges":[')
    while exchanges:
        await response.write(jsonio.dumps(dict(exchanges.pop())) + (b"," if exchanges else b""))
        await asyncio.sleep(0)
    await response.write_eof(b"]," + jsonio.dumps(answer)[1:])
    return response

"""The request handler, and the aiohttp application around it."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from aiohttp import web

from llmsim import limits
from llmsim.pipeline.responder import Response
from llmsim.scenario.library import ScenarioSource, resolve
from llmsim.server.control.guard import check_origin
from llmsim.server.delivery import Delivery
from llmsim.server.hub import ROOT, Hub
from llmsim.server.intake import locate, read_body
from llmsim.server.log import LOG
from llmsim.server.space import Space
from llmsim.wire.http import HttpRequest, Refusal

Chooser = Callable[[web.BaseRequest, bytes], str]


def create_app(scenario: ScenarioSource = None) -> web.Application:
    """An aiohttp application that serves a scenario: a bundled name, a path, a dict or a `Scenario`."""
    hub = Hub(resolve(scenario))

    async def serve(request: web.Request) -> web.StreamResponse:
        return await handle(hub, request)

    async def close(_: web.Application) -> None:
        hub.hang_up()

    app = web.Application()
    app.router.add_route("*", "/{path:(?s:.*)}", serve)
    app.on_shutdown.append(close)
    return app


class Delivered(web.StreamResponse):
    """Tells aiohttp that the response has been written, since llmsim chooses every byte of it."""

    reusable = False

    async def prepare(self, request: web.BaseRequest) -> None:
        pass

    async def write_eof(self, data: bytes = b"") -> None:
        pass

    @property
    def keep_alive(self) -> bool:
        return self.reusable


async def handle(
    hub: Hub, request: web.BaseRequest, choose_space: Chooser | None = None
) -> web.StreamResponse:
    """`choose_space` names the space from the body, for requests that a gateway has stripped of all else."""
    name, path = locate(request)
    try:
        if path.startswith("/_llmsim") or (path == "/" and request.method == "DELETE"):
            from llmsim.server.control.http import serve_control

            return await serve_control(hub, name, path, request)
        return await _serve(hub, name, path, request, choose_space)
    except ConnectionError:  # The client left.
        return Delivered()
    except Exception as error:
        LOG.exception("llmsim has a bug: please report this traceback")
        hub.spaces.get(name, hub.spaces[ROOT]).verdict.complain(f"llmsim itself failed on {path}: {error!r}")
        if request.transport is not None:
            request.transport.abort()
        return Delivered()


async def _serve(
    hub: Hub, name: str, path: str, request: web.BaseRequest, choose_space: Chooser | None
) -> web.StreamResponse:
    query, chunked = request.rel_url.raw_query_string, request.version >= (1, 1)
    http = HttpRequest(
        method=request.method, path=path, headers=request.headers, query=query, chunked_replies=chunked
    )
    unread = None
    try:
        http.body = await read_body(request, limits.REQUEST_BYTES, "a request body")
    except Refusal as refusal:
        unread = refusal
    if choose_space is not None:
        name = choose_space(request, http.body)
    space, response = _respond(hub, name, http, unread)
    delivered = Delivered()
    if request.transport is not None:
        job = space.begin(http, request.raw_headers, response, request.transport)
        if response.steers:
            await space.settle()
        delivered.reusable = await Delivery(job, space, request, hub.ticker).play() and unread is None
    return delivered


def _respond(hub: Hub, name: str, http: HttpRequest, unread: Refusal | None) -> tuple[Space, Response]:
    try:
        space = hub.space(name)
    except Refusal as refusal:
        space = hub.spaces[ROOT]
        response = space.responder.refuse(http, refusal)
        return space, replace(response, journaled=False, note=f"{http.method} {http.path}: {refusal.message}")
    if unread is not None:
        return space, space.responder.refuse(http, unread)
    guard = partial(check_origin, http.headers, any_host=False)
    return space, space.responder.respond(http, ordinal=space.journal.arrived + 1, check_origin=guard)

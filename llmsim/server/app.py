"""Take a request to its space, and then to a control or to the scenario."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING
from urllib.parse import unquote

from llmsim import limits
from llmsim.pipeline.response import Response
from llmsim.pipeline.routing import means_to_generate
from llmsim.scenario.library import ScenarioSource, is_named, resolve
from llmsim.server.bursts import let_others_catch_up
from llmsim.server.collector import as_load
from llmsim.server.control.guard import check_origin
from llmsim.server.control.http import serve_control
from llmsim.server.delivery import Delivery
from llmsim.server.hub import ROOT, Hub
from llmsim.server.job import DISMISSAL
from llmsim.server.log import LOG
from llmsim.server.space import Space
from llmsim.server.transport.channel import Channel
from llmsim.server.workers import Work, aside
from llmsim.wire.http import HttpRequest, Refusal, is_retry

if TYPE_CHECKING:
    from aiohttp.web import Application

SPACE_HEADER = "x-llmsim-space"
_CHECK_ORIGIN = partial(check_origin, any_host=False)

Chooser = Callable[[HttpRequest], tuple[str, HttpRequest]]


def create_app(scenario: ScenarioSource = None) -> "Application":
    """An aiohttp application that serves a scenario: a bundled name, a path, a dict or a `Scenario`."""
    from llmsim.server.transport.hosted import application  # `aiohttp.web` is slow to import.

    try:
        hub = Hub(resolve(scenario), shared=is_named(scenario), owns_port=False)
    except Refusal as refusal:
        raise ValueError(refusal.message) from None
    return application(partial(handle, hub), on_shutdown=hub.hang_up)


async def handle(hub: Hub, channel: Channel, choose_space: Chooser | None = None) -> None:
    """`choose_space` takes a request with its body, and gives the space and the request to answer there."""
    name, http = _locate(channel.request)
    try:
        if http.path.startswith("/_llmsim") or (http.path == "/" and http.method == "DELETE"):
            await serve_control(hub, name, http, channel)
        else:
            await _serve(hub, name, http, channel, choose_space)
    except ConnectionError:  # The client left.
        pass
    except Exception as error:
        LOG.exception("llmsim has a bug: please report this traceback")
        hub.spaces.get(name, hub.spaces[ROOT]).traffic.complain(
            f"llmsim itself failed on {http.path}: {error!r}"
        )
        channel.abort()


def note_unreadable(hub: Hub, target: str, cause: str) -> None:
    """A POST that was refused before it could be read."""
    path = target.partition("?")[0]
    name, http = _locate(HttpRequest(method="POST", path=unquote(path), raw_path=path))
    hub.spaces.get(name, hub.spaces[ROOT]).note_stray(
        f"POST {http.path} was refused, as it is not HTTP that llmsim can read: {cause}",
        means_to_generate=means_to_generate("POST", http.path, b""),
    )


def _locate(http: HttpRequest) -> tuple[str, HttpRequest]:
    """The name of the request's space, and the request with its path within that."""
    if http.raw_path is not None and http.raw_path.startswith("/s/"):
        name, _, rest = http.raw_path[3:].partition("/")
        if name:
            return unquote(name), replace(http, path=f"/{unquote(rest)}", raw_path=f"/{rest}")
    return http.headers.get(SPACE_HEADER, ""), http


async def _serve(
    hub: Hub, name: str, http: HttpRequest, channel: Channel, choose_space: Chooser | None
) -> None:
    unread = None
    try:
        http.body = await channel.read_body(limits.REQUEST_BYTES, "a request body")
    except Refusal as refusal:
        unread = refusal
    if hub.leftovers and (key := hash((name, http.body))) in hub.leftovers:
        if is_retry(http.headers):
            channel.answer(400, *DISMISSAL)
            return
        hub.leftovers.remove(key)  # Any retry from now on is of this one.
    if choose_space is not None:
        name, http = choose_space(http)
    space, response = await _respond(hub, name, http, unread)
    work = None
    while (put_off := response.put_off) is not None:
        work = Work(partial(as_load, put_off.work))
        if not work.future.done():  # The request then takes its place in the journal, and waits.
            break
        response, work = put_off.finish(work.future.result()), None
    channel.connection.idle_timeout = space.responder.scenario.idle_timeout
    job = space.begin(http, response, channel)
    if response.steers:
        await space.settle()
    await Delivery(job, space, hub.ticker).play(work)


async def _respond(hub: Hub, name: str, http: HttpRequest, unread: Refusal | None) -> tuple[Space, Response]:
    while True:
        try:
            if name not in hub.spaces:
                await hub.get_ready(name)
            space = hub.space(name)
        except Refusal as refusal:
            space, note = hub.spaces[ROOT], f"{http.method} {http.path}: {refusal.message}"
            return space, replace(space.responder.refuse(http, refusal), journaled=False, note=note)
        responder = space.responder
        if responder.is_costly_to_read(http):
            read = await aside(partial(as_load, responder.read, http))
        else:
            await let_others_catch_up()
            read = responder.read(http)
            await let_others_catch_up()
        while space.setup.trial is not None and (unexamined := space.setup.trial.unexamined()):
            await aside(unexamined[0])
        # It counts as arriving only now. Under another scenario it must be read again.
        if hub.spaces.get(name) is space and space.responder is responder:
            break
    if space.outages.mode == "hang":
        return space, responder.leave_unanswered(read)
    if unread is not None:
        return space, responder.refuse(http, unread)
    ordinal = space.journal.arrived + 1
    return space, responder.begin(read, ordinal=ordinal, others=space.others, check_origin=_CHECK_ORIGIN)

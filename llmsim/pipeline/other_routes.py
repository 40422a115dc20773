"""Respond on a route that generates nothing, or to a request that a rule names only by its path."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

from llmsim.dialects.base import Dialect
from llmsim.dialects.calls import Call, find_endpoint
from llmsim.dialects.registry import DIALECTS
from llmsim.pipeline.deferred import Deferred
from llmsim.pipeline.matching import Entry, Rules, Subject
from llmsim.pipeline.playback import Playback
from llmsim.pipeline.replies import NO_REPLY, plain_answer, scripted_reply
from llmsim.pipeline.response import Response, awaiting, refused
from llmsim.pipeline.routing import route_hint
from llmsim.seeds import Seed
from llmsim.wire.http import Answer, Refusal, phrase

OriginCheck = Callable[[Mapping[str, str]], None]  # Takes a request's headers, and may raise a Refusal.


def by_path_rule(
    rules: Rules, dialect: Dialect, call: Call, seed: Seed, check_origin: OriginCheck | None = None
) -> Response | None:
    if not rules.names_route(call.http.path):
        return None
    entry = rules.match(Subject(call.http, None), seed)
    if entry is None:
        return None
    answer = partial(_on_other_route, dialect, call, seed, check_origin)
    return answer(entry) if entry.callback is None else awaiting(dialect, call, entry, None, answer)


def usual_response(dialect: Dialect, call: Call, check_origin: OriginCheck | None) -> Response:
    """What the route answers when no rule has a say."""
    method, path = call.http.method, call.http.path
    if method == "OPTIONS" and (answer := dialect.preflight(call)) is not None:
        return Response(playback=plain_answer(dialect, call, answer))
    act = _action(dialect, call, check_origin)
    if act is None and dialect.has_route(path):
        return refused(dialect, call, Refusal(405, f"{phrase(405)}: {method} {path}", "method"))
    if act is None:
        response = refused(dialect, call, Refusal(404, f"{phrase(404)}: {method} {path}", "path"))
        hint = route_hint(DIALECTS[call.scenario.dialect], path)
        return replace(response, note=f"{method} {path}: no such route. {hint}".strip())
    if _may_take_long(dialect, call):
        return Response(playback=Deferred(dialect, call, reply=NO_REPLY, act=act).weigh(is_large=True))
    try:
        steers = find_endpoint(dialect.steering_routes, method, path) is not None
        return Response(playback=plain_answer(dialect, call, act()), steers=steers)
    except Refusal as refusal:
        return refused(dialect, call, refusal)


def _may_take_long(dialect: Dialect, call: Call) -> bool:
    """True of the routes that embed, tokenise, or give metrics or a stored reply. Any thread can do that."""
    method, path = call.http.method, call.http.path
    if call.route is not None or find_endpoint(dialect.steering_routes, method, path) is not None:
        return False
    return method == "POST" or path == "/metrics" or call.speaks("responses")


def _action(dialect: Dialect, call: Call, check_origin: OriginCheck | None) -> Callable[[], Answer] | None:
    """What a route that generates nothing does for this request. None if there is no such route."""
    steering = find_endpoint(dialect.steering_routes, call.http.method, call.http.path)
    endpoint = steering or dialect.endpoint(call.http.method, call.http.path)
    if endpoint is None:
        return None

    def act() -> Answer:
        dialect.authorise(call)
        if steering is not None and check_origin is not None:
            check_origin(call.http.headers)
        return endpoint(call)

    return act


def _on_other_route(
    dialect: Dialect, call: Call, seed: Seed, check_origin: OriginCheck | None, entry: Entry
) -> Response:
    reply, act = entry.reply, _action(dialect, call, check_origin)
    playback: Playback
    if act is not None and reply.http.body is None and reply.http.status == 200:
        playback = Deferred(dialect, call, reply=reply, act=act)
        if _may_take_long(dialect, call):
            playback.weigh(is_large=True)
    else:
        playback = scripted_reply(dialect, call, reply, None)
    return Response(playback=playback, journaled=True, rule=entry.name, seed=seed)

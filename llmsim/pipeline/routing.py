"""Route a request, once. Later stages ask the `Call` for its protocol, and compare no paths."""

from difflib import get_close_matches
from functools import lru_cache
from typing import NamedTuple

from llmsim import jsonio
from llmsim.dialects.base import Dialect
from llmsim.dialects.registry import DIALECTS, PLAIN
from llmsim.protocols.protocol import Protocol
from llmsim.protocols.registry import PROTOCOLS
from llmsim.wire.routes import DEFAULT_PROTOCOL, ROUTES, Route, find_route, protocol_by_prefix


class Routed(NamedTuple):
    dialect: Dialect  # The one that answers.
    route: Route | None
    protocol: Protocol | None


@lru_cache(64)
def is_unknown(dialect: Dialect, path: str) -> bool:
    return not dialect.has_route(path)


@lru_cache(64)  # Nearly all requests go to the same few paths.
def route_request(dialect: Dialect, path: str, raw_path: str | None) -> Routed:
    route = find_route(path, raw_path)
    if route is not None and not (dialect.serves(route.protocol) and dialect.serves_path(path)):
        route = None
    name = protocol_by_prefix(path) if route is None else route.protocol
    if name is None or not (dialect.serves(name) and dialect.serves_path(path)):
        return Routed(dialect, None, None)
    if name not in dialect.encoders and (route is not None or PLAIN.has_route(path)):
        dialect = PLAIN
    return Routed(dialect, route, PROTOCOLS[name])


@lru_cache(64)
def route_hint(dialect: Dialect, path: str) -> str:
    """What was probably meant by a path that has no route. The first call imports every dialect."""
    if owners := [name for name, other in DIALECTS.items() if name and other.has_route(path)]:
        *others, last = [f"`dialect: {name}`" for name in owners]
        return f"It belongs to {', '.join(others)} and {last}." if others else f"It belongs to {last}."
    for meant in (f"/v1{path}", path.removeprefix("/v1")):
        if dialect.has_route(meant):
            return f"Did you mean {meant}? Check the client's base URL."
    return ""


def means_to_generate(method: str, path: str, body: bytes) -> bool:
    """Whether a request that reached no generation route was meant for one, unlike a probe or another API."""
    last = path.rstrip("/").rpartition("/")[2].rpartition(":")[2].lower()[:80]
    if method != "POST" or "token" in last:  # Those that count tokens take a conversation too.
        return False
    if find_route(path) is not None:
        return True
    endings = [route.rpartition("/")[2] for routes in ROUTES.values() for route in routes if "{" not in route]
    if get_close_matches(last, endings, n=1, cutoff=0.8) or any(ending in last for ending in endings):
        return True
    try:
        given = jsonio.loads(body)
    except ValueError:
        return False
    return isinstance(given, dict) and PROTOCOLS[DEFAULT_PROTOCOL].recognises(given)

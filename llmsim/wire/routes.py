"""The protocols' names and routes. They are down here so that a scenario can be checked against them."""

import re
from collections.abc import Mapping
from functools import cache
from typing import Literal, NamedTuple
from urllib.parse import unquote

# A route may have parameters, as in /v1/models/{model}:generate.
ROUTES: dict[str, tuple[str, ...]] = {
    "chat": ("/v1/chat/completions",),
    "completions": ("/v1/completions",),
    "messages": ("/v1/messages",),
    "responses": ("/v1/responses",),
    "generate": ("/generate",),
}
ProtocolName = Literal["chat", "completions", "messages", "responses", "generate"]  # For editors.
DEFAULT_PROTOCOL = "chat"
# Vercel's Anthropic client adds only this to the base URL, from which the official ones want /v1 left out.
ALIASES = {"/messages": "/v1/messages"}
# A rule names embeddings as it would a protocol, though nothing is generated there.
EMBEDDINGS, EMBEDDINGS_ROUTE = "embeddings", "/v1/embeddings"
# Other paths that start so generate nothing, yet their errors are in that protocol's shape.
_PREFIXES = {"/v1/messages": "messages", "/v1/responses/": "responses"}


class Route(NamedTuple):
    protocol: str
    parameters: Mapping[str, str]


def find_route(path: str, raw_path: str | None = None) -> Route | None:
    """The generation route of a decoded path. Parameters are cut from the raw one, as they may hold %2F."""
    path = ALIASES.get(path, path)
    for protocol, routes in ROUTES.items():
        for route in routes:
            if "{" not in route:
                if route == path:
                    return Route(protocol, {})
            elif found := _pattern(route).fullmatch(raw_path or path):
                return Route(protocol, {name: unquote(value) for name, value in found.groupdict().items()})
    return None


def protocol_by_prefix(path: str) -> str | None:
    return next((protocol for prefix, protocol in _PREFIXES.items() if path.startswith(prefix)), None)


@cache
def _pattern(route: str) -> re.Pattern[str]:
    return re.compile(re.sub(r"\\\{(\w+)\\\}", r"(?P<\1>[^/]+)", re.escape(route)))

"""docs/routes.md lists every route that a dialect serves, and no other."""

import re
from functools import cache
from itertools import product

import pytest

from llmsim.dialects.registry import DIALECTS
from llmsim.pipeline.idle_engine import IdleEngine
from llmsim.pipeline.responder import Responder
from llmsim.scenario.loading import load_scenario
from llmsim.tokens.tokenizer import Tokenizer
from llmsim.wire.http import HttpRequest
from llmsim.wire.routes import ALIASES, ROUTES
from tests.support.pages import ROOT

METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE")
NAME = "NAME"  # In place of each of a path's parameters.


def quoted(text):
    return re.findall(r"`([^`]+)`", text)


def dialects_in(text):
    """Reads "all", "all but `a`", or a list, in which "plain" is no dialect."""
    named = {*quoted(text), *[None] * ("plain" in text)}
    assert named <= set(DIALECTS), text
    return set(DIALECTS) - named if text.startswith("all") else named


def spelled_out(path):
    """`/{a,b}/MODEL` is `/a/x` and `/b/x`."""
    parts = re.split(r"\{(.*?)\}", re.sub(r"\b[A-Z]+\b", NAME, path))
    return map("".join, product(*(part.split(",") for part in parts)))


@cache
def documented():
    """Each dialect, method and path. A table with no column for the dialects has them in a line above."""
    found, above = set(), set()
    for line in (ROOT / "docs/routes.md").read_text("utf-8").splitlines():
        if line.startswith("Served in "):
            above = dialects_in(line.partition(".")[0])
        elif re.match(rf"\| ({'|'.join(METHODS)})\b", line):
            methods, paths, _, *own = line.strip("| ").split(" | ")
            paths = [one for path in quoted(paths) for one in spelled_out(path)]
            found.update(product(dialects_in(*own) if own else above, methods.split(", "), paths))
    return found


def paths_in_the_code():
    routes = {*ALIASES, *(route for routes in ROUTES.values() for route in routes)}
    for dialect in DIALECTS.values():
        routes.update(route for _, route in (*dialect.routes, *dialect.steering_routes))
    for route in routes:
        route = re.sub(r"\{\w+=([\w|-]+)\}", lambda words: f"<{words[1].replace('|', ',')}>", route)
        route = re.sub(r"\{.*?\}|\*", NAME, route)
        yield from spelled_out(route.replace("<", "{").replace(">", "}"))


def is_served(scenario, method, path):
    """A status cannot tell, since a route that is served may give a 404 too, as for an unknown id."""
    request = HttpRequest(method, path, body=b"{}", query="api-version=2025-03-01" * ("/v1/" not in path))
    refusal = Responder(scenario, IdleEngine(), Tokenizer()).respond(request, ordinal=1).refusal
    return refusal is None or refusal.cause not in ("path", "method")


@pytest.mark.parametrize("dialect", DIALECTS)
def test_the_page_has_exactly_the_routes_that_are_served(dialect):
    scenario = load_scenario({"dialect": dialect})
    paths = {*paths_in_the_code(), *(path for _, _, path in documented())}
    served = {route for route in product(METHODS, paths) if is_served(scenario, *route)}
    listed = {(method, path) for name, method, path in documented() if name == dialect}
    assert ("POST", "/v1/chat/completions") in served
    assert listed - served == set()
    # Ollama takes Gemini's `NAME:countTokens` for a model's name.
    assert {(method, path) for method, path in served - listed if method != "GET" or ":" not in path} == set()

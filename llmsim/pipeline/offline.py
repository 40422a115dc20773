"""The pipeline with no server: for `llmsim show`, sweeps and tests of the pure stages."""

from dataclasses import replace

from llmsim.jsonio import Json
from llmsim.pipeline.idle_engine import IdleEngine
from llmsim.pipeline.responder import Responder
from llmsim.pipeline.response import Response
from llmsim.protocols.building import ExampleRequest
from llmsim.protocols.registry import client_headers
from llmsim.scenario.schema import Scenario
from llmsim.tokens.huggingface import find_tokenizer


def respond(scenario: Scenario, path: str, body: Json, *, reused: bool = False) -> Response:
    """The response that a fresh server would give to a client of HTTP/1.0."""
    request = ExampleRequest(path, body)
    route = request.route
    headers = client_headers(scenario.api_key, None if route is None else route.protocol)
    http = replace(request.as_http(headers), chunked_replies=False, reused=reused or scenario.needs.reused)
    tokenizer = find_tokenizer(scenario.tokenizer, scenario.vocabulary)
    return Responder(scenario, IdleEngine(), tokenizer).respond(http, ordinal=1)

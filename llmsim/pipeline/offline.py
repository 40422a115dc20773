"""The pipeline with no server: for `llmsim show`, sweeps and tests of the pure stages."""

from collections.abc import Callable
from dataclasses import replace

from llmsim.dialects.calls import InFlight
from llmsim.jsonio import Json
from llmsim.pipeline.responder import Responder, Response
from llmsim.protocols.building import ExampleRequest
from llmsim.protocols.registry import client_headers
from llmsim.scenario.schema import Scenario
from llmsim.tokens.huggingface import find_tokenizer


class IdleEngine:
    paused: str | None = None
    dead = False
    load = (0, 0)

    def pause(self, in_flight: InFlight, mode: str | None = None) -> None:
        self.paused = mode or in_flight

    def resume(self) -> None:
        self.paused = None

    def die(self) -> None:
        self.dead = True

    def abort(self, chosen: Callable[[str], bool] | None = None) -> int:
        return 0

    def full(self) -> bool:
        return False

    def metrics_page(self) -> bytes:
        return b""


def respond(scenario: Scenario, path: str, body: Json) -> Response:
    """The response that a fresh server would give to a client of HTTP/1.0."""
    http = replace(
        ExampleRequest(path, body).as_http(client_headers(scenario.api_key)), chunked_replies=False
    )
    return Responder(scenario, IdleEngine(), find_tokenizer(scenario.tokenizer)).respond(http, ordinal=1)

"""The pipeline with no server: for `llmsim show`, sweeps and tests of the pure stages."""

from collections.abc import Callable
from typing import Any

from llmsim import jsonio
from llmsim.dialects.calls import InFlight
from llmsim.pipeline.responder import Responder, Response
from llmsim.scenario.schema import Scenario
from llmsim.wire.http import HttpRequest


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

    def metrics_page(self) -> bytes:
        return b""


def respond(scenario: Scenario, path: str, body: Any) -> Response:
    """The response that a fresh server would give, without chunk framing."""
    headers = {"content-type": "application/json", "anthropic-version": "2023-06-01"}
    if scenario.api_key:
        headers |= {"authorization": f"Bearer {scenario.api_key}", "x-api-key": scenario.api_key}
    data = body if isinstance(body, bytes) else jsonio.dumps(body)
    http = HttpRequest("POST", path, data, headers, chunked_replies=False)
    return Responder(scenario, IdleEngine()).respond(http, ordinal=1)

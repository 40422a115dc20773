"""What a dialect's routes are given: the request, the scenario, and the engine's controls."""

from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import parse_qsl

from llmsim.dialects.controls import EngineControls
from llmsim.dialects.storage import Storage
from llmsim.generation.request import Prompt
from llmsim.jsonio import Json
from llmsim.protocols.building import DEFAULT_MODEL
from llmsim.protocols.parsing import read_body
from llmsim.protocols.protocol import Protocol
from llmsim.scenario.schema import Scenario
from llmsim.seeds import Seed
from llmsim.tokens.tokenizer import Tokenizer
from llmsim.wire.http import Answer, HttpRequest
from llmsim.wire.routes import Route, parameters_in


@dataclass(slots=True)
class Call:
    """A request that has been routed."""

    http: HttpRequest
    route: Route | None  # Its generation route, whatever the method.
    protocol: Protocol | None  # That route's, or the one in whose shape another path is refused.
    scenario: Scenario
    tokenizer: Tokenizer
    engine: EngineControls
    storage: Storage
    ids: Seed

    @property
    def generates(self) -> bool:
        return self.route is not None and self.http.method == "POST"

    def speaks(self, protocol: str) -> bool:
        return self.protocol is not None and self.protocol.name == protocol

    @property
    def models(self) -> list[str]:
        return self.scenario.models or [DEFAULT_MODEL]

    @property
    def query(self) -> dict[str, str]:
        return dict(parse_qsl(self.http.query))

    def json(self) -> Json:
        return read_body(self.http.body)

    def measure(self, prompts: list[Prompt]) -> None:
        """Count each prompt's tokens, and spell out those given as ids."""
        context = self.scenario.context
        for prompt in prompts:
            if prompt.ids is None:
                prompt.tokens = prompt.count(self.tokenizer, context)
            else:
                prompt.tokens, prompt.text = len(prompt.ids), self.tokenizer.decode(prompt.ids[:context])


Endpoint = Callable[[Call], Answer]
Endpoints = dict[tuple[str, str], Endpoint]  # By method and path, which may have parameters, or end in `*`.


def find_endpoint(endpoints: Endpoints, method: str, path: str) -> Endpoint | None:
    found = endpoints.get((method, path)) or endpoints.get((method, f"{path.rpartition('/')[0]}/*"))
    fitting = (key for key in endpoints if key[0] == method and parameters_in(key[1], path) is not None)
    return found or next(map(endpoints.get, fitting), None)

"""Keep a scenario's dialect from refusing a gateway's request.

The dialect is there for the shape of its replies. A router for another engine adds that engine's fields, and
leaves out a hosted API's headers, and neither says anything of how it treats the reply.
"""

from collections.abc import Mapping

from llmsim import jsonio
from llmsim.jsonio import Json
from llmsim.pipeline.offline import respond
from llmsim.protocols.building import Changes
from llmsim.protocols.parsing import read_body
from llmsim.protocols.registry import PROTOCOLS, client_headers
from llmsim.scenario.schema import Scenario
from llmsim.wire.http import HttpRequest, Refusal
from llmsim.wire.routes import find_route


def acceptable(request: HttpRequest, scenario: Scenario) -> tuple[Mapping[str, str], bytes]:
    """The request's headers with those that the dialect asks for, and its body less the keys it refuses."""
    headers = client_headers(None) | {name.lower(): value for name, value in request.headers.items()}
    route = find_route(request.path, request.raw_path)
    path = f"{request.raw_path or request.path}?{request.query}"

    def is_refused(body: Json) -> bool:
        return respond(scenario, path, body).refusal is not None

    try:
        body = read_body(request.body)
    except Refusal:
        return headers, request.body
    if route is None or not is_refused(body):
        return headers, request.body
    protocol = PROTOCOLS[route.protocol]
    essential = protocol.amend(protocol.build(), Changes(stream=False)).body
    kept = {key: value for key, value in body.items() if key in essential}
    if is_refused(kept):
        return headers, request.body
    for _ in range(2):  # A key may be refused only for lack of a later one.
        for key, value in body.items():
            if key not in kept and not is_refused(kept | {key: value}):
                kept[key] = value
    return headers, jsonio.dumps(kept)

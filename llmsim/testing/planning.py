"""How long the reply is that `llmsim_cuts` plans its cuts for."""

from llmsim.jsonio import Json
from llmsim.pipeline.examples import changed, example_of
from llmsim.pipeline.offline import respond
from llmsim.pipeline.response import Response
from llmsim.protocols.building import Changes
from llmsim.scenario.schema import Rule, Scenario, When
from llmsim.wire.routes import ROUTES, find_route
from llmsim.wire.steps import AwaitRelease, Wait, Write

_MOST_PLACES = 20_000


def planned_length(scenario: Scenario, unit: str, protocol: str | None, request: Json | None) -> int:
    """In frames or bytes. Raises ValueError if there is no reply to cut."""
    if request:
        return _length(respond(scenario, example_of(scenario, protocol).path, request), unit)
    return max([_length(reply, unit) for reply in _likely_replies(scenario, protocol)])


def _likely_replies(scenario: Scenario, protocol: str | None) -> list[Response]:
    """The stream for the scenario's example. A recording may have none, and then each rule's counts."""
    usual = respond(scenario, *changed(example_of(scenario, protocol), Changes(stream=True)))
    is_unmatched = usual.refusal is not None and usual.refusal.cause == "unmatched"
    http = usual.playback.reply.http
    if not (is_unmatched or (http.body is not None and http.status >= 400)):
        return [usual]
    found = [_reply_of(rule, scenario, protocol) for rule in scenario.rules if rule.when.sees_generation]
    return [*filter(None, found)] or [usual]


def _reply_of(rule: Rule, scenario: Scenario, protocol: str | None) -> Response | None:
    """None if the rule is for another protocol."""
    route = None if rule.when.path is None else find_route(rule.when.path)
    named = [route.protocol] if route else [name for name in rule.when.protocol or () if name in ROUTES]
    if protocol and named and protocol not in named:
        return None
    example = example_of(scenario, protocol or next(iter(named), None))
    changes = Changes(stream=rule.when.stream is not False, max_tokens=scenario.context // 2)
    for_any = rule.model_copy(update={"when": When.model_construct()})
    return respond(scenario.model_copy(update={"rules": [for_any]}), *changed(example, changes))


def _length(response: Response, unit: str) -> int:
    if response.refusal is not None:
        raise ValueError(f"llmsim_cuts has no reply to cut. Give it request=. {response.refusal.message}")
    count = 0
    for step in response.playback:
        if isinstance(step, AwaitRelease) or (isinstance(step, Wait) and step.endless):
            raise ValueError(
                "llmsim_cuts needs a reply that ends by itself: remove the hold or endless stall"
            )
        if isinstance(step, Write):
            count += (
                len(step.data)
                if unit == "byte"
                else sum(len(label.sizes) for label in step.labels if label.continues is None)
            )
        if count > _MOST_PLACES:
            raise ValueError(f"the reply has over {_MOST_PLACES:,} {unit}s to cut at: use a shorter one")
    return count

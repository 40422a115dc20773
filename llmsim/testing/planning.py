"""The replies by which `llmsim_cuts` plans, when it is given no request."""

from llmsim.pipeline.examples import changed, example_of
from llmsim.pipeline.offline import respond
from llmsim.pipeline.response import Response
from llmsim.protocols.building import Changes
from llmsim.scenario.schema import Rule, Scenario, When
from llmsim.wire.routes import ROUTES, find_route


def planned_replies(scenario: Scenario, protocol: str | None) -> list[Response]:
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

"""The controls for the scenario. While they work aside, others may change or remove the space."""

import json
from functools import partial

from llmsim.jsonio import Json
from llmsim.judging.idle_keys import TopLevel, idle_in_rule
from llmsim.judging.idle_metrics import idle_metrics
from llmsim.scenario.failures import outages
from llmsim.scenario.loading import load_rule, load_scenario
from llmsim.scenario.metrics import ScriptedMetrics
from llmsim.scenario.schema import Rule, Scenario
from llmsim.server.control.order import Order
from llmsim.server.control.outages import check_way_back
from llmsim.server.log import warn_once
from llmsim.server.prepared import Prepared, aside_if_large, name_faults
from llmsim.tokens.tokenizer import Tokenizer
from llmsim.values import as_data
from llmsim.wire.http import Refusal
from llmsim.wire.outage import Outage


async def get_scenario(order: Order) -> Json:
    scenario, scripted = order.space.responder.scenario, order.space.metrics.scripted
    data = await aside_if_large(partial(as_data, scenario), scenario)
    return data | ({} if scripted is None else {"metrics": dict(scripted)})


async def put_scenario(order: Order) -> Json:
    hub, name, scenario = order.hub, order.space_name, await order.scenario()
    shared = order.flag("shared") or "name" in order.query
    if name in hub.spaces:
        prepared = await hub.spaces[name].setup.prepare(scenario)
    else:
        prepared = await aside_if_large(partial(Prepared, scenario), scenario)
    check_way_back(order, prepared.outages)
    if name in hub.spaces or hub.named(name) is not None:
        order.space.load(prepared, shared=shared)
    else:
        hub.add(name, prepared, shared=shared)
    return {"status": "ok"}


async def add_rule(order: Order) -> Json:
    """A rule is checked against the scenario that it joins, so again if that was replaced meanwhile."""
    while True:
        scenario, tokenizer = order.space.setup.rules.scenario, order.space.responder.tokenizer
        load = partial(_rule, order.body, scenario, tokenizer)
        rule, warnings, its_outages = await aside_if_large(load, order.body, scenario)
        if order.space.setup.rules.scenario is scenario:
            check_way_back(order, its_outages)
            return {"name": order.space.add_rule(rule, warnings, order.callback).name}


def _rule(given: object, scenario: Scenario, tokenizer: Tokenizer) -> tuple[Rule, list[str], set[Outage]]:
    rule = load_rule(given, tokenizer)
    name_faults(rule)
    return rule, idle_in_rule(rule, TopLevel(scenario)), outages(rule)


async def put_metrics(order: Order) -> Json:
    """Replace the scenario's `metrics`, and nothing else of it."""
    load = partial(_metrics, order.body, order.space.responder.scenario)
    scripted, warnings = await aside_if_large(load, order.body)
    space = order.space
    space.metrics.scripted = scripted
    warn_once(space.name, space.traffic, warnings)
    return {"status": "ok"}


def _metrics(given: object, scenario: Scenario) -> tuple[ScriptedMetrics, list[str]]:
    if isinstance(given, bytes):
        try:
            given = json.loads(given)  # Unlike jsonio, it takes the NaN that Python's clients write.
        except (ValueError, RecursionError):
            example = '{"vllm:num_requests_waiting": 3}'
            raise Refusal(400, f"the body is not JSON: send a map such as {example}, or {{}}") from None
    scripted = load_scenario({"metrics": given}).metrics
    return scripted, [*idle_metrics(scripted, scenario)]


async def reset(order: Order) -> Json:
    while True:
        scenario, sweep = order.space.starting[0], order.space.setup.sweep
        prepare = partial(Prepared, scenario, None, sweep)
        prepared = await aside_if_large(prepare, scenario, sweep and sweep.case)
        if order.space.starting[0] is scenario:  # --watch may have replaced it.
            order.space.reset(prepared)
            return {"status": "ok"}

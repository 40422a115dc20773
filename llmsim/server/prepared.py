"""What takes time to work out from a scenario. That can be done aside, and a space then switches at once."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from llmsim.judging.idle_keys import idle_in_scenario
from llmsim.judging.sweep import Sweep
from llmsim.pipeline.cases.overlay import Overlay, Schedule
from llmsim.pipeline.cases.recipes import joined
from llmsim.pipeline.matching import Rules
from llmsim.scenario.failures import faults_in, outages
from llmsim.scenario.portions import is_small
from llmsim.scenario.schema import Reply, Scenario
from llmsim.server.collector import as_load
from llmsim.server.workers import aside
from llmsim.tokens.huggingface import find_tokenizer
from llmsim.tokens.tokenizer import Tokenizer

T = TypeVar("T")


async def aside_if_large(function: Callable[[], T], *inputs: Any) -> T:
    """Small inputs stay on the loop, so that a test's fixture pays for no other thread."""
    return function() if is_small(*inputs) else await aside(partial(as_load, function))


class Prepared:
    """A scenario that is ready to come into force, once: its rules have counters."""

    def __init__(
        self, scenario: Scenario, built_in: Tokenizer | None = None, sweep: Sweep | None = None
    ) -> None:
        """`built_in` and `sweep` are those of the space, if it keeps them."""
        self.scenario = scenario
        self.tokenizer = _tokenizer(scenario, built_in)
        self.rules = Rules(scenario, self.tokenizer)
        self.warnings = idle_in_scenario(scenario)
        self.outages = outages(scenario)
        if scenario.tokenizer is None:
            built_in = self.tokenizer
        self.case = None if sweep is None else PreparedCase(sweep, self.rules, built_in)
        name_faults(scenario)


class PreparedCase:
    """A sweep's case over these rules. `schedule` is a trial's."""

    def __init__(
        self, sweep: Sweep, rules: Rules, built_in: Tokenizer | None, schedule: Schedule | None = None
    ) -> None:
        self._sweep, self._rules = sweep, rules
        self.scenario = joined(rules.scenario, sweep.case, spared=schedule == "never")
        self.tokenizer = _tokenizer(self.scenario, built_in)
        self.overlay = Overlay(
            sweep.case,
            rules,
            self.tokenizer,
            schedule or sweep.schedule,
            judged=schedule is not None,
            obstacle=sweep.obstacle,
        )

    def is_for(self, sweep: Sweep, rules: Rules) -> bool:
        return self._sweep is sweep and self._rules is rules


def name_faults(reply: Reply) -> None:
    """Each fault keeps its summary, which a reply that ends would otherwise work out on the loop."""
    if (faults := faults_in(reply)) and not is_small(faults):
        for fault in faults:
            _ = fault.summary


def _tokenizer(scenario: Scenario, built_in: Tokenizer | None) -> Tokenizer:
    if scenario.tokenizer is None and built_in is not None and built_in.vocabulary == scenario.vocabulary:
        return built_in
    return find_tokenizer(scenario.tokenizer, scenario.vocabulary)

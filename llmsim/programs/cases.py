"""Which of the bundled scenarios a check has, and how each is fitted to the program."""

from collections.abc import Collection
from dataclasses import dataclass

from llmsim.judging.patterns import matches
from llmsim.pipeline.answering import callable_tools
from llmsim.pipeline.cases.needs import NEEDS_TOOLS, unmet_need, wrong_connection
from llmsim.programs.first_run import FirstRun
from llmsim.programs.marking import with_marked_reasoning, with_marked_text
from llmsim.programs.runner import CheckError
from llmsim.scenario import library
from llmsim.scenario.schema import Scenario
from llmsim.values import suggest


@dataclass(frozen=True, kw_only=True)
class ProgramCase:
    name: str
    scenario: Scenario
    own: Scenario  # It is laid over this.
    unmet: str | None  # Why the program's requests cannot show it.
    # How many of them it fits. None if it changes the conversation, so that only a run can tell.
    fitting: int | None


def chosen(edition: int, only: Collection[str]) -> dict[str, Scenario]:
    """The scenarios that have one of these names or tags. Raises CheckError for one that none has."""
    scenarios, newest = library.edition(edition), library.edition(library.EDITION)
    for pattern in only:
        if not _named(scenarios, [pattern]):
            known = dict.fromkeys([*scenarios, *(tag for one in scenarios.values() for tag in one.tags)])
            hint = f"it is not in edition {edition}" if _named(newest, [pattern]) else suggest(pattern, known)
            raise CheckError(f"--only {pattern:.80} is no scenario's name or tag: {hint}")
    return _named(scenarios, only) if only else scenarios


def _named(scenarios: dict[str, Scenario], patterns: Collection[str]) -> dict[str, Scenario]:
    return {
        name: scenario
        for name, scenario in scenarios.items()
        if any(matches(word, pattern) for word in (name, *scenario.tags) for pattern in patterns)
    }


def fitted_case(name: str, scenario: Scenario, first: FirstRun) -> ProgramCase:
    own, keeps_text = first.own, scenario.needs.own_answer and bool(scenario.text) and first.takes_any_text
    if keeps_text:
        own, scenario = Scenario.model_construct(), with_marked_text(scenario)
    calls_tools = scenario.needs.tools or bool(scenario.calls)
    unmet = [
        unmet_need(scenario, request, has_own_answer=not keeps_text)
        or wrong_connection(scenario, exchange.http_version, reused=exchange.reused)
        or (NEEDS_TOOLS if calls_tools and not callable_tools(request) else None)
        for request, exchange in zip(first.requests, first.exchanges, strict=True)
    ]
    return ProgramCase(
        name=name,
        scenario=with_marked_reasoning(scenario),
        own=own,
        unmet=None if None in unmet else unmet[0],
        fitting=None if calls_tools or keeps_text else unmet.count(None),
    )

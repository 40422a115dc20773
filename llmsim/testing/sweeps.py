"""The cases of the `llmsim_sweep` and `llmsim_cuts` markers, and whether each one proved anything."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from llmsim.journal import Exchange
from llmsim.jsonio import Json
from llmsim.judging.sweep import no_place
from llmsim.protocols.registry import PROTOCOLS
from llmsim.scenario import library
from llmsim.scenario.failures import failure_keys
from llmsim.scenario.library import ScenarioSource, resolve, scenario_files, tagged
from llmsim.scenario.loading import load_file
from llmsim.scenario.schema import Scenario
from llmsim.testing.planning import planned_length
from llmsim.testing.report import describe
from llmsim.values import suggest
from llmsim.wire.routes import DEFAULT_PROTOCOL

WAYS = ("clean", "close", "reset")
_GRACE = "5ms"  # A tenth of the default, since a sweep of bytes has thousands of breaks.
_HANGS = "this reply never ends by itself: use llmsim.check, or sweep the tag `hangs`"

Overruling = tuple[Literal["failed", "skipped"], str]


@dataclass(kw_only=True)
class SweepCase:
    id: str
    scenario: Scenario  # What is laid over the test's own.
    own: Scenario | None = None  # In place of the test's own.
    only_checked: bool = False  # Only `check` meets the failure, since nothing else could end it.
    newer: list[str] = field(default_factory=list)  # What later editions would add to this sweep.

    def outcome(
        self, reported: str, journal: list[Exchange], traffic: Json, *, was_checked: bool
    ) -> Overruling | None:
        """What becomes of a test that was reported so, if not that. `traffic` is the server's account."""
        if reported == "passed" and (shortfall := self.shortfall(journal, was_checked=was_checked)):
            return "failed", shortfall
        if was_checked:
            return None
        if self.only_checked:
            return "skipped", _HANGS
        if journal and not traffic["applicable"] and traffic["unmet"]:
            return "skipped", traffic["unmet"]
        if reported != "passed":
            return None
        if all(exchange.rule is None for exchange in journal):
            why = "llmsim refused every request." if journal else describe(journal, traffic["strays"])
            return "failed", f"The sweep tested nothing. {why}"
        if traffic["unmet"]:
            return "skipped", traffic["unmet"]
        return ("skipped", no_place(journal[0].unfired[0])) if all(one.unfired for one in journal) else None

    def shortfall(self, journal: list[Exchange], *, was_checked: bool) -> str | None:
        """What the sweep claims to cover and does not."""
        return None


@dataclass(kw_only=True)
class LastCut(SweepCase):
    """The cut behind the whole reply. It finds out how long the reply to the test's own request is."""

    unit: str
    planned: int

    def shortfall(self, journal: list[Exchange], *, was_checked: bool) -> str | None:
        sizes = [len(one.frames if self.unit == "frame" else one.sent_bytes) for one in journal]
        longest = max(sizes if was_checked else sizes[:1], default=0)
        if longest > self.planned:
            return (
                f"The sweep planned for {self.planned} {self.unit}s, and this test's reply has {longest}. "
                "Give llmsim_cuts the test's scenario, and its protocol= or its JSON body as request=."
            )
        return None


def sweep(
    tags: str | Iterable[str] = (),
    without: str | Iterable[str] = (),
    *,
    edition: int | None = None,
    folder: Path | None = None,
) -> list[SweepCase]:
    wanted, unwanted = ([given] if isinstance(given, str) else list(given) for given in (tags, without))
    if folder is None:
        scenarios, pinned = (
            library.edition(library.EDITION),
            library.edition(1 if edition is None else edition),
        )
    else:
        scenarios = {name: _with_needs(load_file(path)) for name, path in scenario_files(folder).items()}
        pinned = {name: one for name, one in scenarios.items() if edition is None or one.edition <= edition}
    left_out = {name for tag in unwanted for name in tagged([tag], scenarios)}
    names = [name for name in tagged(wanted, scenarios) if name not in left_out]
    newer = [name for name in names if name not in pinned and folder is None]
    cases = [
        SweepCase(
            id=name,
            scenario=pinned[name],
            only_checked="hangs" in pinned[name].tags and "hangs" not in wanted,
            newer=newer,
        )
        for name in names
        if name in pinned
    ]
    if not cases:
        where = "bundled scenario" if folder is None else f"scenario in {folder}"
        hint = f": edition={library.EDITION} has some" * bool(newer)
        raise ValueError(f"no {where} has all of the tags {wanted} and none of {unwanted}{hint}")
    return cases


def _with_needs(case: Scenario) -> Scenario:
    """A case that fails only on a used connection needs one, or a client with no pool would pass untested."""
    failing = [rule for rule in case.rules if failure_keys(rule)]
    if failure_keys(case) or not failing or not all(rule.when.reused for rule in failing):
        return case
    return case.model_copy(update={"needs": case.needs.model_copy(update={"reused": True})})


def cuts(
    scenario: ScenarioSource = None,
    every: str = "frame",
    protocol: str | None = None,
    request: dict[str, Any] | None = None,
) -> list[SweepCase]:
    for given, known in ((every, ("frame", "byte")), (protocol or DEFAULT_PROTOCOL, PROTOCOLS)):
        if given not in known:
            raise ValueError(f"llmsim_cuts does not know {given!r}: {suggest(given, known)}")
    loaded = resolve(scenario)
    count = planned_length(loaded, every, protocol, request)
    cases = []
    for way in WAYS:
        for place in ("headers", *(f"{every} {number}" for number in range(1, count))):
            cases.append(
                SweepCase(id=f"{way}-after-{place.replace(' ', '-')}", scenario=_cut(way, place), own=loaded)
            )
        last = _cut(way, f"{every} -1")
        cases.append(
            LastCut(id=f"{way}-after-last-{every}", scenario=last, own=loaded, unit=every, planned=count)
        )
    return cases


def _cut(way: str, place: str) -> Scenario:
    cut = {"cut": way, "after": place} | ({} if way == "clean" else {"grace": _GRACE})
    return Scenario.model_validate({"faults": cut})

"""The cases of the `llmsim_sweep` and `llmsim_cuts` markers, and whether each one proved anything."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from llmsim.journal import Exchange
from llmsim.pipeline.examples import changed, example_of, written_for
from llmsim.pipeline.offline import respond
from llmsim.pipeline.responder import Response
from llmsim.protocols.building import Changes, ExampleRequest
from llmsim.protocols.registry import PROTOCOLS
from llmsim.scenario.library import ScenarioSource, bundled, resolve, tagged
from llmsim.scenario.writing import to_yaml
from llmsim.values import as_data, suggest
from llmsim.wire.routes import DEFAULT_PROTOCOL
from llmsim.wire.steps import AwaitRelease, Wait, Write

WAYS = ("clean", "close", "reset")
_GRACE = "5ms"  # A tenth of the default, since a sweep of bytes has thousands of breaks.
_MOST_PLACES = 20_000
_HANGS = "this reply never ends by itself: sweep the tag `hangs`, with a client that has a timeout"
_PROSE = ("description", "symptom", "source", "tags", "example")


@dataclass
class SweepCase:
    id: str
    data: dict[str, Any]
    skip: str | None = None
    protocol: str | None = None  # The only one on which it makes sense.

    @cached_property
    def strict(self) -> bool:
        """A client that gives up leaves `times` unspent, and giving up is a fair answer to a sweep."""
        return all("times" not in rule for rule in self.data.get("rules", ()))

    def recipe(self) -> str:
        """The scenario, to save as a file."""
        return to_yaml({key: value for key, value in self.data.items() if key not in _PROSE})

    def misfit(self, journal: list[Exchange]) -> str | None:
        if self.protocol and journal and all(one.protocol != self.protocol for one in journal):
            return f"this scenario is written for the protocol {self.protocol}"
        return None

    def missed(self, journal: list[Exchange]) -> str | None:
        """Why this case never met the client, if so."""
        if all(exchange.unfired for exchange in journal):
            return f"{{{journal[0].unfired[0]}}} has no place in the reply to this test's request"
        return None

    def shortfall(self, journal: list[Exchange]) -> str | None:
        """What the sweep claims to cover and does not."""
        return (
            None
            if journal
            else "No request arrived, so the sweep tested nothing. Is the client's URL llmsim's?"
        )


@dataclass
class LastCut(SweepCase):
    """The cut behind the whole reply. It finds out how long the reply to the test's own request is."""

    unit: str = "frame"
    planned: int = 0

    def shortfall(self, journal: list[Exchange]) -> str | None:
        sizes = [len(one.frames if self.unit == "frame" else one.sent_bytes) for one in journal]
        if sizes and sizes[0] > self.planned:
            return (
                f"The sweep planned for {self.planned} {self.unit}s, and this test's reply has "
                f"{sizes[0]}. Give llmsim_cuts the test's protocol=, or its JSON body as request=."
            )
        return super().shortfall(journal)


def sweep(tags: str | Iterable[str] = (), without: str | Iterable[str] = ()) -> list[SweepCase]:
    wanted, unwanted = ([given] if isinstance(given, str) else list(given) for given in (tags, without))
    left_out = {name for tag in unwanted for name in tagged([tag])}
    names = [name for name in tagged(wanted) if name not in left_out]
    if not names:
        raise ValueError(f"no bundled scenario has all of the tags {wanted} and none of {unwanted}")
    cases = []
    for name in names:
        scenario = bundled(name)
        skip = _HANGS if "hangs" in scenario.tags and "hangs" not in wanted else None
        cases.append(SweepCase(name, as_data(scenario), skip, written_for(scenario)))
    return cases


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
    example = example_of(loaded, protocol)
    planned = ExampleRequest(example.path, request) if request else changed(example, Changes(stream=True))
    count = _length(respond(loaded, *planned), every)
    data, cases = as_data(loaded), []
    for way in WAYS:
        for place in ("headers", *(f"{every} {number}" for number in range(1, count))):
            cases.append(SweepCase(f"{way}-after-{place.replace(' ', '-')}", _with_cut(data, way, place)))
        last = _with_cut(data, way, f"{every} -1")
        cases.append(LastCut(f"{way}-after-last-{every}", last, unit=every, planned=count))
    return cases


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


def _with_cut(reply: dict[str, Any], way: str, place: str) -> dict[str, Any]:
    cut = {"cut": way, "after": place} | ({} if way == "clean" else {"grace": _GRACE})
    changed = reply | {"faults": [*reply.get("faults", ()), cut]}
    if "rules" in reply:  # A rule's own faults replace those of the top level.
        changed["rules"] = [
            _with_cut(rule, way, place) if "faults" in rule else rule for rule in reply["rules"]
        ]
    return changed

"""An order: one call of a control."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from math import isfinite
from typing import Any

from llmsim.pipeline.matching import Callback
from llmsim.scenario.loading import load_scenario
from llmsim.scenario.schema import Scenario
from llmsim.server.hub import Hub
from llmsim.server.prepared import aside_if_large
from llmsim.server.space import Space
from llmsim.server.transport.channel import Channel
from llmsim.wire.http import Refusal

_TIMEOUT = 5.0


@dataclass(slots=True)
class Order:
    """A call of a control. In process, `body` may be a scenario or a rule that is already loaded."""

    hub: Hub
    space_name: str
    query: Mapping[str, str]
    body: Any = b""
    name: str = ""  # The part of the path that varies.
    callback: Callback | None = None  # A new rule's. Nothing that comes over HTTP can set it.
    channel: Channel | None = None  # Which awaits the answer, if it came over HTTP.

    @property
    def space(self) -> Space:
        return self.hub.space(self.space_name)

    def count(self, key: str, default: int) -> int:
        given = self.query.get(key, str(default))
        if not (given.isascii() and given.isdecimal() and len(given) < 16):
            raise Refusal(400, f"`{key}` is a whole number from 0, not {given!r:.60}")
        return int(given)

    @property
    def timeout(self) -> float:
        return self.seconds("timeout", _TIMEOUT)

    def seconds(self, key: str, default: float) -> float:
        try:
            seconds = float(self.query.get(key, default))
        except ValueError:
            seconds = -1
        if seconds < 0 or not isfinite(seconds):
            raise Refusal(400, f"`{key}` is a number of seconds, not {self.query[key]!r:.60}")
        return seconds

    def flag(self, key: str) -> bool:
        if (given := self.query.get(key, "false").lower()) not in ("true", "false"):
            raise Refusal(400, f"`{key}` is true or false, not {given!r:.60}")
        return given == "true"

    async def scenario(self) -> Scenario:
        """The one in the body, or the one that the query names."""
        hub, name = self.hub, self.query.get("name")
        if isinstance(self.body, Scenario):
            hub.trust(self.body)
            return hub.with_options(self.body)
        if name is None:
            load = partial(load_scenario, self.body, "scenario", hub.tokenizer)
            return hub.with_options(await aside_if_large(load, self.body))
        if self.body.strip():
            raise Refusal(400, "send a scenario or name one, not both")
        known = hub.named(name)
        if known is None:
            raise Refusal(400, f"no scenario is known as `{name:.80}`: {hub.hint(name)}")
        return known

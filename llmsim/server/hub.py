"""A server's spaces, and the settings that they share."""

from collections.abc import Iterable, Mapping
from functools import partial
from itertools import count

from llmsim import limits
from llmsim.scenario.library import bare_name, bundled, bundled_files, nearest
from llmsim.scenario.portions import is_small
from llmsim.scenario.schema import Scenario
from llmsim.server.clock import Ticker
from llmsim.server.collector import let_go
from llmsim.server.journal.ledger import Ledger
from llmsim.server.log import finish_log, warn
from llmsim.server.outages import Gate
from llmsim.server.prepared import Prepared, aside_if_large
from llmsim.server.space import Space
from llmsim.tokens.huggingface import find_tokenizer
from llmsim.tokens.tokenizer import Tokenizer
from llmsim.wire.http import Refusal
from llmsim.wire.outage import Outage

ROOT = ""
_NAME_LENGTH = 200


class Hub:
    def __init__(
        self,
        scenario: Scenario,
        known: Mapping[str, Scenario] | None = None,
        *,
        shared: bool = True,
        dialect: str | None = None,
        replica: str | None = None,
        token: str | None = None,
        journal_length: int = limits.JOURNAL_LENGTH,
        owns_port: bool = True,
    ) -> None:
        """`known` are scenarios that can be asked for by name, as the bundled ones can."""
        self.token, self.owns_port = token, owns_port
        self.gate: Gate | None = None  # While it is served on a port of its own.
        self.ticker = Ticker()
        self.connections = 0  # Accepted so far.
        self.connection_numbers = count(1)  # They never start over, as a connection can outlive a test.
        self.spaces: dict[str, Space] = {}
        # What earlier tests' clients may send again: hashes of a space's name and a body.
        self.leftovers: set[int] = set()
        self.known: dict[str, Scenario] = {}
        self.journal_length = journal_length
        # The scenario keys that the command line gives.
        self._options = {key: value for key, value in (("dialect", dialect), ("replica", replica)) if value}
        self.ledger = Ledger()
        self._tokenizers: dict[str | None, Tokenizer] = {None: find_tokenizer(None)}
        for name, named in (known or {}).items():
            self.launch(name, named)
        self.launch(ROOT, scenario, shared=shared)

    def launch(self, name: str, scenario: Scenario, *, shared: bool = True) -> None:
        """Take a file that the server was launched with. Any but the root starts on first use."""
        scenario = self._as_launched(name, scenario)
        if name == ROOT:
            self.create(name, scenario, shared=shared)

    async def launch_again(self, name: str, scenario: Scenario) -> None:
        """Take such a file once more, and start its space anew."""
        scenario = self._as_launched(name, scenario)
        if name not in self.spaces:
            return
        prepared = await self.spaces[name].setup.prepare(scenario)
        if why := self._why_not_play(name, prepared.outages):
            warn(name, f"The scenario in force stays, as the new one has `down: refuse`, and {why}.")
        elif name in self.spaces:
            self.spaces[name].starting = scenario, True
            self.spaces[name].load(prepared, shared=True)

    def _as_launched(self, name: str, scenario: Scenario) -> Scenario:
        self.trust(scenario)
        if self._options:
            scenario = scenario.model_copy(update=self._options)
        if name != ROOT:
            self.known[name] = scenario
        return scenario

    def trust(self, scenario: Scenario) -> None:
        """Allow the tokenizer of a scenario that did not come over HTTP."""
        self._tokenizers[scenario.tokenizer] = find_tokenizer(scenario.tokenizer)

    def tokenizer(self, name: str | None) -> Tokenizer:
        """For scenarios sent over HTTP, which must not make the server read or download anything."""
        if name not in self._tokenizers:
            fix = "start the server with a scenario that has it"
            raise ValueError(f"{name!r:.80} was not loaded at launch: {fix}")
        return self._tokenizers[name]

    def with_options(self, scenario: Scenario) -> Scenario:
        """`--dialect` and `--replica` are the defaults of the scenarios that come after the launch."""
        unset = {key: value for key, value in self._options.items() if getattr(scenario, key) is None}
        return scenario.model_copy(update=unset) if unset else scenario

    def named(self, name: str) -> Scenario | None:
        for candidate in (name, bare_name(name)):
            if candidate in self.known:
                return self.known[candidate]
            if candidate in bundled_files():
                return self.with_options(bundled(candidate))
        return None

    def hint(self, name: str) -> str:
        return nearest(name, [*self.known, *bundled_files()])

    def space(self, name: str) -> Space:
        """The space of that name. One that is named for a known scenario starts on first use."""
        if name in self.spaces:
            return self.spaces[name]
        scenario = self.named(name)
        if scenario is None:
            fix = f"make it with PUT /s/NAME/_llmsim/scenario, or name a known scenario ({self.hint(name)})"
            raise Refusal(404, f"llmsim: there is no space `{name:.80}`: {fix}", "path")
        return self.create(name, scenario, shared=True)

    async def get_ready(self, name: str) -> None:
        """If `space` would have to start one from a large file, do that aside."""
        while name not in self.spaces and (scenario := self._launched(name)) and not is_small(scenario):
            prepared = await aside_if_large(partial(Prepared, scenario), scenario)
            if name not in self.spaces and self._launched(name) is scenario:
                self.add(name, prepared, shared=True)

    def _launched(self, name: str) -> Scenario | None:
        return self.known.get(name) or self.known.get(bare_name(name))

    def create(self, name: str, scenario: Scenario, *, shared: bool) -> Space:
        return self.add(name, Prepared(scenario), shared=shared)

    def add(self, name: str, prepared: Prepared, *, shared: bool) -> Space:
        if len(name) > _NAME_LENGTH or "/" in name or not name.isprintable():
            raise Refusal(400, f"a space's name is up to {_NAME_LENGTH} printable characters, with no slash")
        if len(self.spaces) > limits.SPACES:  # The root is not counted.
            raise Refusal(
                400, f"llmsim keeps at most {limits.SPACES:,} spaces: DELETE /s/NAME when done", "limit"
            )
        self.spaces[name] = Space(name, prepared, self, shared=shared)
        return self.spaces[name]

    def remove(self, name: str) -> None:
        space = self.space(name)
        space.close()
        del self.spaces[name]
        if not (space.setup.is_small and is_small(space.starting[0])):
            _empty(space)

    def why_not_refuse(self, name: str) -> str | None:
        """What keeps a space from making the port refuse connections, and what to do instead."""
        instead = "or use `unhealthy` or `hang`"
        if not self.owns_port:
            return f"create_app() owns no port: use a Simulator or `llmsim serve`, {instead}"
        if name != ROOT:
            own = "use the root of a server of its own (in pytest, leave out --llmsim-url)"
            return f"the space `{name:.80}` shares its port: {own}, {instead}"
        return None

    def _why_not_play(self, name: str, outages: Iterable[Outage]) -> str | None:
        return self.why_not_refuse(name) if any(outage.mode == "refuse" for outage in outages) else None

    def check_outages(self, name: str, outages: Iterable[Outage]) -> None:
        """Raise a Refusal if the space cannot play a scenario or rule that has these."""
        if why := self._why_not_play(name, outages):
            raise Refusal(400, f"llmsim: `down: refuse` closes the whole port, and {why}")

    def listen(self) -> None:
        """Accept connections, if the port has been refusing them. Raises OSError if it has been taken."""
        try:
            if self.gate is not None:
                self.gate.listen()
        except OSError as error:
            message = f"llmsim cannot have its port back after the outage: {error.strerror}"
            raise OSError(error.errno, message) from None

    def hang_up(self) -> None:
        """End the requests in flight. The journals stay."""
        for space in self.spaces.values():
            space.hang_up()
        self.ticker = Ticker()  # The old one's timers may be on a loop that is about to close.
        finish_log()

    def end_test(self, space: Space) -> None:
        """End a space's requests, so that no retry of one reaches the next test."""
        space.dismiss([*space.jobs])
        for record in space.journal.records:
            if record.ended != "clean" or (record.status or 0) >= 400:
                self.leftovers.add(hash((space.name, record.body)))

    def start_over(self, scenario: Scenario, *, shared: bool) -> None:
        for name in [*self.spaces]:
            self.remove(name)
        self.connections = 0
        self.launch(ROOT, scenario, shared=shared)
        self.listen()


def _empty(space: Space) -> None:
    """A space is part of cycles, which may never be collected. Its scenarios must not stay with it."""
    held: list[object] = [*space.starting[0].rules]
    space.starting, space.setup.sweep = (Scenario.model_construct(), True), None
    space.reset(Prepared(space.starting[0]))
    let_go(held)

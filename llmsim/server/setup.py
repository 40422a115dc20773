"""What answers in a space: its scenario's rules, a sweep's case over them, and the trial that is running."""

from functools import partial

from llmsim.dialects.storage import Storage
from llmsim.judging.sweep import Sweep
from llmsim.pipeline.cases.overlay import Schedule
from llmsim.pipeline.responder import Responder
from llmsim.scenario.portions import is_small
from llmsim.scenario.schema import Scenario
from llmsim.server.collector import let_go
from llmsim.server.engine import Engine
from llmsim.server.prepared import Prepared, PreparedCase, aside_if_large
from llmsim.server.trial import Trial
from llmsim.tokens.tokenizer import Tokenizer

_FEW_RULES = 100


class Setup:
    def __init__(
        self, space: str, engine: Engine, prepared: Prepared, *, shared: bool, sweep: Sweep | None
    ) -> None:
        self.sweep = sweep
        self._space, self._engine = space, engine
        self._built_in: Tokenizer | None = None  # It outlasts a new scenario, so that ids from before decode.
        self._storage = Storage()  # So does this.
        self.load(prepared, shared=shared)

    async def prepare(self, scenario: Scenario) -> Prepared:
        prepare = partial(Prepared, scenario, self._built_in, self.sweep)
        return await aside_if_large(prepare, scenario, self.sweep and self.sweep.case)

    async def prepare_case(
        self, sweep: Sweep | None, schedule: Schedule | None = None
    ) -> PreparedCase | None:
        """None if there is nothing to gain. `schedule` is that of a trial that is about to begin."""
        if sweep is None or is_small(sweep.case):
            return None
        return await aside_if_large(
            partial(PreparedCase, sweep, self.rules, self._built_in, schedule), sweep.case
        )

    def load(self, prepared: Prepared, *, shared: bool) -> None:
        """A `shared` scenario was written for other tests too, so `verify` asks less of it."""
        self.rules, self.shared, self._tokenizer = prepared.rules, shared, prepared.tokenizer
        self.trial: Trial | None = None
        self._keep_if_built_in(prepared)
        self._engine.configure(prepared.scenario)
        self._make_responder(prepared.case)

    @property
    def is_small(self) -> bool:
        """Whether it takes next to no time to go through the rules."""
        entries = self.rules.entries
        return (
            len(entries) <= _FEW_RULES
            and is_small(self.rules.scenario, self.sweep and self.sweep.case)
            and all(is_small(entry.rule) for entry in entries if entry.added)
        )

    def bulk(self) -> list[object]:
        """The rules in force, each behind what it refers to, for `let_go` once they are replaced."""
        held: list[object] = []
        if self.responder.overlay is not None:
            held += [*self.responder.overlay.case.rules, *self.responder.overlay.rules.entries]
        return [*self.rules.scenario.rules, *held, *self.rules.entries]

    def lay_case(self, sweep: Sweep, case: PreparedCase | None) -> None:
        self.sweep = sweep
        self._change_case(case if self.trial is None else None)

    def begin_trial(self, schedule: Schedule, patience: float, case: PreparedCase | None) -> None:
        """In a sweep, each trial starts as the first did."""
        if self.sweep is not None:
            self.sweep.was_judged = True
            self.rules.rearm()
        self.trial = Trial(self.rules.scenario if self.sweep is None else self.sweep.case, patience)
        self._change_case(case, schedule)

    def end_trial(self, case: PreparedCase | None) -> None:
        self.trial = None
        self._change_case(case)

    def _change_case(self, case: PreparedCase | None, schedule: Schedule | None = None) -> None:
        held = self.bulk()
        self._make_responder(case, schedule)
        let_go(held)

    def _make_responder(self, case: PreparedCase | None, schedule: Schedule | None = None) -> None:
        """`schedule` is a trial's. A `case` that another control has overtaken is prepared again."""
        scenario, tokenizer, sweep, overlay = self.rules.scenario, self._tokenizer, self.sweep, None
        if sweep is not None:
            if case is None or not case.is_for(sweep, self.rules):
                schedule = None if self.trial is None else schedule or sweep.schedule
                case = PreparedCase(sweep, self.rules, self._built_in, schedule)
            scenario, tokenizer, overlay = case.scenario, case.tokenizer, case.overlay
            self._keep_if_built_in(case)
            self._engine.configure(scenario)
        self.responder = Responder(
            scenario,
            self._engine,
            tokenizer,
            self._space,
            rules=self.rules,
            storage=self._storage,
            overlay=overlay,
            find_retry=None if self.trial is None else self.trial.find_retry,
        )

    def _keep_if_built_in(self, prepared: Prepared | PreparedCase) -> None:
        if prepared.scenario.tokenizer is None:
            self._built_in = prepared.tokenizer

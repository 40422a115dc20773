"""What answers in a space: its scenario's rules, a sweep's case over them, and the trial that is running."""

from llmsim.dialects.storage import Storage
from llmsim.judging.sweep import Sweep
from llmsim.pipeline.cases.overlay import Overlay, Schedule
from llmsim.pipeline.cases.recipes import joined
from llmsim.pipeline.matching import Rules
from llmsim.pipeline.responder import Responder
from llmsim.scenario.schema import Scenario
from llmsim.server.engine import Engine
from llmsim.server.trial import Trial
from llmsim.tokens.huggingface import find_tokenizer
from llmsim.tokens.tokenizer import Tokenizer


class Setup:
    def __init__(
        self, space: str, engine: Engine, scenario: Scenario, *, shared: bool, sweep: Sweep | None
    ) -> None:
        self.sweep = sweep
        self._space, self._engine = space, engine
        self._built_in = Tokenizer()  # It outlasts a new scenario, so that ids from before still decode.
        self._storage = Storage()  # So does this.
        self.load(scenario, shared=shared)

    def load(self, scenario: Scenario, *, shared: bool) -> None:
        """A `shared` scenario was written for other tests too, so `verify` asks less of it."""
        self.rules, self.shared = Rules(scenario, self._tokenizer(scenario)), shared
        self.trial: Trial | None = None
        self._engine.configure(scenario)
        self._make_responder()

    def lay_case(self, sweep: Sweep) -> None:
        self.sweep = sweep
        self._make_responder()

    def begin_trial(self, schedule: Schedule, patience: float) -> None:
        """In a sweep, each trial starts as the first did."""
        if self.sweep is not None:
            self.sweep.was_judged = True
            self.rules.rearm()
        self.trial = Trial(self.rules.scenario if self.sweep is None else self.sweep.case, patience)
        self._make_responder(schedule)

    def end_trial(self) -> None:
        self.trial = None
        self._make_responder()

    def _make_responder(self, schedule: Schedule | None = None) -> None:
        """`schedule` is a trial's."""
        scenario, sweep, trial, overlay = self.rules.scenario, self.sweep, self.trial, None
        if sweep is not None:
            scenario = joined(scenario, sweep.case, spared=schedule == "never")
            tokenizer, judged = self._tokenizer(scenario), trial is not None
            overlay = Overlay(
                sweep.case,
                self.rules,
                tokenizer,
                schedule or sweep.schedule,
                judged=judged,
                obstacle=sweep.obstacle,
            )
            self._engine.configure(scenario)
        self.responder = Responder(
            scenario,
            self._engine,
            self._tokenizer(scenario),
            self._space,
            rules=self.rules,
            storage=self._storage,
            overlay=overlay,
            find_retry=None if trial is None else trial.find_retry,
        )

    def _tokenizer(self, scenario: Scenario) -> Tokenizer:
        if scenario.tokenizer is not None:
            return find_tokenizer(scenario.tokenizer)
        if scenario.vocabulary != self._built_in.vocabulary:
            self._built_in = Tokenizer(scenario.vocabulary)
        return self._built_in

"""Which trials the code gets, and the verdict of each: for both `llmsim.check` and `llmsim check`."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from llmsim.journal import Exchange
from llmsim.jsonio import Json
from llmsim.judging.application import (
    FINDINGS,
    Conclusion,
    Judgement,
    Verdict,
    excuse_several_results,
    judge,
    result_call,
)
from llmsim.judging.attempts import Attempt
from llmsim.judging.sweep import NOT_MET, REFUSED_BY_DIALECT, no_place

if TYPE_CHECKING:
    from llmsim.testing.controls import Controls

NO_FAULT, ALWAYS = "never", "always"
_TITLES = {NO_FAULT: "with no fault", ALWAYS: "with the fault on every request"}
_MOST_EXCUSED = 5.0  # Seconds of a sound reply that do not count against the code's time.
_GRAVEST_FIRST = (*FINDINGS, "untested", "passed", "skipped")


@dataclass(frozen=True, kw_only=True)
class Ruling:
    """What came of one trial."""

    verdict: Verdict | Literal["untested"]
    why: str
    accepted: bool
    fault: str | int | None  # NO_FAULT, ALWAYS, or the one request that had it. None outside a sweep.
    attempts: list[Attempt]
    conclusion: Conclusion
    strays: list[str]  # Notes on the requests that the journal does not list.
    scenario: Json  # It repeats the trial.

    @property
    def fails(self) -> bool:
        return self.verdict == "untested" or (self.verdict in FINDINGS and not self.accepted)

    @property
    def title(self) -> str:
        return "" if self.fault is None else _TITLES.get(str(self.fault), "with the fault once")


class Trials:
    """Call `begin`, the code, and `weigh`, for as long as `begin` says so. Then read `gravest`."""

    def __init__(self, controls: "Controls", accepted: Collection[str], timeout: float) -> None:
        self.timeout = timeout
        self.result_call: list[Any] | None = None  # With no fault, the code returned this call's arguments.
        self.controls, self._accepted = controls, accepted
        self._to_come: list[str | int] = [NO_FAULT]
        self._fault: str | int = NO_FAULT
        self._in_sweep = self._needs_reuse = self._is_repeat = False
        self._report: Json | None = None
        self._rulings: list[Ruling] = []

    def go_on_to_faults(self, fitting: int) -> None:
        """The code is known to pass with no fault, when it makes so many requests that fit the case."""
        self._to_come = [ALWAYS, fitting]  # The first turn fails in the one, and the last in the other.
        if self._needs_reuse:  # The first of them leaves the pool empty.
            self._to_come.insert(1, NO_FAULT)

    def begin(self) -> bool:
        if not self._to_come:
            return False
        self._fault, self._report = self._to_come.pop(0), None
        began = self.controls._call("PUT", "/_llmsim/trial", fault=self._fault, timeout=self.timeout)
        self._in_sweep = began["in_sweep"]
        if began.get("needs_reuse") and not self._needs_reuse and self._fault == NO_FAULT:
            self._needs_reuse = True
            self._to_come.append(NO_FAULT)  # This call may only leave a used connection for that one.
        return True

    def attempts_so_far(self) -> list[Attempt]:
        return [Attempt(**one) for one in self.controls._call("GET", "/_llmsim/trial")["attempts"]]

    def allowance(self) -> float:
        """The seconds that the code has in all, as things stand."""
        return self.timeout + min(_MOST_EXCUSED, sum([one.seconds for one in self.attempts_so_far()]))

    def end(self, *, wait: bool = False) -> Json:
        """End the trial, and those of its requests that are still open."""
        if self._report is None:
            self._report = self.controls._call("DELETE", "/_llmsim/trial", timeout=self.timeout * wait)
        return self._report

    def weigh(self, conclusion: Conclusion) -> Ruling:
        """A ruling that fails is the last."""
        report = self.end(wait=not conclusion.hung)
        attempts = [Attempt(**attempt) for attempt in report["attempts"]]
        is_baseline = self._in_sweep and self._fault == NO_FAULT
        judgement: Judgement | None = None
        if any(attempt.standing != "refused" for attempt in attempts):
            judgement = (self._judge_baseline if is_baseline else self._judge)(attempts, conclusion)
        elif attempts and self._in_sweep and not is_baseline:
            self._to_come = []
            judgement = Judgement("skipped", REFUSED_BY_DIALECT)  # With no fault, its own dialect took it.
        ruling = Ruling(
            verdict="untested" if judgement is None else judgement.verdict,
            why="" if judgement is None else judgement.why,
            accepted=judgement is not None and judgement.verdict in self._accepted and not is_baseline,
            fault=self._fault if self._in_sweep else None,
            attempts=attempts,
            conclusion=conclusion,
            strays=report["strays"],
            scenario=report["scenario"],
        )
        # A pool may learn that an earlier trial or test closed its connection only when a request fails.
        self._is_repeat = conclusion.gave_up and not attempts and not self._is_repeat
        if self._is_repeat:
            self._to_come.insert(0, self._fault)
            return ruling
        if not (is_baseline and ruling.verdict == "passed"):  # That says nothing of the failure.
            self._rulings.append(ruling)
        if ruling.fails:
            self._to_come = []
        return ruling

    @property
    def gravest(self) -> Ruling:
        return min(self._rulings, key=lambda one: (not one.fails, _GRAVEST_FIRST.index(one.verdict)))

    def exchanges(self, ruling: Ruling) -> list[Exchange]:
        ordinals = {attempt.ordinal for attempt in ruling.attempts}
        return [exchange for exchange in self.controls.journal if exchange.ordinal in ordinals]

    def _judge(self, attempts: list[Attempt], conclusion: Conclusion) -> Judgement:
        excuse_several_results(attempts, self.result_call)
        judgement = judge(attempts, conclusion)
        may_skip = self._in_sweep or all(one.unmet for one in attempts)
        if may_skip and judgement.verdict == "passed" and not any(one.met_failure for one in attempts):
            unfired = [fault for attempt in attempts for fault in attempt.unfired]
            return Judgement("skipped", no_place(unfired[0]) if unfired else _unmet(attempts))
        return judgement

    def _judge_baseline(self, attempts: list[Attempt], conclusion: Conclusion) -> Judgement:
        """Code that cannot return the answer survives no failure."""
        judgement, self.result_call = judge(attempts, conclusion), result_call(attempts, conclusion)
        spoiled = [
            one
            for one in attempts
            if not one.retried and one.standing in ("limited", "failed", "endless", "unseen")
        ]
        if spoiled and spoiled[-1].standing == "limited" and not spoiled[-1].answer_is_own:
            return Judgement("skipped", "the request's limit leaves no room for this scenario's answer")
        if spoiled and (conclusion.gave_up or judgement.verdict != "passed"):
            why = "the test's own reply is not whole, so nothing shows that the code can return an answer"
            return Judgement("wrong", why)
        if judgement.verdict != "passed":
            return judgement
        if conclusion.gave_up:
            return Judgement("crashed", "the whole answer was sent, and the code gave up")
        if self._to_come:  # This call was only to put a connection into the pool.
            return judgement
        if not (fitting := sum([attempt.fits for attempt in attempts])):
            return Judgement("skipped", _unmet(attempts))
        self.go_on_to_faults(fitting)
        return judgement


def _unmet(attempts: list[Attempt]) -> str:
    return next((one.unmet for one in attempts if one.unmet), NOT_MET)

"""`check`: which trials the code gets, and what their verdicts come to."""

import os
import unittest
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, NoReturn

from llmsim import limits
from llmsim.journal import Exchange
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
from llmsim.judging.sweep import NOT_MET, REFUSED_BY_DIALECT
from llmsim.testing.report import describe, describe_trial
from llmsim.values import suggest

if TYPE_CHECKING:
    from llmsim.testing.controls import Controls

_MOST_EXCUSED = 5.0  # Seconds of a sound reply that do not count against the code's time.
_NO_FAULT, _ALWAYS = "never", "always"
_TITLES = {_NO_FAULT: "with no fault", _ALWAYS: "with the fault on every request"}


@dataclass
class Checked:
    """What a sweep and the summary need to know of a check."""

    verdict: Verdict | Literal["tested nothing"]
    accepted: bool = False
    why_skipped: str = ""


class Check:
    """Call `begin`, the code, and `weigh`, for as long as `begin` says so. Then `conclude`."""

    def __init__(
        self, controls: "Controls", code: object, accept: str | Iterable[str], timeout: float
    ) -> None:
        if not callable(code):
            raise TypeError(f"llmsim: check calls the code itself: pass the function, not {code!r:.60}")
        self._accepted = [accept] if isinstance(accept, str) else [*accept]
        for name in self._accepted:
            if name not in FINDINGS:
                raise ValueError(
                    f"llmsim: `accept` names verdicts, and {name!r:.60} is none: {suggest(name, FINDINGS)}"
                )
        if (
            isinstance(timeout, bool)
            or not isinstance(timeout, int | float)
            or not 0 < timeout <= limits.SECONDS
        ):
            raise ValueError(f"llmsim: `timeout` is a number of seconds above 0, not {timeout!r:.60}")
        self._controls, self.timeout = controls, timeout
        self._to_come: list[str | int] = [_NO_FAULT]
        self._fault: str | int = _NO_FAULT
        self._in_sweep = False
        self._report: dict[str, Any] | None = None
        self._judgements: list[Judgement] = []
        self._result_call: list[Any] | None = None

    def begin(self) -> bool:
        if not self._to_come:
            return False
        self._fault, self._report = self._to_come.pop(0), None
        began = self._controls._call("PUT", "/_llmsim/trial", fault=self._fault, timeout=self.timeout)
        self._in_sweep = began["in_sweep"]
        return True

    def allowance(self) -> float:
        """The seconds that the code has in all, as things stand."""
        attempts = self._controls._call("GET", "/_llmsim/trial")["attempts"]
        return self.timeout + min(_MOST_EXCUSED, float(sum([attempt["seconds"] for attempt in attempts])))

    def end(self, *, wait: bool = False) -> dict[str, Any]:
        """End the trial, and those of its requests that are still open."""
        if self._report is None:
            self._report = self._controls._call("DELETE", "/_llmsim/trial", timeout=self.timeout * wait)
        return self._report

    def weigh(self, conclusion: Conclusion) -> None:
        """Raises AssertionError for a verdict that is not accepted."""
        __tracebackhide__ = True
        report = self.end(wait=not conclusion.hung)
        attempts = [Attempt(**attempt) for attempt in report["attempts"]]
        is_baseline = self._in_sweep and self._fault == _NO_FAULT
        if all(attempt.standing == "refused" for attempt in attempts):
            if not attempts or is_baseline or not self._in_sweep:
                self._fail_untested(attempts, conclusion)
            self._skip_the_rest(REFUSED_BY_DIALECT)  # With no fault, the test's own dialect took it.
            return
        excuse_several_results(attempts, self._result_call)
        judgement = judge(attempts, conclusion)
        if is_baseline:
            self._result_call = result_call(attempts, conclusion)
            self._weigh_baseline(judgement, attempts, conclusion)
            return
        if judgement.verdict in FINDINGS and judgement.verdict not in self._accepted:
            self._fail(judgement, attempts, conclusion)
        if self._in_sweep and judgement.verdict == "passed" and not any(one.met_failure for one in attempts):
            unfired = [fault for attempt in attempts for fault in attempt.unfired]
            judgement = Judgement("skipped", no_place(unfired[0]) if unfired else NOT_MET)
        self._judgements.append(judgement)

    def _weigh_baseline(self, judgement: Judgement, attempts: list[Attempt], conclusion: Conclusion) -> None:
        """Code that cannot return the answer survives no failure, so nothing here can be accepted."""
        __tracebackhide__ = True
        spoiled = [
            one
            for one in attempts
            if not one.retried and one.standing in ("limited", "failed", "endless", "unseen")
        ]
        if spoiled and spoiled[-1].standing == "limited" and not spoiled[-1].answer_is_own:
            self._skip_the_rest("the request's limit leaves no room for this scenario's answer")
            return
        if spoiled and (conclusion.gave_up or judgement.verdict != "passed"):
            why = "the test's own reply is not whole, so nothing shows that the code can return an answer"
            self._fail(Judgement("wrong", why), attempts, conclusion)
        if judgement.verdict == "passed" and conclusion.gave_up:
            judgement = Judgement("crashed", "the whole answer was sent, and the code gave up")
        if judgement.verdict != "passed":
            self._fail(judgement, attempts, conclusion)
        if fitting := sum([attempt.fits for attempt in attempts]):
            self._to_come = [_ALWAYS, fitting]  # The first turn fails in the one, and the last in the other.
        else:
            self._skip_the_rest(next((one.unmet for one in attempts if one.unmet), NOT_MET))

    def _skip_the_rest(self, why: str) -> None:
        self._to_come = []
        self._judgements.append(Judgement("skipped", why))

    def conclude(self) -> Verdict:
        """The gravest verdict of the trials. If none of them showed anything, the test is skipped."""
        __tracebackhide__ = True
        verdicts = {judgement.verdict for judgement in self._judgements}
        for verdict in (*FINDINGS, "passed"):
            if verdict in verdicts:
                self._controls._checks.append(Checked(verdict, accepted=verdict in FINDINGS))
                return verdict
        why = self._judgements[0].why
        self._controls._checks.append(Checked("skipped", why_skipped=why))
        if "PYTEST_CURRENT_TEST" in os.environ:
            import pytest

            pytest.skip(why)
        raise unittest.SkipTest(why)

    @property
    def _title(self) -> str:
        return f", {_TITLES.get(str(self._fault), 'with the fault once')}" if self._in_sweep else ""

    def _exchanges(self, attempts: list[Attempt]) -> list[Exchange]:
        ordinals = {attempt.ordinal for attempt in attempts}
        return [exchange for exchange in self._controls.journal if exchange.ordinal in ordinals]

    def _fail(self, judgement: Judgement, attempts: list[Attempt], conclusion: Conclusion) -> NoReturn:
        __tracebackhide__ = True
        self._controls._checks.append(Checked(judgement.verdict))
        lines = [f"llmsim: {judgement.verdict}{self._title}: {judgement.why}."]
        lines += describe_trial(
            attempts, self._exchanges(attempts), conclusion, self.end()["scenario"], self.timeout
        )
        if not self._in_sweep or self._fault != _NO_FAULT:
            lines.append(f'If that is meant, pass accept="{judgement.verdict}".')
        elif not attempts[-1].answer_is_own:
            lines.append(
                "If the code needs an answer of its own, such as JSON or a certain call, use llmsim.reply()."
            )
        raise AssertionError("\n".join(lines)) from conclusion.error

    def _fail_untested(self, attempts: list[Attempt], conclusion: Conclusion) -> NoReturn:
        __tracebackhide__ = True
        self._controls._checks.append(Checked("tested nothing"))
        found = describe(self._exchanges(attempts), self.end()["strays"])
        if attempts:
            found = f"llmsim refused the code's request.\n{found}"
        elif self._fault != _NO_FAULT:
            found = "No request arrived this time. Does the code cache answers, or shun a server that failed?"
        raise AssertionError(f"llmsim: check tested nothing{self._title}. {found}") from conclusion.error


def no_place(fault: str) -> str:
    return f"{{{fault}}} has no place in the reply to this test's request"

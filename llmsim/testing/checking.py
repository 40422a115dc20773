"""`llmsim.check`: turn the rulings of its trials into a test's failure, skip or pass."""

import os
import unittest
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from llmsim import limits
from llmsim.judging.application import FINDINGS, Verdict
from llmsim.testing.report import describe, describe_trial
from llmsim.testing.trials import NO_FAULT, Ruling, Trials
from llmsim.values import suggest

if TYPE_CHECKING:
    from llmsim.testing.controls import Controls

USUAL_TIMEOUT = 10.0  # Seconds that `check` gives the code.


@dataclass
class Checked:
    """What a sweep and the summary need to know of a check."""

    verdict: Verdict | Literal["tested nothing"]
    accepted: bool = False
    why_skipped: str = ""


class Check:
    def __init__(
        self, controls: "Controls", code: object, accept: str | Iterable[str], timeout: float
    ) -> None:
        if not callable(code):
            raise TypeError(f"llmsim: check calls the code itself: pass the function, not {code!r:.60}")
        accepted = [accept] if isinstance(accept, str) else [*accept]
        for name in accepted:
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
        self.trials = Trials(controls, accepted, timeout)
        self._checks = controls._checks

    def conclude(self) -> Verdict:
        """The gravest verdict. Raises AssertionError unless it is accepted, and skips if nothing showed."""
        __tracebackhide__ = True
        ruling = self.trials.gravest
        if ruling.verdict == "untested":
            self._checks.append(Checked("tested nothing"))
            raise AssertionError(self._untested(ruling)) from ruling.conclusion.error
        if ruling.verdict != "skipped":
            self._checks.append(Checked(ruling.verdict, accepted=ruling.accepted))
            if ruling.fails:
                raise AssertionError(self._failure(ruling)) from ruling.conclusion.error
            return ruling.verdict
        self._checks.append(Checked("skipped", why_skipped=ruling.why))
        if "PYTEST_CURRENT_TEST" in os.environ:
            import pytest

            pytest.skip(ruling.why)
        raise unittest.SkipTest(ruling.why)

    def _failure(self, ruling: Ruling) -> str:
        lines = [f"llmsim: {ruling.verdict}{_title(ruling)}: {ruling.why}."]
        lines += describe_trial(
            ruling.attempts,
            self.trials.exchanges(ruling),
            ruling.conclusion,
            ruling.scenario,
            self.trials.timeout,
        )
        if ruling.fault != NO_FAULT:
            lines.append(f'If that is meant, pass accept="{ruling.verdict}".')
        elif not ruling.attempts[-1].answer_is_own:
            lines.append(
                "If the code needs an answer of its own, such as JSON or a certain call, use llmsim.reply()."
            )
        return "\n".join(lines)

    def _untested(self, ruling: Ruling) -> str:
        found = describe(self.trials.exchanges(ruling), ruling.strays)
        if ruling.attempts:
            found = f"llmsim refused the code's request.\n{found}"
        elif ruling.fault not in (None, NO_FAULT):
            found = "No request arrived this time. Does the code cache answers, or shun a server that failed?"
        return f"llmsim: check tested nothing{_title(ruling)}. {found}"


def _title(ruling: Ruling) -> str:
    return ruling.title and f", {ruling.title}"

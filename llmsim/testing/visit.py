"""One test's use of llmsim, from before its first fixture to after its last."""

import warnings
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import pytest

from llmsim.dialects.clients import CLIENTS
from llmsim.jsonio import Json
from llmsim.scenario.library import EDITION, ScenarioSource, resolve
from llmsim.scenario.mistakes import ScenarioError
from llmsim.scenario.writing import to_yaml
from llmsim.testing.environment import Pointing, variables_of
from llmsim.testing.markers import Wanted, wanted_by
from llmsim.testing.report import describe
from llmsim.testing.servers import OwnServer, Sidecar
from llmsim.testing.sweeps import SweepCase


class Visit:
    def __init__(
        self, test: pytest.Item, server: OwnServer | Sidecar, clients: Iterable[str], *, points: bool
    ) -> None:
        """`clients` are those that every test has. Without `points`, this process's variables stay."""
        self.test, self.controls = test, server.controls
        self.has_fixture = False  # The fixture is set up, and not yet torn down.
        self._server = server
        self._wanted: Wanted | None = None
        self._passed = True
        self.clients, self._points = set(clients), points
        self._pointings: list[Pointing] = []  # For the scenarios that the test has loaded itself.
        self.controls._checks.clear()
        self.controls._host = self

    def load(self) -> None:
        """Give the server what the markers ask for, unless it has that. A fixture may add a marker."""
        wanted = wanted_by(self.test)
        if wanted != self._wanted:
            self._server.begin_test(wanted)
            if self._server.controls is not self.controls:  # The test differs from the last in its TLS.
                self.controls = self._server.controls
                self.controls._host = self
            if (dialect := self.controls._dialect()) in CLIENTS:  # The test's own, and not a case's.
                self.clients.add(str(dialect))
            if wanted.case is not None:
                fault = "never" if wanted.case.only_checked else "as_written"
                self.controls._call("PUT", "/_llmsim/case", wanted.case.scenario, fault=fault)
            self._wanted = wanted

    def note_load(self, scenario: ScenarioSource) -> None:
        """Point the new dialect's clients here, until the test ends. No other variable is touched."""
        dialect = None
        if self._wanted is None or self._wanted.case is None:
            dialect = self.controls._dialect()
        else:  # The server would tell the case's dialect.
            with suppress(ScenarioError):  # A name that only a sidecar knows.
                dialect = resolve(scenario).dialect
        if dialect is None or dialect not in CLIENTS or dialect in self.clients:
            return
        self.clients.add(dialect)
        if self._points:
            self._pointings.append(Pointing(variables_of([dialect], self.controls.url)))
            self.test.addfinalizer(self._pointings[-1].release)

    def end(self) -> bool:
        """Undo what a fixture has put back of the variables. Returns whether there were any to look at."""
        self.controls._host = None
        for pointing in reversed(self._pointings):
            pointing.undo()
        return bool(self._pointings)

    def verify(self) -> None:
        __tracebackhide__ = True
        if self._wanted is None or not (self._wanted.strict and self._passed):
            return
        try:
            report = self.controls._call("GET", "/_llmsim/verify")
        except AssertionError as error:
            problems = f"{error}\nIf that is meant, mark the test with llmsim(strict=False)."
            raise pytest.fail.Exception(f"{problems}\n\n{self._exchanges()}", pytrace=False) from None
        for warning in report.get("warnings", ()):
            self._warn(warning)

    def _warn(self, text: str) -> None:
        """It is recorded and not raised, so that a suite which turns warnings into errors goes on passing."""
        message = warnings.WarningMessage(UserWarning(f"llmsim: {text}"), UserWarning, *self._place)
        self.test.ihook.pytest_warning_recorded.call_historic(
            kwargs={
                "warning_message": message,
                "when": "runtest",
                "nodeid": self.test.nodeid,
                "location": None,
            }
        )

    def amend(self, report: Any, error: BaseException | None, *, is_subtest: bool) -> None:
        """Add the exchanges to a failure's report, and let no case of a sweep pass that tested nothing."""
        case, checks = self._wanted and self._wanted.case, self.controls._checks
        scenario = None
        if report.when == "call" and not is_subtest and (checks or case):
            reasons = [check.why_skipped for check in checks if check.why_skipped]
            if case and not report.skipped:
                scenario = self._weigh(case, report)
                if report.skipped:
                    reasons.append(report.longrepr[2])
            verdicts = [check.verdict + " and accepted" * check.accepted for check in checks]
            report.llmsim = {
                "verdicts": verdicts,
                "reasons": reasons,
                "newer": case.newer if case else [],
                "edition": EDITION,
            }
        if report.when == "call" and not is_subtest and (tracebacks := self.controls._tracebacks()):
            self._blame_callbacks(report, "\n\n".join(tracebacks))
        self._passed &= report.passed or (is_subtest and report.skipped)
        if report.failed and not isinstance(error, ScenarioError):
            report.sections.append(("llmsim exchanges", self._exchanges()))
            if scenario is not None and not checks:  # A check's own message has it.
                report.sections.append(("llmsim scenario that repeats this", to_yaml(scenario)))

    def _blame_callbacks(self, report: Any, tracebacks: str) -> None:
        """The code under test may have swallowed the 400 that it got instead."""
        if report.failed:
            report.sections.append(("llmsim callback", tracebacks))
        elif not hasattr(report, "wasxfail"):
            report.outcome, report.longrepr = "failed", f"llmsim: {tracebacks}"

    def _weigh(self, case: SweepCase, report: Any) -> Json | None:
        """Overrule the report if the case says so. Returns the scenario that repeats what was served."""
        try:
            traffic, journal = self.controls._call("GET", "/_llmsim/case"), self.controls.journal
        except (ValueError, OSError) as error:
            report.outcome, report.longrepr = "failed", report.longrepr or str(error)
            return None
        overruling = case.outcome(report.outcome, journal, traffic, was_checked=bool(self.controls._checks))
        if overruling is not None:
            report.outcome, why = overruling
            report.longrepr = (*self._place, why) if report.skipped else why
        scenario: Json = traffic["scenario"]
        return scenario

    @property
    def _place(self) -> tuple[str, int]:
        return str(self.test.path), (self.test.location[1] or 0) + 1

    def _exchanges(self) -> str:
        try:
            return describe(self.controls.journal, self.controls._call("GET", "/_llmsim/case")["strays"])
        except (ValueError, OSError) as error:
            return str(error)

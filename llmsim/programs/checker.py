"""Run a program against each case, side by side."""

from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from typing import TypeVar

from llmsim.judging.application import FINDINGS
from llmsim.judging.patterns import matches
from llmsim.programs.cases import ProgramCase, chosen, fitted_case
from llmsim.programs.first_run import FirstRun, first_run
from llmsim.programs.runner import ProgramRun, Runner
from llmsim.server.certificates import Certificate
from llmsim.testing.simulator import Simulator

T = TypeVar("T")
_WAKING = 0.1  # Seconds.
# Programs that run side by side may be in each other's way, and then get these through no fault of theirs.
_TO_CONFIRM = ("crashed", "untested")


@dataclass(frozen=True, kw_only=True)
class CheckSettings:
    command: Sequence[str]
    answer: str | None
    edition: int
    only: Collection[str]  # Names and tags. None given: all cases.
    accepted: Collection[str]  # Patterns of the ids of findings.
    timeout: float
    concurrency: int
    clients: Collection[str] | None = None  # The families that are pointed at llmsim. None: all.
    certificate: Certificate | None = None


@dataclass(frozen=True)
class CaseResult:
    case: ProgramCase
    run: ProgramRun | None  # The one with the gravest verdict. None if the case was skipped unrun.

    @property
    def verdict(self) -> str:
        return "skipped" if self.run is None else self.run.ruling.verdict

    @property
    def why(self) -> str:
        if self.run is None:
            return self.case.unmet or ""
        return self.run.ruling.why or ("no request was answered" if self.verdict == "untested" else "")

    @property
    def id(self) -> str:
        return f"{self.verdict}/{self.case.name}"


def check_program(
    settings: CheckSettings, progress: Callable[[int, int], object]
) -> tuple[FirstRun, list[CaseResult]]:
    """`progress` hears how many cases are done, and of how many. Raises CheckError."""
    scenarios = chosen(settings.edition, settings.only)
    with (
        Simulator(tls=settings.certificate or False) as server,
        ThreadPoolExecutor(settings.concurrency) as pool,
    ):
        runner = Runner(server, settings.command, settings.timeout, settings.clients)
        try:
            [first] = _as_they_end([pool.submit(first_run, runner, settings.answer)])
            cases = [fitted_case(name, scenario, first) for name, scenario in scenarios.items()]
            results = {case.name: CaseResult(case, None) for case in cases}
            todo = sorted([case for case in cases if case.unmet is None], key=_is_quick)
            tasks = [pool.submit(_check_case, runner, case, first, settings.accepted) for case in todo]
            for done, result in enumerate(_as_they_end(tasks), 1):
                results[result.case.name] = result
                progress(done, len(todo))
            for case in todo if min(settings.concurrency, len(todo)) > 1 else ():
                if results[case.name].verdict in _TO_CONFIRM:
                    alone = pool.submit(_check_case, runner, case, first, settings.accepted)
                    [results[case.name]] = _as_they_end([alone])
        finally:
            runner.stop()
            pool.shutdown(cancel_futures=True)
    return first, [*results.values()]


def _as_they_end(tasks: Collection[Future[T]]) -> Iterator[T]:
    """Only this thread handles signals, and a plain wait would sleep through one that another took."""
    while tasks:
        done, tasks = wait(tasks, _WAKING, FIRST_COMPLETED)
        yield from (task.result() for task in done)


def _is_quick(case: ProgramCase) -> bool:
    """The others go first, so that their waits overlap with the rest."""
    return not {"timing", "status"} & {*case.scenario.tags}


def _check_case(runner: Runner, case: ProgramCase, first: FirstRun, patterns: Collection[str]) -> CaseResult:
    accepted = [
        one for one in FINDINGS if any(matches(f"{one}/{case.name}", pattern) for pattern in patterns)
    ]
    runs = []
    with runner.case(case.own, case.scenario, accepted) as trials:
        if case.fitting is not None:
            trials.result_call = first.result_call
            trials.go_on_to_faults(case.fitting)
        while trials.begin():
            runs.append(runner.run(trials))
    return CaseResult(case, next(run for run in runs if run.ruling is trials.gravest))

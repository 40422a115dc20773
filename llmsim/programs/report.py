"""A check's results: for people, as JSON, and as JUnit XML."""

import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from llmsim.jsonio import Json, printable
from llmsim.judging.junit import JunitCase, junit_xml
from llmsim.judging.patterns import accepts_untested, matches
from llmsim.programs.checker import CaseResult, CheckSettings
from llmsim.programs.describing import describe_run, what_the_server_did
from llmsim.programs.first_run import FirstRun
from llmsim.programs.runner import ProgramRun

MEANINGS = {
    "wrong": "it passed a failed reply off as the answer, or got a whole one wrong",
    "truncated": "the reply said that its budget ran out, and it went on as if that were whole",
    "crashed": "the reply was whole, and it failed",
    "hung": "it did not end in time. If it has a longer deadline of its own, raise --timeout",
    "untested": "llmsim answered no request. Does it keep answers, or shun a server that failed?",
}
_IN_FULL = 3
_WIDTH = 110
_KEPT_CHARACTERS = 10_000  # Of each output, in JSON.


class CheckReport:
    def __init__(
        self, settings: CheckSettings, first: FirstRun, results: list[CaseResult], again: Sequence[str]
    ) -> None:
        """`again` is the check's own command line, without `--only` and the program's."""
        self._settings, self._first, self._results, self._again = settings, first, results, again
        self._found = [one for verdict in MEANINGS for one in results if one.verdict == verdict]
        self._new = [one for one in self._found if not self._is_accepted(one)]
        self._skipped = [one for one in results if one.verdict == "skipped"]
        self.unused = [
            pattern
            for pattern in settings.accepted
            if not any(matches(one.id, pattern) for one in self._found)
        ]

    def _is_accepted(self, result: CaseResult) -> bool:
        if result.verdict == "untested":  # The trials accept only findings.
            return any(accepts_untested(result.case.name, pattern) for pattern in self._settings.accepted)
        return _run_of(result).ruling.accepted

    @property
    def exit_status(self) -> int:
        if any(one.verdict != "untested" for one in self._new):
            return 1
        return 2 if self._new or not self._count_tested() else 0

    def _count_tested(self) -> int:
        return sum([one.verdict not in ("skipped", "untested") for one in self._results])

    def text(self) -> str:
        return "\n".join(map(printable, [*self._findings(), *self._skips(), self._summary()]))

    def _findings(self) -> Iterator[str]:
        for verdict, meaning in MEANINGS.items():
            if found := [one for one in self._new if one.verdict == verdict]:
                yield f"{verdict} ({len(found)}): {meaning}"
                in_full = _of_different_kinds(found)[:_IN_FULL]
                for result in [*in_full, *(one for one in found if one not in in_full)]:
                    yield _clipped(f"  {result.case.name}: {result.case.scenario.description}")
                    if result in in_full:
                        yield from (f"      {line}" for line in self._details(result))
                yield ""

    def _details(self, result: CaseResult) -> list[str]:
        return [*describe_run(_run_of(result)), f"repeat   {self._repeat(result)}"]

    def _repeat(self, result: CaseResult) -> str:
        return " ".join(
            map(_quoted, [*self._again, "--only", result.case.name, "--", *self._settings.command])
        )

    def _skips(self) -> Iterator[str]:
        names = defaultdict(list)
        for result in self._skipped:
            why = re.sub("for the protocol .*", "for another protocol", result.why)
            names[why.removeprefix("this scenario ")].append(result.case.name)
        if names:
            yield f"skipped ({len(self._skipped)}): the program's requests cannot show these. --json has all"
            for why, skipped in sorted(names.items(), key=lambda item: -len(item[1])):
                yield _clipped(f"{len(skipped):>4}  {why}: {', '.join(skipped)}")
            yield ""

    def _summary(self) -> str:
        counts = Counter(one.verdict for one in self._new)
        counts["accepted"] = len(self._found) - len(self._new)
        counts.update(one.verdict for one in self._results if one.verdict == "passed")
        counts["skipped"] = len(self._skipped)
        word = ("Passed", "Failed", "No verdict")[self.exit_status]
        figures = ", ".join(f"{count} {name}" for name, count in counts.items() if count)
        return f"{word}: {figures} ({' and '.join(self._requests())}, edition {self._settings.edition})."

    def _requests(self) -> list[str]:
        kinds = (f"{'streamed' if one.stream else 'unary'} {one.protocol}" for one in self._first.requests)
        return [*dict.fromkeys(kinds)]

    def json(self) -> Json:
        def names_and_reasons(verdict: str) -> dict[str, str]:
            return {one.case.name: one.why for one in self._results if one.verdict == verdict}

        return {
            "passed": self.exit_status == 0,
            "edition": self._settings.edition,
            "requests": self._requests(),
            "cases": len(self._results),
            "verdicts": {one.case.name: one.verdict for one in self._results},
            "skipped": names_and_reasons("skipped"),
            "untested": names_and_reasons("untested"),
            "findings": [self._as_json(one) for one in self._found if one.verdict != "untested"],
        }

    def _as_json(self, result: CaseResult) -> Json:
        run = _run_of(result)
        return {
            "id": result.id,
            "kind": result.verdict,
            "meaning": result.why,
            "scenario": result.case.name,
            "trial": run.ruling.title,
            "accepted": self._is_accepted(result),
            "sent": what_the_server_did(run),
            "status": run.status,
            "stdout": run.stdout[-_KEPT_CHARACTERS:],
            "stderr": run.stderr[-_KEPT_CHARACTERS:],
            "repeat": self._repeat(result),
        }

    def junit(self) -> bytes:
        return junit_xml("llmsim check", [*map(self._junit_case, self._results)])

    def _junit_case(self, result: CaseResult) -> JunitCase:
        case = JunitCase(group=result.case.scenario.tags[0], name=result.case.name)
        if result in self._new:
            case = replace(case, message=f"{result.verdict}: {result.why}", lines=self._details(result))
            return replace(case, outcome="error" if result.verdict == "untested" else "failure")
        if result.verdict == "passed":
            return case
        why = result.why if result.verdict == "skipped" else f"accepted: {result.id}"
        return replace(case, outcome="skipped", message=why)


def _run_of(result: CaseResult) -> ProgramRun:
    assert result.run is not None
    return result.run


def _of_different_kinds(results: list[CaseResult]) -> list[CaseResult]:
    """The first of each kind comes before the second of any."""
    kinds = [result.case.scenario.tags[0] for result in results]
    return [results[i] for i in sorted(range(len(kinds)), key=lambda i: kinds[:i].count(kinds[i]))]


def _clipped(line: str) -> str:
    return line if len(line) <= _WIDTH else f"{line[: _WIDTH - 3].rpartition(' ')[0]} ..."


def _quoted(word: str) -> str:
    """For a shell, and on one line. bash and zsh read the form that a line break needs."""
    if word.isprintable():
        return shlex.quote(word)
    escaped = word.encode("utf-8", "surrogateescape").decode("latin-1").encode("unicode_escape").decode()
    return "$'" + escaped.replace("'", "\\'") + "'"

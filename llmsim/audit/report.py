"""An audit's findings: for people, as JSON, and as JUnit XML."""

import shlex
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace

from llmsim.audit.results import Audit, Result
from llmsim.jsonio import Json, printable
from llmsim.judging.gateway import KINDS, Difference
from llmsim.judging.junit import JunitCase, junit_xml
from llmsim.judging.patterns import UNTESTED, accepts_untested, matches
from llmsim.judging.wording import counted

_NAMED = 6


@dataclass
class Finding:
    id: str
    difference: Difference
    result: Result
    accepted: bool
    repeat: str

    def lines(self) -> list[str]:
        case, difference = self.result.case, self.difference
        lines = [
            f"sent     {difference.expected}",
            f"arrived  {difference.arrived}",
            f"repeat   {self.repeat}",
        ]
        show = f"llmsim show {case.name} --protocol {case.protocol}{'' if case.stream else ' --unary'}"
        return [*lines, f"see      {show}"] if case.is_bundled else lines


class AuditReport:
    """`command` is the audit's own, with no credentials in it."""

    def __init__(self, audit: Audit, accepted: Collection[str], command: list[str]) -> None:
        self._audit = audit
        self._results = sorted(audit.results, key=lambda result: result.case.id)
        self.findings = []
        for result in self._results:
            repeat = shlex.join([*command, "--only", result.case.id])
            for kind, difference in {one.kind: one for one in reversed(result.differences)}.items():
                id = f"{kind}/{result.case.id}"
                self.findings.append(
                    Finding(id, difference, result, any(matches(id, one) for one in accepted), repeat)
                )
        self.new = [finding for finding in self.findings if not finding.accepted]
        self._untested = [result for result in self._results if result.untested]
        self._skipped = [result for result in self._results if result.skipped]
        self._open = [
            result
            for result in self._untested
            if not any(accepts_untested(result.case.id, one) for one in accepted)
        ]
        self.unused = [
            one
            for one in accepted
            if not any(matches(found.id, one) for found in self.findings)
            and not any(accepts_untested(result.case.id, one) for result in self._untested)
        ]

    @property
    def exit_status(self) -> int:
        return 1 if self.new else 2 if self._open or len(self._skipped) == len(self._results) else 0

    def text(self) -> str:
        lines = [
            *self._details(),
            *self._untested_cases(),
            *_remarks("Skipped", [(result.skipped, result) for result in self._results]),
            *_remarks("Note", [(result.note, result) for result in self._results]),
            *self._table(),
            "",
            self._summary(),
        ]
        return "\n".join(map(printable, lines))

    def _details(self) -> Iterator[str]:
        for kind, meaning in KINDS.items():
            if found := [finding for finding in self.new if finding.difference.kind == kind]:
                yield f"{kind}: {meaning} ({len(found)})"
                yield from _whereabouts([finding.result for finding in found])
                yield f"  first    {found[0].id}"
                yield from (f"  {line}" for line in found[0].lines())
                yield ""

    def _untested_cases(self) -> Iterator[str]:
        reasons = _grouped((result.untested, result) for result in self._open)
        for why, results in [*reasons.items()][:_NAMED]:
            yield f"Not tested ({len(results)}): {why}"
            yield from _whereabouts(results)
            yield f"  first    {UNTESTED}/{results[0].case.id}"
            yield ""
        if len(reasons) > _NAMED:
            yield from (f"Not tested for {len(reasons) - _NAMED} more reasons, which --json lists.", "")

    def _table(self) -> Iterator[str]:
        yield f"{'Route':<20}{'Cases':>6}{'Findings':>10}{'Accepted':>10}{'Untested':>10}"
        for route, cases in Counter(one.case.route for one in self._results if not one.skipped).items():
            found = Counter(one.accepted for one in self.findings if one.result.case.route == route)
            untested = sum(result.case.route == route for result in self._untested)
            yield f"{route:<20}{cases:>6}{found[False]:>10}{found[True]:>10}{untested:>10}"
        for route, answer in self._audit.not_served.items():
            yield f"{route:<20}not served ({answer.partition(',')[0]})"

    def _summary(self) -> str:
        total, untested = len(self._results) - len(self._skipped), len(self._untested)
        if not total:
            return "No verdict: every case was skipped."
        tested = f"{total - untested} of {total} cases" if untested else counted(total, "case")
        if self.new:
            found = f"Findings: {len(self.new)} in {tested}. --json lists all; --accept takes known ones."
            return f"{found} Not tested: {untested}." if untested else found
        if self._open:
            fix = f"--accept {UNTESTED}/{self._open[0].case.protocol}"
            return (
                f"No verdict: only {tested} were tested. Mend the cause, or accept the rest, as with {fix}."
            )
        rest = " The rest were not tested, which is accepted." if untested else ""
        return f"No {'new ' * bool(self.findings)}findings in {tested}.{rest}"

    def json(self) -> Json:
        open_ids = {result.case.id for result in self._open}
        return {
            "passed": self.exit_status == 0,
            "cases": len(self._results),
            "not_served": self._audit.not_served,
            "untested": {result.case.id: result.untested for result in self._untested},
            "untested_accepted": [one.case.id for one in self._untested if one.case.id not in open_ids],
            "skipped": {result.case.id: result.skipped for result in self._skipped},
            "notes": {result.case.id: result.note for result in self._results if result.note},
            "findings": [*map(_as_json, self.findings)],
        }

    def junit(self) -> bytes:
        return junit_xml("llmsim audit", [*map(self._junit_case, self._results)])

    def _junit_case(self, result: Result) -> JunitCase:
        case = JunitCase(group=result.case.route.replace("/", "."), name=result.case.name)
        found = [finding for finding in self.findings if finding.result is result]
        if new := [finding for finding in found if not finding.accepted]:
            message = "; ".join(KINDS[one.difference.kind] for one in new)
            lines = [line for one in new for line in (one.id, *one.lines())]
            return replace(case, outcome="failure", message=message, lines=lines)
        if result.skipped:
            return replace(case, outcome="skipped", message=result.skipped)
        if result.untested:
            is_open = any(one is result for one in self._open)
            return replace(case, outcome="error" if is_open else "skipped", message=result.untested)
        return replace(case, outcome="skipped", message=f"accepted: {found[0].id}") if found else case


def _grouped(pairs: Iterable[tuple[str | None, Result]]) -> dict[str, list[Result]]:
    groups: dict[str, list[Result]] = {}
    for key, result in pairs:
        if key is not None:
            groups.setdefault(key, []).append(result)
    return groups


def _remarks(title: str, pairs: Iterable[tuple[str | None, Result]]) -> Iterator[str]:
    for remark, results in _grouped(pairs).items():
        yield from (f"{title}: {remark}", *_whereabouts(results), "")


def _whereabouts(results: list[Result]) -> Iterator[str]:
    """The first few scenarios, and every field."""
    cases = [result.case for result in results]
    yield f"  on       {', '.join(dict.fromkeys(case.route for case in cases))}"
    if names := list(dict.fromkeys(case.name for case in cases if case.field is None)):
        more = f" and {len(names) - _NAMED} more" if len(names) > _NAMED else ""
        yield f"  with     {', '.join(names[:_NAMED])}{more}"
    for protocol in dict.fromkeys(case.protocol for case in cases if case.field):
        titles = [case.field.title for case in cases if case.field and case.protocol == protocol]
        yield f"  fields   {protocol}: {', '.join(dict.fromkeys(titles))}"


def _as_json(finding: Finding) -> Json:
    result, difference = finding.result, finding.difference
    last = result.exchanges[-1] if result.exchanges else None
    return {
        "id": finding.id,
        "kind": difference.kind,
        "meaning": KINDS[difference.kind],
        "scenario": result.case.name,
        "field": result.case.field and result.case.field.path,
        "protocol": result.case.protocol,
        "stream": result.case.stream,
        "accepted": finding.accepted,
        "sent": difference.expected,
        "arrived": difference.arrived,
        "repeat": finding.repeat,
        "request": result.request._asdict(),
        "upstream": last
        and {
            "path": last.request.path,
            "body": last.request.body,
            "reply": last.sent,
            "tries": len(result.exchanges),
        },
        "reply": result.received.body.decode("utf-8", "replace"),
    }

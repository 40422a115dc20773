"""An audit's findings: for people, as JSON, and as JUnit XML."""

import shlex
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

from llmsim.audit.driver import Audit, Result
from llmsim.jsonio import Json, printable
from llmsim.judging.gateway import KINDS, Difference
from llmsim.judging.junit import JunitCase, junit_xml
from llmsim.judging.patterns import matches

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
        self.unused = [one for one in accepted if not any(matches(found.id, one) for found in self.findings)]
        self._untested = [result for result in self._results if result.untested]

    def text(self) -> str:
        return "\n".join(map(printable, [*self._details(), *self._table(), "", self._summary()]))

    def _details(self) -> Iterator[str]:
        for kind, meaning in KINDS.items():
            found = [finding for finding in self.new if finding.difference.kind == kind]
            if found:
                names = list(dict.fromkeys(finding.result.case.name for finding in found))
                more = f" and {len(names) - _NAMED} more" if len(names) > _NAMED else ""
                yield f"{kind}: {meaning} ({len(found)})"
                yield f"  on       {', '.join(dict.fromkeys(finding.result.case.exit for finding in found))}"
                yield f"  with     {', '.join(names[:_NAMED])}{more}"
                yield f"  first    {found[0].id}"
                yield from (f"  {line}" for line in found[0].lines())
                yield ""
        for result in self._untested[:_NAMED]:
            yield f"Not tested: {result.case.id}: {result.untested}"

    def _table(self) -> Iterator[str]:
        yield f"{'Route':<20}{'Cases':>6}{'Findings':>10}{'Accepted':>10}{'Untested':>10}"
        for exit, cases in Counter(result.case.exit for result in self._results).items():
            found = Counter(one.accepted for one in self.findings if one.result.case.exit == exit)
            untested = sum(result.case.exit == exit for result in self._untested)
            yield f"{exit:<20}{cases:>6}{found[False]:>10}{found[True]:>10}{untested:>10}"
        for exit, answer in self._audit.not_served.items():
            yield f"{exit:<20}not served ({answer.partition(',')[0]})"

    def _summary(self) -> str:
        tested = len(self._results) - len(self._untested)
        if not self.new:
            return f"No {'new ' * bool(self.findings)}findings in {tested} cases."
        return f"Findings: {len(self.new)} in {tested} cases. --json lists all; --accept takes known ones."

    def json(self) -> Json:
        return {
            "passed": not self.new,
            "cases": len(self._results),
            "not_served": self._audit.not_served,
            "untested": {result.case.id: result.untested for result in self._untested},
            "findings": [*map(_as_json, self.findings)],
        }

    def junit(self) -> bytes:
        return junit_xml("llmsim audit", [*map(self._junit_case, self._results)])

    def _junit_case(self, result: Result) -> JunitCase:
        case = JunitCase(group=result.case.exit.replace("/", "."), name=result.case.name)
        found = [finding for finding in self.findings if finding.result is result]
        if new := [finding for finding in found if not finding.accepted]:
            message = "; ".join(KINDS[one.difference.kind] for one in new)
            lines = [line for one in new for line in (one.id, *one.lines())]
            return replace(case, outcome="failure", message=message, lines=lines)
        if found or result.untested:
            return replace(case, outcome="skipped", message=result.untested or f"accepted: {found[0].id}")
        return case


def _as_json(finding: Finding) -> Json:
    result, difference = finding.result, finding.difference
    last = result.exchanges[-1] if result.exchanges else None
    return {
        "id": finding.id,
        "kind": difference.kind,
        "meaning": KINDS[difference.kind],
        "scenario": result.case.name,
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

"""Results as JUnit XML, which CI services show."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from llmsim.jsonio import printable


@dataclass(frozen=True, kw_only=True)
class JunitCase:
    group: str
    name: str
    outcome: Literal["failure", "error", "skipped"] | None = None  # None if it passed.
    message: str = ""
    lines: Sequence[str] = ()


def junit_xml(name: str, cases: Sequence[JunitCase]) -> bytes:
    outcomes: list[str | None] = [case.outcome for case in cases]
    suite = Element("testsuite", name=name, tests=str(len(cases)))
    for key, outcome in (("errors", "error"), ("failures", "failure"), ("skipped", "skipped")):
        suite.set(key, str(outcomes.count(outcome)))
    for case in cases:
        test = SubElement(suite, "testcase", classname=case.group, name=case.name)
        if case.outcome is not None:
            element = SubElement(test, case.outcome, message=printable(case.message))
            element.text = "\n".join(map(printable, case.lines)) or None
    indent(suite)
    return bytes(tostring(suite, "utf-8", xml_declaration=True))

"""The log: a line for each exchange, and a warning for whatever could pass unnoticed."""

import logging

from llmsim.jsonio import printable
from llmsim.judging.truth import worst_reason
from llmsim.server.journal.examination import Examination, is_plainly_sound
from llmsim.server.journal.record import Record

LOG = logging.getLogger("llmsim")


def warn(space: str, message: str) -> None:
    LOG.warning("%s", _line(space, message))


def inform(space: str, message: str) -> None:
    LOG.info("%s", _line(space, message))


def log_exchange(space: str, record: Record) -> None:
    if LOG.isEnabledFor(logging.INFO):
        facts = [str(record.status or "no status")]
        if record.rule is not None:
            facts.append(record.rule)
        if record.choices:
            tokens = sum([choice.tokens for choice in record.choices])
            facts.append(f"{tokens} token{'s' * (tokens != 1)}, {worst_reason(record.choices)}")
        facts.append(f"ended {record.ended} after {1000 * (record.duration or 0):.0f} ms")
        found = [] if is_plainly_sound(record) else Examination(record).problems
        problems = "".join([f" [{problem}]" for problem in found])
        inform(space, f"#{record.ordinal} {record.method} {record.path} {', '.join(facts)}{problems}")
    for fault in record.unfired:
        warn(space, f"#{record.ordinal} unfired fault {{{fault}}}: the reply never reached its place")


def _line(space: str, message: str) -> str:
    return printable(f"[{space}] {message:.2000}" if space else message[:2000])

"""The log: a line for each exchange, and a warning for whatever could pass unnoticed."""

import logging
import threading
from collections.abc import Iterable
from concurrent.futures import wait

from llmsim.jsonio import printable
from llmsim.judging.traffic import Traffic
from llmsim.judging.truth import worst_reason
from llmsim.judging.wording import counted
from llmsim.server.journal.examination import Examination, is_plainly_sound, is_quick_to_examine
from llmsim.server.journal.record import Record
from llmsim.server.workers import Work

LOG = logging.getLogger("llmsim")

_MOST_UNFIRED = 20  # Faults of one reply that get a line each.
_MOST_WAITING = 1000  # Lines.
_PATIENCE = 0.02  # Seconds that a server which stops gives them.
_UNEXAMINED = " (for any problems, see the journal)"


def warn(space: str, message: str) -> None:
    LOG.warning("%s", _line(space, message))


def inform(space: str, message: str) -> None:
    LOG.info("%s", _line(space, message))


def warn_once(space: str, traffic: Traffic, warnings: Iterable[str]) -> None:
    """Those that are new. `verify` gives them too."""
    for warning in warnings:
        if traffic.warn(warning):
            warn(space, warning)


def log_exchange(space: str, record: Record) -> None:
    """The line of a long reply comes once a worker has found its problems, and later lines may pass it."""
    if LOG.isEnabledFor(logging.INFO):
        if is_plainly_sound(record):
            _describe(space, record, "")
        elif is_quick_to_examine(record):
            _describe(space, record, _problems(record))
        else:
            _LATE.add(space, record)
    for fault in record.unfired[:_MOST_UNFIRED]:
        warn(space, f"#{record.ordinal} unfired fault {{{fault}}}: the reply never reached its place")
    if (more := len(record.unfired) - _MOST_UNFIRED) > 0:
        warn(space, f"#{record.ordinal} has {more} more unfired faults")


def finish_log() -> None:
    """Write the lines that still wait for their problems, if need be without those."""
    _LATE.finish()


def _problems(record: Record) -> str:
    return "".join([f" [{problem}]" for problem in Examination(record).problems])


def _describe(space: str, record: Record, problems: str) -> None:
    facts = [str(record.status or "no status")]
    if record.rule is not None:
        facts.append(record.rule)
    if record.choices:
        tokens = sum([choice.tokens for choice in record.choices])
        facts.append(f"{counted(tokens, 'token')}, {worst_reason(record.choices)}")
    facts.append(f"ended {record.ended} after {1000 * (record.duration or 0):.0f} ms")
    inform(space, f"#{record.ordinal} {record.method} {record.path} {', '.join(facts)}{problems}")


class _LateLines:
    """The exchanges that one worker examines in turn."""

    def __init__(self) -> None:
        self._waiting: dict[Record, str] = {}  # Each with its space.
        self._lock = threading.Lock()
        self._is_idle = True
        self._work: Work[None] | None = None

    def add(self, space: str, record: Record) -> None:
        with self._lock:
            if len(self._waiting) >= _MOST_WAITING:
                _describe(space, record, _UNEXAMINED)
                return
            self._waiting[record] = space
            was_idle, self._is_idle = self._is_idle, False
        if was_idle:
            self._work = Work(self._write_all)

    def finish(self) -> None:
        if self._waiting and self._work is not None:
            wait([self._work.future], _PATIENCE)
        with self._lock:
            for record, space in self._waiting.items():
                _describe(space, record, _UNEXAMINED)
            self._waiting.clear()

    def _write_all(self) -> None:
        while (record := self._next()) is not None:
            try:
                problems = _problems(record)
            except Exception:
                LOG.exception("llmsim has a bug: please report this traceback")
                problems = _UNEXAMINED
            with self._lock:
                if record in self._waiting:
                    _describe(self._waiting.pop(record), record, problems)

    def _next(self) -> Record | None:
        with self._lock:
            self._is_idle = not self._waiting
            return next(iter(self._waiting), None)


_LATE = _LateLines()


def _line(space: str, message: str) -> str:
    return printable(f"[{space}] {message:.2000}" if space else message[:2000])

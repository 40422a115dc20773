"""The journals: each space's last exchanges, under one limit on the memory of them all."""

from collections import OrderedDict, deque

from llmsim import limits
from llmsim.server.journal.record import Record


class Ledger:
    """Every space's records, oldest first, and what they cost together."""

    def __init__(self) -> None:
        self.used = 0
        self.journals: OrderedDict[Record, Journal] = OrderedDict()

    def charge(self, record: Record, cost: int) -> None:
        self.used += cost - record.charged
        record.charged = cost
        while self.used > limits.JOURNAL_BYTES:
            next(iter(self.journals.values())).drop_oldest()

    def refund(self, record: Record) -> None:
        del self.journals[record]
        self.used, record.charged = self.used - record.charged, 0


class Journal:
    def __init__(self, ledger: Ledger, length: int) -> None:
        self.records: deque[Record] = deque()
        self.arrived = self.ended = 0  # Dropped ones too.
        self._ledger, self._length = ledger, length

    @property
    def dropped(self) -> int:
        return self.arrived - len(self.records)

    def add(self, record: Record) -> None:
        self.arrived += 1
        self.records.append(record)
        self._ledger.journals[record] = self
        self._ledger.charge(record, record.request_cost)
        if len(self.records) > self._length:
            self.drop_oldest()

    def settle(self, record: Record) -> None:
        """Account for a record that has ended."""
        self.ended += 1
        if record.charged:
            self._ledger.charge(record, record.cost)

    def drop_oldest(self) -> None:
        self._ledger.refund(self.records.popleft())

    def discard(self) -> None:
        while self.records:
            self.drop_oldest()

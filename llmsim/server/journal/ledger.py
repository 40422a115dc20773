"""The journals: each space's last exchanges, under one limit on the memory of them all."""

from collections import OrderedDict, deque

from llmsim import limits
from llmsim.server.journal.record import Record


class Ledger:
    """Every space's records, oldest first, with what each costs."""

    def __init__(self) -> None:
        self.used = 0
        self._entries: OrderedDict[Record, tuple[Journal, int]] = OrderedDict()

    def charge(self, record: Record, journal: "Journal", cost: int) -> None:
        self.used += cost - self._entries.get(record, (journal, 0))[1]
        self._entries[record] = (journal, cost)
        while self.used > limits.JOURNAL_BYTES:
            next(iter(self._entries.values()))[0].drop_oldest()

    def refund(self, record: Record) -> None:
        self.used -= self._entries.pop(record)[1]

    def __contains__(self, record: Record) -> bool:
        return record in self._entries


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
        self._ledger.charge(record, self, record.request_cost)
        if len(self.records) > self._length:
            self.drop_oldest()

    def settle(self, record: Record) -> None:
        """Account for a record that has ended."""
        self.ended += 1
        if record in self._ledger:
            self._ledger.charge(record, self, record.cost)

    def drop_oldest(self) -> None:
        self._ledger.refund(self.records.popleft())

    def discard(self) -> None:
        while self.records:
            self.drop_oldest()

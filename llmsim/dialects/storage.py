"""What a space keeps for later requests: above all replies, which they can read or go on from."""

import typing
from collections import OrderedDict
from typing import Any

from llmsim import limits
from llmsim.generation.request import Turn
from llmsim.wire.http import Refusal


class StoredReply(typing.Protocol):
    @property
    def cost(self) -> int:
        """About how many bytes of memory it takes."""

    @property
    def is_large(self) -> bool:
        """Whether reading it may take long."""

    def turns(self) -> list[Turn]:
        """The conversation, up to this reply's end."""

    def body(self) -> Any: ...


class Storage:
    def __init__(self) -> None:
        self._replies: OrderedDict[str, StoredReply] = OrderedDict()
        self._cost = 0
        self._has_dropped = self.has_large_reply = False
        self.unloaded: set[str] = set()  # Models that a request has put out of memory, until the next.

    def add(self, id: str, reply: StoredReply) -> None:
        while self._replies and (
            len(self._replies) >= limits.STORED_RESPONSES or self._cost + reply.cost > limits.STORED_BYTES
        ):
            self._cost -= self._replies.popitem(last=False)[1].cost
            self._has_dropped = True
        self._replies[id] = reply
        self._cost += reply.cost
        self.has_large_reply |= reply.is_large

    def find(self, id: str) -> StoredReply | None:
        """None if there never was such a reply. Raises a Refusal if it may have been dropped."""
        if (reply := self._replies.get(id)) is not None:
            return reply
        if self._has_dropped:
            most = f"{limits.STORED_RESPONSES:,} responses and {limits.STORED_BYTES // limits.MIB} MiB"
            raise Refusal(400, f"llmsim keeps the newest {most}, and {id!r:.80} is not among them.", "limit")
        return None

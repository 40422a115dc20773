"""A channel: one request's way in and out. Ending it need not end its connection."""

from abc import ABC, abstractmethod
from collections.abc import Iterable

from llmsim import limits
from llmsim.journal import Ended
from llmsim.server.transport.connection import Connection
from llmsim.wire.http import HeaderList, HttpRequest, RawHeaders, Refusal
from llmsim.wire.sources import Chunks
from llmsim.wire.steps import End, Head


class Channel(ABC):
    request: HttpRequest  # With no body yet, and with its space still in its path.
    raw_headers: RawHeaders
    connection: Connection
    length_ends_body = True  # A client stops reading at the Content-Length, and sees nothing that follows.
    lost_as: Ended = "client_left"  # What the journal says if it is closed under its reply.

    @property
    @abstractmethod
    def is_closed(self) -> bool:
        """Whether nothing more can reach the client."""

    @property
    @abstractmethod
    def unsent(self) -> int:
        """How many bytes wait for the client to read."""

    @abstractmethod
    def waited(self) -> float:
        """At least how many seconds ago the request arrived."""

    @abstractmethod
    async def read_body(self, most: int, what: str) -> bytes:
        """The body, decompressed. Raises a Refusal that names `what` if it has over `most` bytes."""

    @abstractmethod
    def send_head(self, head: Head) -> None:
        """The head leaves with the next `send` or `finish`, so that a short reply is one system call."""

    @abstractmethod
    def send(self, batches: Iterable[Chunks]) -> None:
        """Send part of the body. A client gets each item of a batch as a chunk of its own."""

    @abstractmethod
    async def drain(self) -> None:
        """Wait until the client has read enough of what was sent."""

    @abstractmethod
    def finish(self, batches: Iterable[Chunks] = ()) -> None:
        """Send the rest of the body, and end it properly."""

    @abstractmethod
    async def break_off(self, end: End) -> None:
        """End the reply with a break, once the client has all that was sent."""

    @abstractmethod
    def abort(self) -> None:
        """End the request now, whatever has yet to arrive."""

    def answer(self, status: int, headers: HeaderList, body: bytes = b"") -> None:
        """Send a whole response that no scenario has a say in."""
        self.send_head(Head(status, [*headers, ("content-length", str(len(body)))]))
        self.finish([body])


def too_large(most: int, what: str) -> Refusal:
    return Refusal(413, f"llmsim takes at most {most // limits.MIB} MiB in {what}: send less.", "limit")

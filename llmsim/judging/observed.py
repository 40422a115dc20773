"""A response as a client observed it: its status, what its body says, and how the connection ended."""

import zlib
from contextlib import suppress
from dataclasses import dataclass, replace

from llmsim import limits
from llmsim.protocols.reading import Reading

_ZIPPED = (b"\x1f\x8b", b"\x78\x01", b"\x78\x5e", b"\x78\x9c", b"\x78\xda")  # How gzip and zlib begin.


@dataclass(kw_only=True)
class Observed(Reading):
    status: int | None
    ended: str

    @property
    def broke(self) -> bool:
        return self.ended != "clean"

    @property
    def failed(self) -> bool:
        return self.broke or self.error is not None

    @property
    def has_reason(self) -> bool:
        return any(choice.reason for choice in self.choices.values())

    def __str__(self) -> str:
        reasons = (
            "/".join(str(choice.reason) for choice in self.choices.values()) if self.has_reason else "none"
        )
        facts = [
            f"status {self.status}" if self.status else "no status",
            self.error or f"{sum(len(choice.text) for choice in self.choices.values())} characters",
            *([] if self.error else [f"finish reason {reasons}"]),
            {"clean": "a clean end", "open": "no end"}.get(self.ended, f"a {self.ended}"),
        ]
        return ", ".join(facts)


def observed(status: int | None, reading: Reading, ended: str) -> Observed:
    """An error status is an error, whatever the body says."""
    error = reading.error or ("an error" if (status or 0) >= 300 else None)
    return Observed(**vars(replace(reading, error=error)), status=status, ended=ended)


def unzipped(body: bytes) -> bytes:
    """As much as there is of a body in gzip or deflate. Any other stays as it is."""
    with suppress(zlib.error):
        if body.startswith(_ZIPPED):
            return zlib.decompressobj(32 + zlib.MAX_WBITS).decompress(body, limits.REQUEST_BYTES)
    return body

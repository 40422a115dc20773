"""JSON lines: a framing with one document on each line."""

from codecs import BOM_UTF8
from collections.abc import Iterator
from dataclasses import dataclass

from llmsim import jsonio
from llmsim.wire.framing import Event, Framing, JsonBody, Sse, escapes_of


@dataclass(frozen=True, kw_only=True)
class JsonLines(Framing):
    content_type = "application/x-ndjson"
    escapes = escapes_of("\u2028\u2029")  # Clients end a line at Unicode's separators too.
    eol: bytes = b"\n"

    @property
    def keepalive(self) -> bytes:
        """It begins the next line. Clients would try to parse an empty one."""
        return b" "

    def wrap(self, payload: bytes, event: str | None = None) -> bytes:
        return self.escape(payload) + self.eol

    def affixes(self, event: str | None) -> tuple[bytes, bytes]:
        return b"", self.eol

    def split(self, body: bytes) -> Iterator[Event]:
        """Clients read a last line that lacks its end too, so that counts if it is whole."""
        for line in body.removeprefix(BOM_UTF8).splitlines(keepends=True):
            if line.strip() and (line.endswith((b"\n", b"\r")) or jsonio.is_json(line)):
                yield Event(None, line.strip())


def lines_or_body(body: bytes) -> Framing:
    """The framing of bytes that llmsim did not encode. A single line is a stream if it has its end."""
    text = body.removeprefix(BOM_UTF8).lstrip()
    lines = text.splitlines(keepends=True)
    if not text.startswith(b"{") and any(line.startswith(b"data:") for line in lines):
        return Sse()
    if len(lines) == 1:
        return JsonLines() if text.endswith((b"\n", b"\r")) else JsonBody()
    return JsonBody() if jsonio.is_json(text) else JsonLines()

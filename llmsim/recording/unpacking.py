"""A compressed response, made readable."""

import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from llmsim import limits
from llmsim.client.response import Received


def unpacked(received: Received) -> Received | None:
    """With its chunks decompressed, as far as they came. None if llmsim cannot do that."""
    coding = (received.header("content-encoding") or "").strip().lower()
    is_gzip = received.body.startswith(b"\x1f\x8b")
    if not is_gzip and (coding != "deflate" or not received.chunks):
        return received if coding in ("", "identity", "gzip") or _is_text(received.body) else None
    for window in (32 + zlib.MAX_WBITS, -zlib.MAX_WBITS):  # With the head of gzip or zlib, and with none.
        with suppress(zlib.error):
            chunks = [*_inflated(received.chunks, window)]
            dropped = ("content-encoding", "content-length", "transfer-encoding")
            headers = [one for one in received.headers if one[0].lower() not in dropped]
            return replace(
                received,
                headers=[*headers, ("transfer-encoding", "chunked")],
                chunks=[*filter(None, chunks)],
                times=[time for time, chunk in zip(received.times, chunks, strict=False) if chunk],
            )
    return None


def _inflated(chunks: list[bytes], window: int) -> Iterator[bytes]:
    inflater, room = zlib.decompressobj(window), limits.REQUEST_BYTES
    for data in chunks:
        plain = b""
        while data:
            if inflater.eof:  # gzip may have several members.
                inflater = zlib.decompressobj(window)
            plain += inflater.decompress(data, room + 1 - len(plain))
            if len(plain) > room:
                raise zlib.error("too large")
            data = inflater.unused_data
        room -= len(plain)
        yield plain


def _is_text(body: bytes) -> bool:
    return not re.search(r"[\x00-\x08\ufffd]", body[:-3].decode("utf-8", "replace")[:-1])

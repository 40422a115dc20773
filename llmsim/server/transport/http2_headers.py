"""Refuse a header block that no valid headers could fill, before the time is spent on decoding it."""

import re
from collections.abc import Iterable

from h2.exceptions import DenialOfServiceError
from hpack import Decoder, HeaderTuple

from llmsim import limits

_BLOCK_BYTES = 4 * limits.HTTP2_HEADER_BYTES  # Huffman's longest code has 30 bits.
# A block may begin with two changes of the table's size. They count for nothing towards the limit.
_MANY_SIZE_CHANGES = re.compile(rb"(?:[\x20-\x3e]|\x3f[\x80-\xff]*+[\x00-\x7f]){1000}")


class HeaderDecoder(Decoder):
    def __init__(self) -> None:
        super().__init__(max_header_list_size=limits.HTTP2_HEADER_BYTES)

    def decode(self, data: bytes, raw: bool = False) -> Iterable[HeaderTuple]:
        if len(data) > _BLOCK_BYTES or _MANY_SIZE_CHANGES.match(data):
            raise DenialOfServiceError(f"Oversized header block: it has {len(data):,} bytes")
        return super().decode(data, raw)

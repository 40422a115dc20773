"""Read bytes as a client does: HTTP chunks."""


def unchunk(data: bytes) -> bytes:
    """The body in a series of HTTP chunks, of which the last may be cut short."""
    chunks, at = [], 0
    while (start := data.find(b"\r\n", at) + 2) > 1:
        stop = start + int(data[at : start - 2], 16)
        chunks.append(data[start:stop])
        at = stop + 2
    return b"".join(chunks)

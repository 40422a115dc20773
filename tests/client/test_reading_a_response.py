"""A response reads the same however its bytes arrive."""

import pytest

from llmsim.client.response import ResponseReader

CHUNKED = b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n"


@pytest.mark.parametrize(
    ("data", "chunks", "ended"),
    [
        (CHUNKED + b"2\r\nab\r\n3;x=y\r\ncde\r\n0\r\ntrailer: 1\r\n\r\n", [b"ab", b"cde"], "clean"),
        (CHUNKED + b"2\r\nab\r\n3\r\ncd", [b"ab", b"cd"], "close"),
        (b"HTTP/1.1 200 OK\r\ncontent-length: 3\r\n\r\nabc", [b"abc"], "clean"),
        (b"HTTP/1.1 200 OK\r\ncontent-length: 9\r\n\r\nabc", [b"abc"], "close"),
        (b"HTTP/1.1 204 No Content\r\n\r\n", [], "clean"),
    ],
    ids=["chunks", "half a chunk", "length", "short of its length", "no body"],
)
@pytest.mark.parametrize("step", [1, 7, 1000])
def test_chunk_edges_and_endings_survive(data, chunks, ended, step):
    reader = ResponseReader()
    for start in range(0, len(data), step):
        reader.feed(data[start : start + step])
    reader.close()
    assert (reader.received.chunks, reader.received.ended) == (chunks, ended)


@pytest.mark.parametrize(
    ("data", "complaint"), [(b"SSH-2.0", "not an HTTP status"), (CHUNKED + b"zz\r\n", "its chunks")]
)
def test_what_is_not_http_is_refused_with_its_cause(data, complaint):
    with pytest.raises(ValueError, match=complaint):
        ResponseReader().feed(data)

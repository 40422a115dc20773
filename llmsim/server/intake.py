"""Take in a request: which space it is for, and its body."""

from urllib.parse import unquote

from aiohttp import web

from llmsim import limits
from llmsim.wire.http import Refusal

SPACE_HEADER = "x-llmsim-space"


def locate(request: web.BaseRequest) -> tuple[str, str]:
    """The name of the request's space, and its path within that."""
    path = request.rel_url.raw_path
    if path.startswith("/s/"):
        name, _, rest = path[3:].partition("/")
        if name:
            return unquote(name), f"/{unquote(rest)}"
    return request.headers.get(SPACE_HEADER, ""), unquote(path)


async def read_body(request: web.BaseRequest, most: int, what: str) -> bytes:
    """The body, decompressed. One that is too large is refused before it is read."""
    size = request.content_length or 0
    blocks = []
    if size <= most:
        size, content = 0, request.content
        # An aiohttp application has answered the expectation already.
        if "expect" in request.headers and type(request) is web.BaseRequest and request.transport is not None:
            request.transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        try:
            while size <= most and not content.at_eof():
                blocks.append(await content.readany())
                size += len(blocks[-1])
        except web.RequestPayloadError:
            raise Refusal(
                400, "The request body does not match its Content-Encoding or its chunks."
            ) from None
    if size > most:
        raise Refusal(413, f"llmsim takes at most {most // limits.MIB} MiB in {what}: send less.", "limit")
    return b"".join(blocks)

"""A request on any protocol."""

from llmsim.protocols.building import Changes
from llmsim.protocols.registry import PROTOCOLS


def request_on(protocol, stream=True, max_tokens=None, prompt="Hello", **fields):
    """Its path and its body, which gets the `fields` as they are."""
    known = PROTOCOLS[protocol]
    path, body = known.amend(known.build(), Changes(stream=stream, max_tokens=max_tokens, prompt=prompt))
    return path, body | fields

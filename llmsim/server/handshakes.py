"""Tell a test of the clients that never got through TLS, since the journal has nothing of them."""

import re

from llmsim.server.app import note_unreadable
from llmsim.server.hub import ROOT, Hub
from llmsim.server.log import warn

_POST = re.compile(rb"POST (/[!-~]*) HTTP/")
_HEALTH_CHECK = b"GET /_llmsim/health "  # The image's finds out by this that it must use TLS.


def note_failed_handshake(hub: Hub, cause: str, plain: bytes) -> None:
    """`plain` is what the client sent in place of a handshake. Only that can name a space."""
    if post := _POST.match(plain):
        note_unreadable(hub, post[1].decode(), cause)
    elif not plain.startswith(_HEALTH_CHECK):
        note = f"A connection was closed, as {cause}."
        warn(ROOT, note)
        for space in hub.spaces.values():
            space.traffic.strays.append(note)
            if not plain:
                space.traffic.failed_handshake = note

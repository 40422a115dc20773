"""How a Simulator's clients come to trust it."""

import atexit
import os
import ssl
import tempfile
from functools import cache
from pathlib import Path

from llmsim.server.certificates import Certificate, from_files, throwaway

Tls = bool | tuple[str | os.PathLike[str], str | os.PathLike[str]]
# One for all Simulators of this process, so that a client that trusts one trusts the next.
_shared_throwaway = cache(throwaway)


def certificate_for(tls: Tls) -> Certificate | None:
    match tls:
        case bool():
            return _shared_throwaway() if tls else None
        case (str() | os.PathLike() as certificate, str() | os.PathLike() as key):
            return from_files(Path(certificate), Path(key))
    raise TypeError(f"llmsim: tls is True, False, or the paths of a certificate and its key: not {tls!r:.80}")


def client_context(authority: str) -> ssl.SSLContext:
    context = ssl.create_default_context(cadata=authority)
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # The user's file may lack its root.
    return context


@cache
def as_file(pem: str) -> str:
    """The path of a file that holds these certificates until this process ends."""
    descriptor, path = tempfile.mkstemp(prefix="llmsim-", suffix=".pem")
    with open(descriptor, "w") as file:
        file.write(pem)
    owner = os.getpid()

    @atexit.register
    def remove() -> None:
        if os.getpid() == owner:  # Not a fork of it.
            Path(path).unlink(missing_ok=True)

    return path
